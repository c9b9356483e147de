package console

import (
	"cmp"
	"flag"
	"fmt"
	"html"
	"io"
	"net/http"
	"regexp"
	"slices"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/job"
	"github.com/chutejobs/chute/internal/local/dev"
	"github.com/chutejobs/chute/test/expect"
	"github.com/chutejobs/chute/test/harness"
)

var recordCount = flag.Int("records", 2400, "how many jobs the test of paging stores")

func save(t *testing.T, c *harness.Chute, records []job.Record) {
	var group errgroup.Group
	group.SetLimit(64)
	for i := range records {
		group.Go(func() error { return c.Store.Save(t.Context(), &records[i]) })
	}
	expect.NoError(t, group.Wait())
}

// pastJobs are newest first. Seven share each instant, so pages end amid ties.
func pastJobs(n int) []job.Record {
	records, now := make([]job.Record, n), time.Now().Truncate(time.Second)
	for i := range records {
		r := &records[i]
		r.ID = api.JobID("past", fmt.Sprint(i))
		r.Queue = []string{"even", "odd"}[i%2]
		r.CreatedAt = now.Add(-time.Duration(i/7) * time.Second)
		r.State, r.FinishedAt, r.Labels = api.Succeeded, r.CreatedAt, map[string]string{"half": r.Queue, "all": "yes"}
		if i%(n/120) == 0 {
			r.State = []api.State{api.Failed, api.Rejected}[i/(n/120)%2]
		} else if i%3 == 0 && i < 300 {
			r.State = api.Cancelled
		}
	}
	slices.SortFunc(records, func(a, b job.Record) int {
		return cmp.Or(b.CreatedAt.Compare(a.CreatedAt), cmp.Compare(b.ID, a.ID))
	})
	return records
}

var (
	listedID = regexp.MustCompile(`id="row-([^"]+)"`)
	nextPage = regexp.MustCompile(`rel="next" href="([^"]+)"`)
)

func TestPagesMissNothingAndCostTheSameAtAnyDepth(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, "", func(o *dev.Options) { o.SweepEvery = time.Hour })
	records := pastJobs(*recordCount)
	save(t, c, records)
	for _, test := range []struct {
		path      string
		selects   func(job.Record) bool
		mostReads int64
	}{
		{"/", func(job.Record) bool { return true }, 60},
		{"/?state=failed", func(r job.Record) bool { return r.State == api.Failed || r.State == api.Rejected }, 170},
		{"/?state=Cancelled&label=all%3Dyes", func(r job.Record) bool { return r.State == api.Cancelled }, 60},
		// Both conditions are broad, and no job meets the two.
		{"/?queue=even&label=half%3Dodd", func(job.Record) bool { return false }, 1100},
	} {
		var want, got []string
		for _, r := range records {
			if test.selects(r) {
				want = append(want, r.ID)
			}
		}
		var times []time.Duration
		var mostReads int64
		for path := test.path; path != ""; {
			before, begun := c.Local.Firestore.Counts().Reads, time.Now()
			page := fetch(t, c.Local.URL+path)
			times, mostReads = append(times, time.Since(begun)), max(mostReads, c.Local.Firestore.Counts().Reads-before)
			for _, match := range listedID.FindAllStringSubmatch(page, -1) {
				got = append(got, match[1])
			}
			if path = ""; nextPage.MatchString(page) {
				path = html.UnescapeString(nextPage.FindStringSubmatch(page)[1])
			}
		}
		if !slices.Equal(got, want) || mostReads > test.mostReads {
			t.Errorf("%s: got %d jobs for up to %d reads a page, want %d in order for up to %d",
				test.path, len(got), mostReads, len(want), test.mostReads)
		}
		slices.Sort(times)
		median, slowest := times[len(times)/2], times[len(times)-1]
		t.Logf("%s: %d pages, at most %d reads each, median %s, slowest %s", test.path, len(times), mostReads, median, slowest)
	}
}

func fetch(t *testing.T, address string) string {
	t.Helper()
	reply, err := http.Get(address)
	expect.NoError(t, err)
	defer reply.Body.Close()
	body, err := io.ReadAll(reply.Body)
	if err != nil || reply.StatusCode != http.StatusOK {
		t.Fatalf("%s: %s, %v\n%s", address, reply.Status, err, body)
	}
	return string(body)
}
