package job

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"

	"github.com/chutejobs/chute/api"
)

// MaxFailures is how many of its failed jobs a pipeline names.
const MaxFailures = 20

// Tally sums up a pipeline's jobs, one at a time.
type Tally struct {
	Steps map[string]api.StepCounts

	order    []string
	cost     Microdollars
	failures []api.StepFailure
	causes   int
	// isStopping is set if the pipeline cancels its jobs itself, so that a cancelled one is no cause.
	isStopping bool
}

// NewTally starts with the jobs that succeeded before the pipeline was resumed.
func NewTally(pipeline *Record) *Tally {
	return &Tally{
		Steps:      maps.Clone(pipeline.Steps),
		order:      pipeline.Spec.Pipeline.Steps,
		isStopping: pipeline.State == api.Stopping,
	}
}

// Add counts one job.
func (t *Tally) Add(r *Record) {
	const maxMessage = 256
	t.Steps[r.Step] = r.StepClass().AddTo(t.Steps[r.Step], 1)
	t.cost += ToMicrodollars(r.EstimatedCost)
	if !r.IsCause() || t.isStopping && r.State == api.Cancelled {
		return
	}
	t.causes++
	t.failures = append(t.failures,
		api.StepFailure{JobID: r.ID, Step: r.Step, Item: r.Item, Reason: r.Reason, Message: clip(r.Message, maxMessage)})
	slices.SortFunc(t.failures, func(a, b api.StepFailure) int {
		return cmp.Or(cmp.Compare(slices.Index(t.order, a.Step), slices.Index(t.order, b.Step)), cmp.Compare(a.Item, b.Item))
	})
	t.failures = t.failures[:min(len(t.failures), MaxFailures)]
}

// Failures returns the first of the jobs for which the pipeline fails, by step and then by item.
func (t *Tally) Failures() []api.StepFailure { return t.failures }

// outcome compares with the counts of the plan, so a job whose record is missing is no success.
func (t *Tally) outcome() api.Outcome {
	const mostNamed = 3
	jobs, succeeded := 0, 0
	for _, counts := range t.Steps {
		jobs, succeeded = jobs+counts.Count, succeeded+counts.Succeeded
	}
	all := fmt.Sprint(jobs, " ", english.PluralWord(jobs, "job", ""))
	if succeeded == jobs {
		return api.Outcome{Reason: api.ReasonCompleted, Message: fmt.Sprintf("%d of %s succeeded", jobs, all)}
	}
	parts := []string{fmt.Sprintf("%d of %s did not succeed", jobs-succeeded, all)}
	for _, failure := range t.failures[:min(len(t.failures), mostNamed)] {
		parts = append(parts, StepTitle(failure.Step, failure.Item)+": "+failure.Message)
	}
	if t.causes > mostNamed {
		parts = append(parts, fmt.Sprintf("and %d more", t.causes-mostNamed))
	}
	return api.Outcome{Reason: api.ReasonStepFailed, Message: strings.Join(parts, "; ")}
}

// StepTitle names one of a pipeline's jobs for people.
func StepTitle(step, item string) string {
	if item == "" {
		return step
	}
	return step + " of " + item
}
