package intake_test

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/control/intake"
	"github.com/chutejobs/chute/internal/job"
	"github.com/chutejobs/chute/internal/spec/rule"
	"github.com/chutejobs/chute/test/expect"
)

const runFiles = `{R1: "{run:*}/{sample:*}_R1", R2: "{run:*}/{sample:*}_R2", SHEET: "{run:*}/sheet", DONE: "{run:*}/done"}`

// setsFixture lets a fixture be called side by side, and counts the calls.
type setsFixture struct {
	*fixture
	mu                   sync.Mutex
	starts, stats, lists int
}

func newSetsFixture(t *testing.T, fields string) *setsFixture {
	f := &setsFixture{fixture: newFixture(t, "rules: [{name: qc, job: {image: a}, files: "+fields+"}]")}
	f.Jobs, f.Records, f.Objects = f, f, f
	now := f.now
	f.Now = func() time.Time { return now }
	return f
}

func (f *setsFixture) Start(ctx context.Context, record job.Record) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.starts++
	return f.fixture.Start(ctx, record)
}

func (f *setsFixture) Get(ctx context.Context, id string) (job.Record, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.fixture.Get(ctx, id)
}

func (f *setsFixture) Stat(ctx context.Context, at api.Location) (rule.Object, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.stats++
	return f.fixture.Stat(ctx, at)
}

func (f *setsFixture) List(ctx context.Context, folder api.Location) iter.Seq2[rule.Object, error] {
	f.lists++
	return f.fixture.List(ctx, folder)
}

func (f *setsFixture) payloads() (names []string) {
	for _, record := range f.records {
		names = append(names, record.Source.Object.Name)
	}
	slices.Sort(names)
	return names
}

func (f *setsFixture) putSamples(n int) {
	for i := range n {
		f.put(fmt.Sprintf("r/%d_R1", i), "x")
		f.put(fmt.Sprintf("r/%d_R2", i), "x")
	}
}

func TestSetsGetTheSameJobsWhicheverFileLandsLast(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct{ fields, objects, payloads string }{
		"a marker and a sheet": {runFiles, "r/a_R1 r/a_R2 r/b_R1 r/b_R2 r/c_R1 r/sheet r/done r2/a_R1 r2/a_R2 r2/done", "r/a_R1 r/b_R1"},
		"no captures":          {`{A: ref, B: "{s:*}.fq"}`, "ref a.fq b.fq", "a.fq b.fq"},
		"several folders": {
			`{A: "a/{run:*}/{s:*}", B: "longer/{run:*}/{s:*}", DONE: "done/{run:*}"}`,
			"a/r/1 a/r/2 longer/r/1 longer/r/3 done/r", "a/r/1",
		},
		"three levels": {
			`{DONE: "{run:*}/done", LANE: "lanes/{run:*}/{lane:*}", READS: "{run:*}/{lane:*}/{s:*}.fq"}`,
			"r/done lanes/r/1 r/1/a.fq r/1/b.fq r/2/a.fq", "r/1/a.fq r/1/b.fq",
		},
		"the shared capture last":  {`{A: "{s:*}/{run:*}.fq", DONE: "{run:*}.done"}`, "a/r.fq a/q.fq r.done", "a/r.fq"},
		"one run starts another's": {`{A: "{run:*}_{s:*}.fq", DONE: "{run:*}.done"}`, "r_a.fq r_2_a.fq r.done", "r_a.fq"},
		"a glob that takes all":    {`{A: "{run:*}/{s:*}", DONE: "{run:*}/done"}`, "r/a r/b.tmp r/ r/done", "r/a"},
		"a narrower marker":        {`{A: "{run:*}/{s:*}.fq", DONE: "{run:[0-9]}/done"}`, "1/a.fq 1/done x/a.fq x/done", "1/a.fq"},
		"an excluded sample":       {runFiles + `, exclude: ["*/b_R2"]`, "r/a_R1 r/a_R2 r/b_R1 r/b_R2 r/sheet r/done", "r/a_R1"},
		"a size for samples only":  {`{A: "{run:*}/{s:*}.fq", DONE: "{run:*}/z"}, minSize: 1Mi`, "r/a.fq r/long.fq r/z", "r/long.fq"},
	} {
		t.Run(name, func(t *testing.T) {
			f, names := newSetsFixture(t, tc.fields), strings.Fields(tc.objects)
			for _, name := range names {
				f.put(name, strings.Repeat(name, 150_000)) // A longer name makes a larger file.
			}
			all := f.files
			var ids []string
			for last := range names {
				f.files, f.records = map[string]file{}, map[string]job.Record{}
				order := slices.Concat(names[last+1:], names[:last+1])
				for _, name := range order {
					f.files[name] = all[name]
					f.notify(all[name].Object)
				}
				expect.Equal(t, fmt.Sprint("payloads after ", order), f.payloads(), strings.Fields(tc.payloads))
				if last == 0 {
					ids = slices.Sorted(maps.Keys(f.records))
				}
				expect.Equal(t, fmt.Sprint("ids after ", order), slices.Sorted(maps.Keys(f.records)), ids)
				f.expectNoChange(func() {
					for _, name := range order {
						f.notify(all[name].Object)
					}
				})
			}
		})
	}
}

func TestARedeliveredSharedFileSubmitsOnlyWhatIsLeft(t *testing.T) {
	const sets, beforeOutage = 2000, 700
	f := newSetsFixture(t, runFiles)
	f.putSamples(sets)
	f.notify(f.put("r/sheet", "x"))
	expect.Equal(t, "listings while the marker is missing", f.lists, 0)

	done := f.put("r/done", "")
	f.beforeSave = func(*job.Record) error {
		if len(f.records) == beforeOutage {
			return errDown
		}
		return nil
	}
	if err := f.Upload(t.Context(), done); !errors.Is(err, errDown) || !strings.Contains(err.Error(), "1300 of 2000 sets") {
		t.Fatalf("during the outage: %v", err)
	}
	f.beforeSave, f.starts, f.stats = nil, 0, 0
	f.notify(done)
	expect.Equal(t, "jobs", len(f.records), sets)
	expect.Equal(t, "submissions", f.starts, sets-beforeOutage)
	expect.Equal(t, "objects read beside the listing", f.stats, 2)
}

func TestAReplacedSharedFileStartsEachSetAgain(t *testing.T) {
	f := newSetsFixture(t, runFiles)
	f.putSamples(2)
	f.put("r/done", "")
	old := f.notify(f.put("r/sheet", "old"))
	f.notify(f.put("r/sheet", "new"))
	expect.Equal(t, "payloads", f.payloads(), []string{"r/0_R1", "r/0_R1", "r/1_R1", "r/1_R1"})
	f.expectNoChange(func() { f.notify(old) })
}

func TestASharedFilePastALimitIsRejectedOnce(t *testing.T) {
	t.Parallel()
	for want, fill := range map[string]func(*setsFixture){
		"more than 10000 sets": func(f *setsFixture) { f.putSamples(rule.MaxSets + 1) },
		"more than 100000 objects": func(f *setsFixture) {
			f.putSamples(1)
			for i := range rule.MaxListed {
				f.put(fmt.Sprint("r/images/", i), "x")
			}
		},
	} {
		t.Run(want, func(t *testing.T) {
			f := newSetsFixture(t, runFiles)
			fill(f)
			f.put("r/sheet", "x")
			done := f.notify(f.put("r/done", ""))
			record := f.only()
			if record.State != api.Rejected || !strings.Contains(record.Message, want) || record.Source.Object.Name != "r/done" {
				t.Errorf("%s is %s: %s", record.Source.Object, record.State, record.Message)
			}
			f.expectNoChange(func() { f.notify(done) })
			expect.NoError(t, f.Backfill(t.Context(), f.files["r/0_R1"].Object, "qc"))
			expect.Equal(t, "payloads after a backfill", f.payloads(), []string{"r/0_R1", "r/done"})
		})
	}
}

func TestASetWithoutSharedFilesKeepsItsKey(t *testing.T) {
	f := newSetsFixture(t, `{B: "{s:*}.1", A: "{s:*}.2"}`)
	b, a := f.put("s.1", "x"), f.put("s.2", "x")
	verdicts, err := intake.EvaluateRules(t.Context(), f, f.Config, inbox, b)
	expect.NoError(t, err)
	want := fmt.Sprintf("inbox\ns.2\n%d\nqc\ninbox\ns.1\n%d\nqc", a.Generation, b.Generation)
	expect.Equal(t, "key", intake.FromRule(verdicts[0]).SourceKey, want)
}
