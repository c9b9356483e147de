package request

import (
	"time"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/job"
	"github.com/chutejobs/chute/internal/spec/document"
)

// The limits of a pack.
const (
	MaxPackSize     = 1000
	MaxPackParallel = 128
)

func (r Request) validatePack(errs *document.Errors) {
	pack, at := r.Pack, r.At.Field("pack")
	if pack == nil {
		return
	}
	switch {
	case r.Array != nil:
		errs.Add(at, "cannot be used with `array`, whose tasks share machines already; keep one or the other")
	case len(r.Roles) > 0:
		errs.Add(at, "cannot be used with `roles`, whose replicas each need a machine of their own; keep one or the other")
	case r.Staging == api.StagingMount:
		errs.Add(at, "cannot be used with `staging: mount`, since each job gets copies of its own files")
	case r.Script == "" && len(r.Command) == 0:
		errs.Add(at, needsCommandForAgent)
	}
	if time.Duration(r.Timeout) > job.MaxMemberTimeout {
		errs.Add(r.At.Field("timeout"), "can be at most 3d with `pack`, since a pack runs its jobs in turn within 7 days")
	}
	CheckRange(pack.Size, 0, MaxPackSize, at.Field("size"), errs)
	CheckRange(pack.Parallel, 0, MaxPackParallel, at.Field("parallel"), errs)
}
