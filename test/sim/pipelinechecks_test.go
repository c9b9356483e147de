package sim

import (
	"encoding/json"
	"reflect"
	"slices"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/job"
)

const (
	needsComeFirst promise = "a step runs only after all that it needs has succeeded"
	pipelineIsLast promise = "a pipeline ends after all its jobs"
	itemsAreWhole  promise = "a job that runs once is given every item"
	successIsKept  promise = "a resume runs only what did not succeed"
)

func (w *world) jobsOf(pipeline *job.Record) []*job.Record {
	return w.store.find(func(r *job.Record) bool { return r.Pipeline == pipeline.ID })
}

// jobFor returns the job that does a part in a pipeline or, failing that, in those that it resumes. It may be empty.
func (w *world) jobFor(pipeline string, p part) *job.Record {
	if pipeline == "" {
		return &job.Record{}
	}
	if own := w.store.find(func(r *job.Record) bool { return r.Pipeline == pipeline && partOf(r) == p }); len(own) > 0 {
		return own[0]
	}
	return w.jobFor(w.store.peek(pipeline).RetryOf, p)
}

// checkPipelineWrite sees every write of a pipeline or one of its jobs.
func (w *world) checkPipelineWrite(before, after *job.Record) {
	if after.IsPipeline() && after.State.Terminal() && !before.State.Terminal() {
		w.checkPipelineEnd(after)
	}
	if after.Pipeline == "" {
		return
	}
	if before.Pipeline == "" || !before.CreatedAt.Equal(after.CreatedAt) {
		w.checkJobMade(before, after)
	}
	if len(after.Attempts) > len(before.Attempts) {
		w.checkStepStart(after)
	}
}

func (w *world) checkJobMade(before, made *job.Record) {
	pipeline := w.store.peek(made.Pipeline)
	isTwin := func(r *job.Record) bool { return r.ID != made.ID && partOf(r) == partOf(made) }
	if before.Pipeline != "" || slices.ContainsFunc(w.jobsOf(pipeline), isTwin) {
		w.violate(nothingDoubled, "%v of %s was made twice", partOf(made), pipeline.ID)
	}
	if pipeline.State != api.Running || pipeline.CancelRequested {
		w.violate(cancelIsHeeded, "%s was made while its pipeline is %s", made.ID, pipeline.State)
	}
	if earlier := w.jobFor(pipeline.RetryOf, partOf(made)); earlier.State == api.Succeeded {
		w.violate(successIsKept, "%s does again what %s has done", made.ID, earlier.ID)
	}
}

func (w *world) checkStepStart(r *job.Record) {
	shape := w.orderOf(r.Labels).pipeline
	for _, needed := range shape.neededBy(partOf(r)) {
		if state := w.jobFor(r.Pipeline, needed).State; state != api.Succeeded {
			w.violate(needsComeFirst, "%s began while %v is %q", r.ID, needed, state)
		}
	}
	if shape.step(r.Step).once {
		w.checkItems(shape, r)
	}
	if r.Spec.Array == nil || r.RetryOf == "" {
		return
	}
	// An array that has not run, or whose tasks were not counted, lists none.
	if left := w.store.peek(r.RetryOf).Unfinished; left.Len() > 0 && len(r.Attempts) == 1 && r.Run(1).Indexes != left {
		w.violate(successIsKept, "%s runs the tasks %q, and %q were left", r.ID, r.Run(1).Indexes, left)
	}
}

// checkItems reads the file of items as the program would.
func (w *world) checkItems(shape *pipelineStory, once *job.Record) {
	type item struct {
		Key             string
		Values, Results map[string]string
	}
	var got, want []item
	for _, key := range shape.items {
		results := map[string]string{}
		for _, needed := range shape.neededBy(partOf(once)) {
			// A job whose outputs could not be checked has no result.
			if r := w.jobFor(once.Pipeline, needed); (needed.item == key || needed.item == "") && !w.isUnchecked(r) {
				results[needed.step] = r.ID
			}
		}
		want = append(want, item{key, map[string]string{"value": key}, results})
	}
	content := w.files.work[once.Spec.Inputs[job.ItemsVariable]]
	if err := json.Unmarshal(content, &got); err != nil || !reflect.DeepEqual(got, want) {
		w.violate(itemsAreWhole, "%s is given %q, want %v", once.ID, content, want)
	}
}

// checkPipelineEnd counts the jobs again, and holds the pipeline's last record against that.
func (w *world) checkPipelineEnd(r *job.Record) {
	for _, own := range w.jobsOf(r) {
		if !own.State.Terminal() {
			w.violate(pipelineIsLast, "%s ended while %s is %s", r.ID, own.ID, own.State)
		}
	}
	shape, isWhole := w.orderOf(r.Labels).pipeline, true
	for _, s := range shape.steps {
		counts := w.countStep(r, shape.partsOf(s))
		isWhole = isWhole && counts.Succeeded == counts.Count
		if r.Steps[s.name] != counts {
			w.violate(recordIsTrue, "%s counts %+v for %s, and there are %+v", r.ID, r.Steps[s.name], s.name, counts)
		}
		if r.Reason == api.ReasonStepFailed && counts.Ended() != counts.Count {
			w.violate(nothingLost, "%s ended without making every job of %s", r.ID, s.name)
		}
	}
	switch {
	case r.State == api.Succeeded && !isWhole:
		w.violate(successIsTrue, "%s succeeded, but not all its jobs did", r.ID)
	case r.State != api.Succeeded && isWhole:
		w.violate(recordIsTrue, "%s is %s, though all its jobs succeeded", r.ID, r.State)
	}
	w.checkFailuresNamed(r)
}

func (w *world) countStep(pipeline *job.Record, parts []part) api.StepCounts {
	counts := api.StepCounts{Count: len(parts)}
	for _, p := range parts {
		r := w.jobFor(pipeline.ID, p)
		switch isOwn := r.Pipeline == pipeline.ID; {
		case r.State == api.Succeeded:
			counts.Succeeded++
			if !isOwn {
				counts.Earlier++
			}
		case isOwn && r.State == api.Failed:
			counts.Failed++
		case isOwn && r.State == api.Cancelled:
			counts.Cancelled++
		}
	}
	return counts
}

func (w *world) checkFailuresNamed(pipeline *job.Record) {
	if pipeline.Reason == api.ReasonStepFailed && len(pipeline.Failures) == 0 {
		w.violate(recordIsTrue, "%s failed, and names no job", pipeline.ID)
	}
	for _, r := range w.jobsOf(pipeline) {
		isCause := r.State == api.Failed && r.Reason != api.ReasonDependencyFailed ||
			r.State == api.Cancelled && r.CancelRequested && pipeline.Reason == api.ReasonStepFailed
		isNamed := slices.ContainsFunc(pipeline.Failures, func(f api.StepFailure) bool { return f.JobID == r.ID })
		if isNamed != isCause {
			w.violate(recordIsTrue, "%s is %s/%s; its pipeline names it: %t", r.ID, r.State, r.Reason, isNamed)
		}
	}
}

func (w *world) checkPipelineAtRest(r *job.Record) {
	for _, event := range w.announcer.published {
		if event.Attributes["ce-subject"] == r.ID && !sameEvent(&event, r.Event) && !w.wasReplaced(event) {
			w.violate(endIsAnnounced, "%s has a second event", r.ID)
		}
	}
	if !w.isToBeResumed(r) {
		if r.RetryOf != "" && r.State != api.Succeeded && !w.stormy {
			w.violate(recordIsTrue, "the last resume, %s, ended as %s/%s", r.ID, r.State, r.Reason)
		}
		return
	}
	resumes := w.store.find(func(other *job.Record) bool { return other.RetryOf == r.ID })
	switch {
	case len(resumes) > 1:
		w.violate(nothingDoubled, "%s was resumed %d times", r.ID, len(resumes))
	case len(resumes) == 0 || !resumes[0].IsPipeline() || resumes[0].ID != r.RetriedAs:
		w.violate(nothingLost, "%s was not resumed, or does not say so", r.ID)
	}
}
