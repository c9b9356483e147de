package sim

import (
	"slices"
	"strings"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/agent/protocol"
	"github.com/chutejobs/chute/internal/job"
)

// checkSuccess holds a job that is stored as Succeeded against what its programs really did.
func (w *world) checkSuccess(r *job.Record) {
	if r.IsPipeline() {
		return // checkPipelineEnd counts its jobs.
	}
	last := w.backend.find(r.Current().Target, r.Current().BackendName)
	completed := last != nil && last.Outcome.Reason == api.ReasonCompleted
	if r.IsMember() {
		run := w.lastRun(r.ID)
		completed = run != nil && run.machine == last && run.reason == protocol.Completed
	}
	if !completed {
		w.violate(successIsTrue, "%s succeeded, but its last attempt did not", r.ID)
	}
	declared := []map[string]api.Location{r.Spec.Outputs}
	if array := r.Spec.Array; array != nil {
		for index := range array.Count {
			if !w.backend.exitedWell(r.ID, index) {
				w.violate(successIsTrue, "%s succeeded, but its task %d did not", r.ID, index)
			}
		}
		for _, task := range array.Tasks {
			declared = append(declared, task.Outputs)
		}
	}
	if w.isUnchecked(r) || r.Spec.ReuseOutputs {
		return
	}
	for _, outputs := range declared {
		if at, found := w.files.unwritten(r.ID, outputs); found {
			w.violate(successIsTrue, "%s succeeded without writing %s", r.ID, at)
		}
	}
}

// isUnchecked reports whether the promise gave way, with a warning, to an outage of Cloud Storage that outlasted its deadline.
func (w *world) isUnchecked(r *job.Record) bool {
	return w.stormy && slices.ContainsFunc(r.Warnings, func(warning string) bool {
		return strings.HasPrefix(warning, "the outputs could not be checked")
	})
}

// checkTaskCounts holds the counts of an array that has ended against what its programs really did.
func (w *world) checkTaskCounts(r *job.Record) {
	if r.Tasks == nil || w.stormy || r.Reason == api.ReasonLost || len(r.Spec.Array.Tasks) == 0 {
		return
	}
	complete := 0
	for index, task := range r.Spec.Array.Tasks {
		_, lacksOutput := w.files.unwritten(r.ID, task.Outputs)
		isComplete := w.backend.exitedWell(r.ID, index) && !lacksOutput
		if isComplete {
			complete++
		}
		if slices.Contains(r.Unfinished.List(), index) == isComplete {
			w.violate(recordIsTrue, "a retry of %s would run %q; task %d is complete: %t", r.ID, r.Unfinished, index, isComplete)
		}
	}
	if r.Tasks.Succeeded != complete {
		w.violate(recordIsTrue, "%s counts %s, and %d are complete", r.ID, r.Tasks.Counts, complete)
	}
}
