package resolve

import (
	"cmp"
	"slices"
	"time"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/job"
	"github.com/chutejobs/chute/internal/spec/catalog"
	"github.com/chutejobs/chute/internal/spec/config"
)

const (
	defaultPackSize = 200
	defaultPackWait = time.Minute
)

// packing returns how the job shares a machine, or nil if it does not.
func (r *resolver) packing(role config.Role) *job.Packing {
	asked := r.req.Pack
	if asked == nil {
		return nil
	}
	packing := &job.Packing{Size: cmp.Or(asked.Size, defaultPackSize), Wait: cmp.Or(time.Duration(asked.Wait), defaultPackWait)}
	packing.Parallel = min(cmp.Or(asked.Parallel, 1), packing.Size)

	at, accelerator := r.req.At.Field("pack"), role.Needs.Accelerator
	gpu, isGPU := catalog.LookUpGPU(accelerator.Type)
	switch total := accelerator.Count * int64(packing.Parallel); {
	case role.Replicas > 1:
		r.errs.Add(at, "cannot be used with a TPU slice of several hosts")
	case accelerator.Topology != "" && packing.Parallel > 1:
		r.errs.Add(at.Field("parallel"), "must be 1 with a TPU, which one job uses at a time")
	case isGPU && !slices.Contains(gpu.Counts, total):
		r.errs.Add(at.Field("parallel"), "would need a machine with %d %s, and the counts are %v", total, gpu.Name, gpu.Counts)
	}
	return packing
}

// forPack returns a role with what a pack's machine needs: enough for all the jobs that run at once.
func forPack(role config.Role, packing *job.Packing) config.Role {
	if packing == nil {
		return role
	}
	n := int64(packing.Parallel)
	role.Needs.MilliCPU *= n
	role.Needs.Memory *= n
	role.Needs.Disk *= n
	role.Needs.Accelerator.Count *= n
	role.Limits.CPU *= api.CPU(n)
	role.Limits.Memory *= api.Bytes(n)
	return role
}
