package resolve

import (
	"slices"

	"github.com/chutejobs/chute/internal/job"
)

// fitQueue refuses a job that its queue could never admit, and drops the retries that it could not.
// A limit of zero refuses nothing: it is how an operator holds a queue.
func (r *resolver) fitQueue(spec *job.Spec) {
	limits, tasks := r.cfg.LimitsOf(spec.Queue).AboveZero(), 0
	if spec.Array != nil {
		tasks = spec.Array.Count
	}
	excess := func(shape job.Shape) string { return limits.Excess(spec.Claim(shape.Machines, tasks)) }
	for i := range spec.Targets {
		shapes := &spec.Targets[i].Shapes
		if text := excess((*shapes)[0]); text != "" {
			if spec.Array != nil {
				text += "; a lower array.parallelism needs less"
			}
			r.errs.Add(r.req.At.Field("queue"), "the job is too large for the queue %s: it %s", spec.Queue, text)
			return
		}
		*shapes = slices.DeleteFunc(*shapes, func(shape job.Shape) bool { return excess(shape) != "" })
	}
}
