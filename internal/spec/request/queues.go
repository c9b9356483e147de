package request

import (
	"cmp"

	"github.com/chutejobs/chute/api"
)

// Queues returns the request's queue and, for a pipeline, that of each step.
func (r Request) Queues() []string {
	queues := []string{cmp.Or(r.Queue, api.DefaultQueue)}
	for _, step := range r.Steps {
		queues = append(queues, cmp.Or(step.Queue, queues[0]))
	}
	return queues
}
