package resolve

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/job"
	"github.com/chutejobs/chute/internal/spec/document"
	"github.com/chutejobs/chute/internal/spec/request"
)

// checkPayload checks the upload's name, since Cloud Storage allows names, such as
// a/../b, that would be another file or none under a mount point.
func (r *resolver) checkPayload() {
	if payload := r.origin.Payload; payload != nil {
		if err := request.CheckObject(payload.Name); err != nil {
			r.errs.Add(r.req.At, "the upload %s cannot be mounted: %v", document.Quote(payload.String()), err)
		}
	}
}

// locations resolves the inputs or the outputs.
func (r *resolver) locations(at document.Position, paths map[string]string) map[string]api.Location {
	if len(paths) == 0 {
		return nil
	}
	locations := make(map[string]api.Location, len(paths))
	for _, name := range slices.Sorted(maps.Keys(paths)) {
		location, err := locate(r.origin, paths[name])
		r.errs.Check(at.Field(name), err)
		locations[name] = location
	}
	return locations
}

// billingProjects picks out the requester-pays buckets that the job uses.
func (r *resolver) billingProjects(spec *job.Spec) map[string]string {
	projects := map[string]string{}
	for _, at := range spec.Locations() {
		if project, isListed := r.cfg.RequesterPays[at.Bucket]; isListed {
			projects[at.Bucket] = project
		}
	}
	if len(projects) == 0 {
		return nil
	}
	return projects
}

func (r *resolver) array() *job.Array {
	asked := r.req.Array
	if asked == nil {
		return nil
	}
	array := &job.Array{Count: asked.Count + len(asked.Tasks)}
	array.Parallelism = min(cmp.Or(asked.Parallelism, request.MaxParallelism), array.Count)
	tasksAt := r.req.At.Field("array").Field("tasks")
	for i, task := range asked.Tasks {
		at := tasksAt.Index(i)
		array.Tasks = append(array.Tasks, job.Task{
			Env:     task.Env,
			Inputs:  r.locations(at.Field("inputs"), task.Inputs),
			Outputs: r.locations(at.Field("outputs"), task.Outputs),
		})
	}
	return array
}

func locate(o job.Origin, text string) (api.Location, error) {
	path, err := request.ParsePath(text)
	switch {
	case err != nil:
		return api.Location{}, err
	case path.Bucket != "":
		return api.Location{Bucket: path.Bucket, Name: path.Object}, nil
	case o.Folder == nil:
		return api.Location{}, fmt.Errorf("%s must start with gs://; "+
			"only a job file in the inbox has a folder for relative paths", document.Quote(text))
	}
	location := api.Location{Bucket: o.Folder.Bucket, Name: o.Folder.Name + path.Object}
	return location, request.CheckObject(location.Name)
}
