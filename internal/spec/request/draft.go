package request

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/spec/document"
)

// Draft is a request that has been read and not yet checked, so that the command line can add to it.
type Draft struct {
	req  Request
	errs document.Errors
}

// ReadDraft reads a request as Parse does. Its faults come from Finish.
func ReadDraft(filename string, data []byte) *Draft {
	req, errs := document.Decode[Request](filename, data)
	return &Draft{req, errs}
}

// Finish checks the request. If it has Rows, it is fit to send after WithTable.
func (d *Draft) Finish() (Request, error) { return d.req.checked(d.errs) }

// Override sets variables, labels and, unless it is empty, the workdir. What a step, a role or a task sets still comes first.
func (d *Draft) Override(env, labels map[string]string, workdir string) {
	d.req.Env, d.req.Labels = addUp(d.req.Env, env, false), addUp(d.req.Labels, labels, false)
	d.req.Workdir = cmp.Or(workdir, d.req.Workdir)
}

// SetTasks makes the request an array. The source, such as "a task file", is for messages.
func (d *Draft) SetTasks(tasks []api.Task, source string) {
	r := &d.req
	if r.IsPipeline() {
		d.errs.Add(r.At, "is a pipeline, so it cannot take %s; for a job for each row, use `each.rows`", source)
		return
	}
	r.Array = cmp.Or(r.Array, new(api.Array))
	if r.Array.Count > 0 || len(r.Array.Tasks) > 0 {
		d.errs.Add(r.At.Field("array"), "already says what its tasks are, so it cannot take %s too", source)
	}
	*r = r.withTasks(tasks, &d.errs)
	r.Labels = withSharedLabels(r.Labels, tasks)
}

// IsLocalFolder reports whether a workdir names a folder of the submitter's, and not an archive in a bucket.
func IsLocalFolder(workdir string) bool { return workdir != "" && !strings.Contains(workdir, "://") }

// LocalFolders returns the workdirs of the request and its steps that are local folders, as they are written.
func (d *Draft) LocalFolders() []string {
	folders := []string{d.req.Workdir}
	for step := range maps.Values(d.req.Steps) {
		folders = append(folders, step.Workdir)
	}
	slices.Sort(folders)
	return slices.DeleteFunc(slices.Compact(folders), func(workdir string) bool { return !IsLocalFolder(workdir) })
}

// ReplaceFolders puts the address of its archive in place of each of the LocalFolders.
func (d *Draft) ReplaceFolders(archives map[string]string) {
	d.req = d.req.withWorkdirs(func(workdir string) string { return cmp.Or(archives[workdir], workdir) })
}
