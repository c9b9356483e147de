package policy

import (
	"time"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/job"
	"github.com/chutejobs/chute/internal/spec/config"
	"github.com/chutejobs/chute/internal/spec/request"
	"github.com/chutejobs/chute/internal/spec/resolve"
)

// FirstRecord returns the first record of a valid request for one job: a queued job, or a rejection.
func FirstRecord(a job.Arrival, req request.Request, cfg *config.Config, origin job.Origin, now time.Time) job.Record {
	spec, err := resolve.Resolve(req.WithJobID(a.ID), cfg, origin)
	if err != nil {
		return a.Reject(api.ReasonInvalid, err.Error(), now)
	}
	if err := Check(cfg, req, &spec); err != nil {
		return a.Reject(api.ReasonDenied, err.Error(), now)
	}
	return a.Accept(spec, now)
}
