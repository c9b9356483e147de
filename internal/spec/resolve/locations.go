package resolve

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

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

// files resolves the inputs and outputs of the job itself, or of one of its tasks.
func (r *resolver) files(at document.Position, asked api.Task) job.Task {
	inputs, inputWildcards := r.locations(request.Input, at.Field("inputs"), asked.Inputs)
	outputs, outputWildcards := r.locations(request.Output, at.Field("outputs"), asked.Outputs)
	return job.Task{Env: asked.Env, Inputs: inputs, Outputs: outputs, Wildcards: append(inputWildcards, outputWildcards...)}
}

func (r *resolver) locations(kind request.Kind, at document.Position, paths map[string]string) (
	locations map[string]api.Location, wildcards []string,
) {
	if len(paths) == 0 {
		return nil, nil
	}
	locations = make(map[string]api.Location, len(paths))
	for _, name := range slices.Sorted(maps.Keys(paths)) {
		r.warnOfStar(name, paths[name])
		path, isWildcard, _ := r.req.ReadPath(kind, paths[name]) // The request is valid.
		location, err := locate(r.origin, path)
		r.errs.Check(at.Field(name), err)
		locations[name] = location
		if err == nil && !location.IsFolder() && r.usesAsFolder(name) {
			r.warn("%s: the script uses it as a folder, but it names a file; end it with / for a folder", name)
		}
		if isWildcard {
			wildcards = append(wildcards, name)
		}
	}
	return locations, wildcards
}

// folderUse matches a variable before a slash, as in $OUT/a, ${OUT}/a and "$OUT"/a.
var folderUse = regexp.MustCompile(`\$(?:(\w+)|\{(\w+)\})"?/`)

// usesAsFolder reports whether the request's script or command puts a name inside a variable's path.
func (r *resolver) usesAsFolder(variable string) bool {
	if r.folderVariables == nil {
		r.folderVariables = map[string]bool{}
		code := strings.Join(slices.Concat([]string{r.req.Script}, r.req.Command, r.req.Args), " ")
		for _, match := range folderUse.FindAllStringSubmatch(code, -1) {
			r.folderVariables[match[1]+match[2]] = true
		}
	}
	return r.folderVariables[variable]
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
	for i, task := range r.req.Tasks() {
		array.Tasks = append(array.Tasks, r.files(tasksAt.Index(i), task))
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
