package sim

import (
	"fmt"
	"slices"
	"testing"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/job"
)

// anyAttempts is for a member whose count depends on which packs it happened to be in.
const anyAttempts = -1

func packed(more string) string {
	return "command: [work]\npack: {size: 3, wait: 5s, parallel: 2}\noutputs: {OUT: gs://data/NUMBER/out}\n" + more + "\n"
}

var (
	killsMachine = fate{outcome: runsOut.outcome, takesMachine: true}
	losesMachine = fate{outcome: preempted.outcome, takesMachine: true}
)

// innocents share packs with a story's jobs, and must succeed whatever those do.
func innocents(more string) *story {
	return &story{
		title:  "neighbour",
		yaml:   packed(more),
		copies: 1,
		fates:  []fate{succeeds},
		want:   []ending{success(anyAttempts)},
	}
}

var packStories = []story{
	{title: "packs", yaml: packed(""), copies: 3, fates: []fate{succeeds}, want: []ending{success(1)}},
	{
		title:  "member that fails",
		yaml:   packed(""),
		beside: innocents(""),
		fates:  []fate{fails},
		want:   []ending{failure(api.ReasonExitCode, 1)},
	},
	{
		title: "member that hangs", yaml: packed("timeout: 1m"), beside: innocents("timeout: 1m"),
		fates: []fate{hangs}, want: []ending{failure(api.ReasonTimeout, 1)},
	},
	{
		title: "member that writes nothing",
		yaml:  packed(""),
		fates: []fate{idles},
		want:  []ending{failure(api.ReasonOutputMissing, 1)},
	},
	{
		title:  "member retried",
		yaml:   packed("retry: {failures: 1}"),
		copies: 1,
		fates:  []fate{fails, succeeds},
		want:   []ending{success(2)},
	},
	{
		title: "member that grows",
		yaml:  packed("retry: {maxMemory: 4Gi}"),
		fates: []fate{runsOut, succeeds},
		want:  []ending{success(2)},
	},
	{
		title: "member that kills its machine", yaml: packed(""), beside: innocents(""),
		fates: []fate{killsMachine}, want: []ending{failure(api.ReasonOutOfMemory, anyAttempts)},
	},
	{
		title: "pack preempted", yaml: packed(""), beside: innocents(""),
		fates: []fate{losesMachine, succeeds}, want: []ending{success(anyAttempts)},
	},
	{
		title: "packs always preempted", yaml: packed("retry: {preemptions: 1}"), copies: 1,
		fates: []fate{losesMachine}, want: []ending{failure(api.ReasonPreempted, anyAttempts)},
	},
	{
		title: "pack refused by the first target", yaml: packed("priority: 1"), copies: 1, firstTarget: refused,
		fates: []fate{succeeds}, want: []ending{success(2)},
	},
	{
		title: "pack without capacity", yaml: packed("priority: 2"), copies: 1, firstTarget: starves,
		fates: []fate{succeeds}, want: []ending{success(2)},
	},
	{
		title: "pack whose rights are revoked", yaml: packed("priority: 3\ntimeout: 4m\nstartDeadline: 15m"), copies: 1,
		firstTarget: fate{vanishes: revoked, neverEnds: true},
		fates:       []fate{succeeds}, want: []ending{failure(api.ReasonLost, 1)},
	},
	{
		title: "member cancelled", yaml: packed("timeout: 10m"), beside: innocents("timeout: 10m"), cancel: later,
		fates: []fate{hangs}, want: []ending{cancelled(0), cancelled(1)},
	},
	{
		title:       "member cancelled before its machine comes",
		yaml:        packed("priority: 4\ntimeout: 10m"),
		cancel:      later,
		firstTarget: starves,
		fates:       []fate{hangs},
		want:        []ending{cancelled(0), cancelled(1)},
	},
	{title: "packs in a queue", yaml: packed("queue: narrow"), copies: 6, fates: []fate{succeeds}, want: []ending{success(1)}},
	{
		title: "member after members", yaml: packed(""), copies: 1, fates: []fate{succeeds}, want: []ending{success(1)},
		then: &story{yaml: packed(""), fates: []fate{succeeds}, want: []ending{success(1)}},
	},
}

// The lease only saves work, so the promises must hold without it.
func TestRivalPackersKeepEveryPromise(t *testing.T) {
	cfg := parseConfig(t)
	for seed := *firstSeed; seed < *firstSeed+*seedCount/10; seed++ {
		told := []story{storyTitled("packs"), packStories[int(seed)%len(packStories)]}
		w := simulate(cfg, setup{seed: seed, stormy: true, stories: told, sabotage: sabotage{rivalPackers: true}})
		requirePromises(t, w, fmt.Sprint("-run ", t.Name(), " -seeds 10 -first-seed ", seed))
	}
}

func TestEachSafeguardOfPacksIsMissedWhenTakenAway(t *testing.T) {
	const seeds = 200
	cfg := parseConfig(t)
	// A neighbour's report would stand in for the first, so here every member is cancelled.
	allCancelled := storyTitled("member cancelled")
	allCancelled.beside, allCancelled.copies = nil, 3
	for _, c := range []struct {
		name     string
		story    story
		sabotage sabotage
		breaks   promise
	}{
		{"the conditional write of the members", storyTitled("packs"), sabotage{rivalPackers: true, dropPrecondition: true}, onePackAtATime},
		{"reading the reports at a pack's end", storyTitled("packs"), sabotage{trustNotifications: true}, nothingDoubled},
		{"the agent's first report", allCancelled, sabotage{announceStartLate: true}, nothingLeft},
	} {
		t.Run(c.name, func(t *testing.T) {
			for seed := uint64(1); seed <= seeds; seed++ {
				w := simulate(cfg, setup{seed: seed, stormy: true, stories: []story{c.story}, sabotage: c.sabotage})
				if slices.ContainsFunc(w.violations, func(v violation) bool { return v.promise == c.breaks }) {
					return
				}
			}
			t.Errorf("none of %d seeds broke %q", seeds, c.breaks)
		})
	}
}

func TestJobsShareMachinesInTheSimulation(t *testing.T) {
	w := simulate(parseConfig(t), setup{seed: 2, stories: []story{storyTitled("packs in a queue")}})
	if packs := w.store.find((*job.Record).IsPack); len(packs) >= len(w.orders) || len(packs) != len(w.backend.objects) {
		t.Errorf("%d jobs had %d packs on %d machines:\n%s", len(w.orders), len(packs), len(w.backend.objects), w.traceText())
	}
}
