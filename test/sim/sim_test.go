package sim

import (
	"cmp"
	"flag"
	"fmt"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"testing"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/job"
	"github.com/chutejobs/chute/internal/spec/config"
)

var (
	onlySeed  = flag.Uint64("seed", 0, "run only this seed, and print its trace")
	seedCount = flag.Uint64("seeds", 300/thinning, "how many seeds to run")
	crashes   = flag.Int("crashes", 30/thinning, "how many crashes to try in each story of many jobs; 0 tries every call")
	firstSeed = flag.Uint64("first-seed", 1, "the seed to start from")
)

// TestMain collects garbage less often, since a run makes much and keeps little.
func TestMain(m *testing.M) {
	debug.SetGCPercent(800)
	m.Run()
}

func parseConfig(t *testing.T) *config.Config {
	t.Helper()
	cfg, err := config.Parse("chute.yaml", []byte(configuration))
	if err != nil {
		t.Fatal(err)
	}
	cfg.Agent = func() (job.Agent, error) { return job.Agent{Bucket: workBucketName}, nil }
	return cfg
}

func (w *world) traceText() string {
	var text strings.Builder
	for _, line := range w.trace {
		fmt.Fprintln(&text, line)
	}
	return text.String()
}

func requirePromises(t *testing.T, w *world, rerun string) {
	t.Helper()
	if len(w.violations) > 0 {
		first := w.violations[0]
		t.Fatalf("%s\nseed %d broke %q: %s\nrerun: go test ./test/sim %s",
			w.traceText(), w.seed, first.promise, first.detail, rerun)
	}
}

func TestPromisesHoldInAStorm(t *testing.T) {
	cfg := parseConfig(t)
	run := func(t *testing.T, seed uint64) *world {
		w := simulate(cfg, setup{seed: seed, stormy: true})
		requirePromises(t, w, fmt.Sprint("-run TestPromises -seed ", seed))
		return w
	}
	if *onlySeed != 0 {
		t.Log("\n" + run(t, *onlySeed).traceText())
		return
	}
	shards := uint64(runtime.GOMAXPROCS(0))
	anyFailed := t.Failed // A long run shows a failure only once every shard has stopped.
	for shard := range shards {
		t.Run(fmt.Sprint("shard ", shard), func(t *testing.T) {
			t.Parallel()
			for i := shard; i < *seedCount && !anyFailed(); i += shards {
				run(t, *firstSeed+i)
			}
		})
	}
}

// In these seeds a pipeline gives up while a pack has only its jobs, which few seeds bring about.
func TestAPackMayEndWithAPipelineThatGaveUp(t *testing.T) {
	cfg := parseConfig(t)
	for _, seed := range []uint64{12923, 157278} {
		requirePromises(t, simulate(cfg, setup{seed: seed, stormy: true}), fmt.Sprint("-run TestPromises -seed ", seed))
	}
}

func TestACrashAtAnyCallLeavesTheEndingAsItWas(t *testing.T) {
	cfg := parseConfig(t)
	for _, s := range stories {
		t.Run(s.title, func(t *testing.T) {
			t.Parallel()
			run := setup{seed: cmp.Or(*onlySeed, *firstSeed), stories: []story{s}}
			rerun := fmt.Sprintf("-run '%s' -seed %d", t.Name(), run.seed)
			calm := simulate(cfg, run)
			requirePromises(t, calm, rerun)
			// A story of many jobs repeats the same calls, so a sample of them will do.
			stride := thinning
			isLong := len(calm.orders) > 2 || len(calm.runs) > 0 || len(calm.store.find((*job.Record).IsPipeline)) > 0
			if isLong && !s.crashesAtEveryCall {
				stride = max(1, calm.crashPoints/cmp.Or(*crashes, calm.crashPoints))
			}
			for run.crashAt = 1; run.crashAt <= calm.crashPoints; run.crashAt += stride {
				requirePromises(t, simulate(cfg, run), rerun)
			}
		})
	}
}

func TestASeedAlwaysGivesTheSameRun(t *testing.T) {
	cfg := parseConfig(t)
	for seed := uint64(1); seed <= 20/thinning; seed++ {
		first, second := simulate(cfg, setup{seed: seed, stormy: true}), simulate(cfg, setup{seed: seed, stormy: true})
		if !slices.Equal(first.trace, second.trace) {
			t.Fatalf("seed %d ran as\n%s\nand then as\n%s", seed, first.traceText(), second.traceText())
		}
	}
}

func TestSabotageIsCaught(t *testing.T) {
	const seeds = 500
	cfg := parseConfig(t)
	for _, c := range []struct {
		name     string
		sabotage sabotage
		breaks   promise
	}{
		{"a failed write that reports success", sabotage{hideFailedWrites: true}, nothingLost},
		{"a second object in place of adoption", sabotage{neverAdopt: true}, nothingDoubled},
		{"writes without a precondition", sabotage{dropPrecondition: true}, endIsFinal},
		{"no outbox", sabotage{dropOutbox: true}, endIsAnnounced},
		{"events stamped when sent", sabotage{restampEvents: true}, endIsAnnounced},
		{"a stop that only seems to work", sabotage{feignStop: true}, nothingLeft},
		{"waits without a deadline", sabotage{dropDeadline: true}, waitHasReason},
	} {
		t.Run(c.name, func(t *testing.T) {
			for seed := uint64(1); seed <= seeds; seed++ {
				w := simulate(cfg, setup{seed: seed, stormy: true, sabotage: c.sabotage})
				if slices.ContainsFunc(w.violations, func(v violation) bool { return v.promise == c.breaks }) {
					return
				}
			}
			t.Errorf("none of %d seeds broke %q", seeds, c.breaks)
		})
	}
}

func TestEachSafeguardOfOneStoryIsMissedWhenTakenAway(t *testing.T) {
	cfg := parseConfig(t)
	for _, c := range []struct {
		name, story string
		sabotage    sabotage
		breaks      promise
	}{
		{"checking every attempt's tasks", "array with a task that writes nothing", sabotage{checkOnlyLastAttempt: true}, successIsTrue},
		{"checking an output's age", "output of an earlier job", sabotage{trustOldOutputs: true}, successIsTrue},
		{"an array's deadline, for a task", "array with a task that never starts", sabotage{dropArrayDeadline: true}, everythingRests},
		{"an array's deadline, for its cluster", "array whose rights are revoked", sabotage{dropArrayDeadline: true}, everythingRests},
		{"taking a deleted cluster as absence", "cluster deleted", sabotage{hideDeletion: true}, limitsHold},
		{"abandoning", "rights revoked", sabotage{neverAbandon: true}, limitsHold},
		{"knowing that nothing was sent", "target never reached", sabotage{hideUnsent: true}, recordIsTrue},
	} {
		t.Run(c.name, func(t *testing.T) {
			run := setup{seed: 1, stories: []story{storyTitled(c.story)}}
			requirePromises(t, simulate(cfg, run), "-run "+t.Name())
			run.sabotage = c.sabotage
			w := simulate(cfg, run)
			if !slices.ContainsFunc(w.violations, func(v violation) bool { return v.promise == c.breaks }) {
				t.Errorf("%q held; the violations are %v", c.breaks, w.violations)
			}
		})
	}
}

func TestARulePastItsBoundIsPausedInTheSimulation(t *testing.T) {
	w := simulate(parseConfig(t), setup{seed: 1, stories: []story{storyTitled("rule past its bound")}})
	wasPaused := func(r *job.Record) bool {
		return slices.ContainsFunc(r.History, func(step api.Transition) bool { return step.Reason == api.ReasonPaused })
	}
	if len(w.store.find(wasPaused)) == 0 {
		t.Errorf("no job was paused:\n%s", w.traceText())
	}
}

func storyTitled(title string) story {
	return stories[slices.IndexFunc(stories, func(s story) bool { return s.title == title })]
}

func TestOnlyTheFenceKeepsRivalAdmittersWithinALimit(t *testing.T) {
	cfg := parseConfig(t)
	crowd := []story{{title: "crowd", yaml: "queue: narrow\npriority: NUMBER", copies: 9, fates: []fate{succeeds}}}
	for seed := uint64(1); seed <= 200; seed++ {
		requirePromises(t, simulate(cfg, setup{seed: seed, stormy: true, stories: crowd}), "-run "+t.Name())
		w := simulate(cfg, setup{seed: seed, stormy: true, stories: crowd, sabotage: sabotage{dropFences: true}})
		if slices.ContainsFunc(w.violations, func(v violation) bool { return v.promise == limitsHold }) {
			return
		}
	}
	t.Error("the limit held without the fence")
}
