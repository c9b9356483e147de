// Package resolve turns a request into the spec that is stored with its job: it
// applies the defaults and the configuration. It does no I/O.
//
// Each part of the spec has a method of its own on resolver, which adds its
// faults and goes on, so that a user sees all of them at once.
package resolve

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/job"
	"github.com/chutejobs/chute/internal/spec/config"
	"github.com/chutejobs/chute/internal/spec/document"
	"github.com/chutejobs/chute/internal/spec/request"
)

const defaultTimeout = 24 * time.Hour

// Resolve returns the spec of a valid request, with which it shares lists and
// maps. An error is a [document.Errors].
func Resolve(req request.Request, cfg *config.Config, origin job.Origin) (job.Spec, error) {
	r := resolver{req: req, cfg: cfg, origin: origin}
	r.checkPayload()
	roles := r.roles()
	files := r.files(req.At, api.Task{Inputs: req.Inputs, Outputs: req.Outputs})
	if origin.Items != nil {
		if files.Inputs == nil {
			files.Inputs = map[string]api.Location{}
		}
		files.Inputs[job.ItemsVariable] = *origin.Items
	}
	spec := job.Spec{
		Origin:        origin,
		Inputs:        files.Inputs,
		Outputs:       files.Outputs,
		Wildcards:     files.Wildcards,
		ReuseOutputs:  req.ReuseOutputs,
		Array:         r.array(),
		Queue:         cmp.Or(req.Queue, api.DefaultQueue),
		Priority:      req.Priority,
		After:         req.After,
		Timeout:       r.timeout(),
		StartDeadline: time.Duration(req.StartDeadline),
		Retry: job.Retry{
			Failures:        req.Retry.Failures,
			ExitCodes:       req.Retry.ExitCodes,
			Preemptions:     *cmp.Or(req.Retry.Preemptions, new(job.DefaultPreemptions)),
			MemoryExitCodes: req.Retry.MemoryExitCodes,
		},
	}
	for _, role := range roles {
		spec.Roles = append(spec.Roles, role.Role)
	}
	r.staging(&spec)
	spec.BillingProjects = r.billingProjects(&spec)
	spec.Packing = r.packing(roles[0])
	spec.Targets = r.targets(&spec, roles)
	r.warnOfAccelerators(&spec, roles)
	spec.Warnings = r.warnings
	r.fitQueue(&spec)
	r.checkSize(spec)
	if err := r.errs.Err(); err != nil {
		return job.Spec{}, err
	}
	return spec, nil
}

type resolver struct {
	req      request.Request
	cfg      *config.Config
	origin   job.Origin
	errs     document.Errors
	warnings []string
	// folderVariables is filled by usesAsFolder, which an array asks for each of its tasks.
	folderVariables map[string]bool
}

// timeout's default stays within the policy, so that a request that states none is not denied.
func (r *resolver) timeout() time.Duration {
	longest := defaultTimeout
	for _, policy := range r.cfg.Policies(cmp.Or(r.req.Queue, api.DefaultQueue)) {
		if policy.Max != nil && policy.Max.Timeout > 0 {
			longest = min(longest, time.Duration(policy.Max.Timeout))
		}
	}
	return cmp.Or(time.Duration(r.req.Timeout), longest)
}

// warn drops a repeat, which each of a job's roles, shapes or targets may find.
func (r *resolver) warn(format string, args ...any) {
	if warning := fmt.Sprintf(format, args...); !slices.Contains(r.warnings, warning) {
		r.warnings = append(r.warnings, warning)
	}
}

// checkSize leaves room in a record of 1 MiB for its history, its event and an array's unfinished tasks.
func (r *resolver) checkSize(spec job.Spec) {
	const room, perTask = 700 << 10, 4
	if spec.Array != nil && spec.Array.Table != nil {
		spec.Array = &job.Array{Count: spec.Array.Count} // A table's rows are not stored.
	}
	size := len(r.req.JSON()) + len(job.Encode(spec))
	if spec.Array != nil {
		size += perTask * spec.Array.Count
	}
	if size > room && len(r.errs) == 0 {
		r.errs.Add(r.req.At, "takes %d KiB once its paths and roles are written out, and the limit is %d; "+
			"split it, or move long values into input files", size>>10, room>>10)
	}
}
