package sim

import (
	"slices"
	"time"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/job"
)

// longestTask is shorter than any story's timeout.
const longestTask = time.Minute

// arrayRun is the tasks of one attempt of an array, by their positions.
type arrayRun struct {
	*object
	b        *backend
	fate     fate
	waiting  []int
	active   int
	done     []int
	failures []job.TaskFailure
}

// runArray runs each task once, as many at a time as the array allows. A task's end is not always announced.
func (b *backend) runArray(o *object, f fate) {
	a := &arrayRun{object: o, b: b, fate: f}
	for position, index := range o.run.Indexes.List() {
		if !f.tasks[index].neverStarts {
			a.waiting = append(a.waiting, position)
		}
	}
	a.startTasks()
}

func (a *arrayRun) startTasks() {
	for len(a.waiting) > 0 && a.active < a.run.Spec.Array.Parallelism {
		position := a.waiting[0]
		a.waiting = a.waiting[1:]
		a.active++
		a.b.w.after(a.b.w.upTo(longestTask), func() { a.endTask(position) })
	}
	a.report()
}

func (a *arrayRun) endTask(position int) {
	a.active--
	if a.Phase != job.PhaseRunning {
		return
	}
	index := a.run.Indexes.List()[position]
	if own := a.fate.tasks[index]; own.outcome.IsFailure() {
		a.failures = append(a.failures, job.TaskFailure{Position: position, Outcome: own.outcome})
	} else {
		a.done = append(a.done, position)
		if tasks := a.run.Spec.Array.Tasks; len(tasks) > 0 && !own.writesNothing {
			a.b.w.files.write(a.JobID, tasks[index].Outputs)
		}
	}
	a.startTasks()
	switch {
	case len(a.done) == a.run.Indexes.Len():
		a.b.finish(a.object, a.fate)
	case len(a.done)+len(a.failures) == a.run.Indexes.Len():
		a.b.end(a.object, a.run.AttemptOutcome(a.run.DecisiveFailure(a.failures), len(a.failures)))
	case a.b.w.chance(0.5):
		a.b.w.hint(a.Hint)
	}
}

func (a *arrayRun) report() {
	var failed []int
	for _, failure := range a.failures {
		failed = append(failed, failure.Position)
	}
	a.Counts = map[string]api.Counts{"": {Active: a.active, Succeeded: len(a.done), Failed: len(failed)}}
	a.Done, a.Failed = api.IndexesOf(a.done), api.IndexesOf(failed)
}

// exitedWell reports whether some attempt of the job, or of one that it retries, ran the task to exit code 0.
func (b *backend) exitedWell(jobID string, index int) bool {
	return slices.ContainsFunc(b.objects, func(o *object) bool {
		return b.w.isOrRetries(jobID, o.JobID) && slices.Contains(o.run.Indexes.At(o.Done).List(), index)
	})
}
