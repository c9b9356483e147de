package resolve

import (
	"strings"

	"github.com/chutejobs/chute/internal/job"
	"github.com/chutejobs/chute/internal/spec/request"
)

// staging gives the spec its agent, if the request needs one. The spec has its roles and its files.
func (r *resolver) staging(spec *job.Spec) {
	r.warnOfLargeTable(spec.Array)
	if !r.req.NeedsAgent() {
		return
	}
	spec.Agent = r.agent(r.req.Copies())
	if r.req.Workdir != "" {
		workdir, _ := request.ParseObject(r.req.Workdir) // The request is valid.
		spec.Agent.Workdir = &workdir
	}
	if spec.Agent.Copy && spec.IsGroup() && len(spec.Outputs) > 0 {
		r.errs.Add(r.req.At.Field("staging"), "`copy` cannot be used with the outputs of a group, "+
			"since every replica would have to write each of them; use `mount`")
	}
	if r.req.Array != nil && r.req.Array.Table != "" {
		table, _ := request.ParseObject(r.req.Array.Table)
		if table.URI.Bucket != spec.Agent.Bucket && len(r.errs) == 0 {
			r.errs.Add(r.req.At.Field("array").Field("table"), "must be in the work bucket, gs://%s", spec.Agent.Bucket)
		}
		spec.Array.Table = &table
	}
}

// warnOfLargeTable counts what all the tasks carry together, since without copy each has the whole table.
func (r *resolver) warnOfLargeTable(array *job.Array) {
	const large = 16 << 20
	if array == nil || r.req.Copies() {
		return
	}
	if size := int64(len(job.Encode(job.Spec{Array: array})) * len(array.Tasks)); size > large {
		r.warn("each of the %d tasks carries the values of all, about %d MiB together; with `staging: copy` none does",
			len(array.Tasks), size>>20)
	}
}

// warnOfStar is for a path as it was written. A rule may have filled the star in from its payload's name.
func (r *resolver) warnOfStar(name, text string) {
	mayBeFilledIn := r.origin.Payload != nil && strings.Contains(r.origin.Payload.Name, "*")
	if !r.req.Copies() && request.HasStar(text) && !mayBeFilledIn {
		r.warn("%s: its * is part of a name; with `staging: copy` it is a wildcard", name)
	}
}
