package sim

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/job"
)

var (
	twoItems   = []string{"a", "b"}
	threeItems = []string{"a", "b", "c"}

	qc      = pipelineStep{name: "qc"}
	align   = pipelineStep{name: "align", needs: []string{"qc"}}
	summary = pipelineStep{name: "summary", needs: []string{"align"}, once: true}
	// sequencing makes seven jobs of three items. The last is left to a second worker.
	sequencing = []pipelineStep{qc, align, summary}
	// short has a summary straight after its one step.
	short = []pipelineStep{{name: "align"}, summary}

	stepFailed = []ending{failure(api.ReasonStepFailed, 0)}
)

func (s pipelineStep) with(yaml string) pipelineStep {
	s.yaml = yaml
	return s
}

const (
	inPacks   = "pack: {size: 3, wait: 5s, parallel: 2}"
	inAnArray = "timeout: 4m, array: {count: 3, parallelism: 2}"
)

var pipelineStories = []story{
	{
		title: "pipeline", want: []ending{success(0)}, crashesAtEveryCall: true,
		pipeline: &pipelineStory{items: threeItems, steps: short},
	},
	{
		title: "pipeline with steps that run once", want: []ending{success(0)},
		pipeline: &pipelineStory{items: twoItems, steps: []pipelineStep{
			{name: "index", once: true},
			qc,
			{name: "align", needs: []string{"index", "qc"}},
			{name: "summary", needs: []string{"align", "index", "qc"}, once: true},
			{name: "deliver", needs: []string{"summary"}},
		}},
	},
	{
		title: "pipeline without items", want: []ending{success(0)},
		pipeline: &pipelineStory{steps: []pipelineStep{qc, align}, troubles: []troubles{{{step: "qc"}: {preempted, succeeds}}}},
	},
	{
		title: "pipeline in a queue", yaml: "queue: narrow", want: []ending{success(0)},
		pipeline: &pipelineStory{items: threeItems, steps: short},
	},
	{
		title: "pipeline resumed", want: stepFailed,
		pipeline: &pipelineStory{
			items: threeItems, steps: sequencing, resumes: 2,
			troubles: []troubles{{{"qc", "b"}: {fails}}, {{"align", "b"}: {idles}}},
		},
	},
	{
		title: "pipeline in packs", want: stepFailed,
		pipeline: &pipelineStory{
			items: twoItems, steps: []pipelineStep{qc.with(inPacks), align.with(inPacks), summary.with(inPacks)},
			resumes: 1, troubles: []troubles{{{"qc", "a"}: {losesMachine, succeeds}, {"align", "b"}: {fails}}},
		},
	},
	{
		title: "pipeline of arrays", want: stepFailed,
		pipeline: &pipelineStory{
			items: twoItems, steps: []pipelineStep{short[0].with(inAnArray), summary},
			resumes: 1, troubles: []troubles{{{"align", "a"}: {withTasks(map[int]fate{1: fails})}}},
		},
	},
	{
		title: "pipeline after a job", fates: []fate{succeeds}, want: []ending{success(1)},
		then: &story{pipeline: &pipelineStory{items: twoItems, steps: short[:1]}, want: []ending{success(0)}},
	},
	{
		title: "pipeline after a failure", fates: []fate{fails}, want: []ending{failure(api.ReasonExitCode, 1)},
		then: &story{pipeline: &pipelineStory{items: twoItems, steps: short}, want: stranded.want},
	},
	{
		title: "job after a pipeline", want: []ending{success(0)},
		pipeline: &pipelineStory{items: twoItems, steps: short[:1]},
		then:     &story{fates: []fate{succeeds}, want: []ending{success(1)}},
	},
	{
		title: "job after a failed pipeline", want: stepFailed, then: &stranded,
		pipeline: &pipelineStory{items: twoItems, steps: short, troubles: []troubles{{{"align", "a"}: {fails}}}},
	},
	{
		title: "pipeline cancelled", cancel: later, want: []ending{cancelled(0), success(0)},
		pipeline: &pipelineStory{items: twoItems, steps: []pipelineStep{qc, align.with(inPacks), summary}, resumes: 1},
	},
	{
		title: "pipeline cancelled while it expands", cancel: duringExpansion, want: []ending{cancelled(0)},
		pipeline: &pipelineStory{items: threeItems, steps: sequencing},
	},
	{
		title: "pipeline cancelled before its request", cancel: beforeRequest, want: []ending{cancelled(0)},
		pipeline: &pipelineStory{items: twoItems, steps: short, resumes: 1},
	},
	{
		title: "job of a pipeline cancelled", cancel: later, want: stepFailed,
		pipeline: &pipelineStory{
			items: twoItems, steps: sequencing, cancelOnly: part{"qc", "a"}, troubles: []troubles{{{"qc", "a"}: {hangs}}},
		},
	},
	{
		title: "job cancelled before its pipeline", cancel: beforeRequest, want: stepFailed,
		pipeline: &pipelineStory{items: twoItems, steps: sequencing, cancelOnly: part{"align", "a"}},
	},
	{
		title: "plan unreadable for a while", want: []ending{success(0)},
		pipeline: &pipelineStory{items: twoItems, steps: short, planFault: planFault{errOutage, 0, 10 * time.Minute}},
	},
	{
		title: "plan unreadable for good", want: []ending{failure(api.ReasonInfrastructure, 0)},
		pipeline: &pipelineStory{items: twoItems, steps: short, planFault: planFault{errForbidden, 0, patience}},
	},
	{
		title: "plan unreadable for the summary", want: stepFailed,
		pipeline: &pipelineStory{items: twoItems, steps: short, planFault: planFault{errForbidden, 3, patience}},
	},
	{
		title: "plan lost halfway", want: []ending{failure(api.ReasonInfrastructure, 0)},
		pipeline: &pipelineStory{items: threeItems, steps: sequencing, planFault: planFault{job.ErrNoObject, 3, patience}},
	},
}

func TestEachSafeguardOfPipelinesIsMissedWhenTakenAway(t *testing.T) {
	const seeds = 200
	cfg := parseConfig(t)
	for _, c := range []struct {
		name, story string
		sabotage    sabotage
		breaks      promise
	}{
		{"reading how the needed jobs ended", "job after a failed pipeline", sabotage{feignSuccess: true}, needsComeFirst},
		{"finding the unfinished jobs", "pipeline", sabotage{hideUnfinished: true}, pipelineIsLast},
		{"writing the items whole", "pipeline", sabotage{tearItems: true}, itemsAreWhole},
		{"reading what is resumed", "pipeline resumed", sabotage{hideEarlierJobs: true}, successIsKept},
		{"the conditional write of a batch", "pipeline", sabotage{dropPrecondition: true}, nothingDoubled},
	} {
		t.Run(c.name, func(t *testing.T) {
			for seed := uint64(1); seed <= seeds; seed++ {
				w := simulate(cfg, setup{seed: seed, stormy: true, stories: []story{storyTitled(c.story)}, sabotage: c.sabotage})
				if slices.ContainsFunc(w.violations, func(v violation) bool { return v.promise == c.breaks }) {
					return
				}
			}
			t.Errorf("none of %d seeds broke %q", seeds, c.breaks)
		})
	}
}

// Most stories of a random workload are of other kinds, so this gives each kind of pipeline a storm.
func TestPipelinesKeepEveryPromise(t *testing.T) {
	t.Parallel()
	cfg := parseConfig(t)
	for seed := *firstSeed; seed < *firstSeed+*seedCount/10; seed++ {
		told := []story{pipelineStories[int(seed)%len(pipelineStories)]}
		w := simulate(cfg, setup{seed: seed, stormy: true, stories: told})
		requirePromises(t, w, fmt.Sprint("-run ", t.Name(), " -seeds 10 -first-seed ", seed))
	}
}
