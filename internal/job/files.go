package job

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/chutejobs/chute/api"
)

// Errors of Cloud Storage that a later try would get too.
var (
	// ErrNoObject means that an object, or that generation of it, is not there.
	ErrNoObject = errors.New("no such object")
	// ErrDenied means that the caller may not read it.
	ErrDenied = errors.New("access is denied")
)

// File is an object, or a folder with something in it, that must exist.
type File struct {
	api.Location
	// Role says what it is to the job, such as "input READS".
	Role string
	// Generation, unless 0, is the only version of the object that will do.
	Generation int64
	// Since, unless zero, is the earliest time at which the object may have been written.
	Since time.Time
	// Task is the index of the array's task that the file belongs to, or nil for the job's own.
	Task *int
}

// RequiredInputs lists what must exist before an attempt is launched.
func (s *Spec) RequiredInputs() []File {
	var required []File
	if s.Payload != nil && !s.Payload.IsFolder() {
		required = append(required, File{Location: *s.Payload, Role: "payload"})
	}
	if workdir := s.Workdir(); workdir != nil {
		required = append(required, File{Location: workdir.URI, Role: "workdir"})
	}
	required = append(required, listFiles("input", exact(s.Inputs, s.Wildcards))...)
	for index, task := range s.tasks() {
		required = append(required, listFiles(taskPrefix(index)+"input", exact(task.Inputs, task.Wildcards))...)
	}
	for i, file := range required {
		required[i].Generation = s.Generations[file.String()]
	}
	return required
}

// RequiredOutputs lists what must have been written since a time, once the program has
// succeeded: the tasks' outputs and then the job's own. A folder may stay empty.
func (s *Spec) RequiredOutputs(since time.Time) []File {
	var required []File
	for index, task := range s.tasks() {
		for _, file := range listFiles(taskPrefix(index)+"output", exact(task.Outputs, task.Wildcards)) {
			file.Task = &index
			required = append(required, file)
		}
	}
	required = append(required, listFiles("output", s.ExactOutputs())...)
	for i := range required {
		required[i].Since = since
	}
	return slices.DeleteFunc(required, File.IsFolder)
}

func taskPrefix(index int) string { return fmt.Sprintf("task-%d: ", index) }

// Fault says what is wrong with the file, given its object or nil. It is empty if nothing is.
func (f File) Fault(found *Stat) string {
	switch {
	case found == nil && f.IsFolder():
		return fmt.Sprintf("%s: there is nothing in %s", f.Role, f.Location)
	case found == nil:
		return fmt.Sprintf("%s: %s does not exist", f.Role, f.Location)
	case f.Generation != 0 && found.Generation != f.Generation:
		return fmt.Sprintf("%s: %s was replaced after the upload that started this job (generation %d, now %d)",
			f.Role, f.Location, f.Generation, found.Generation)
	case found.Written.Before(f.Since):
		return fmt.Sprintf("%s: %s was written at %s, before this job; set `reuseOutputs: true` if that will do",
			f.Role, f.Location, found.Written.UTC().Format(time.RFC3339))
	default:
		return ""
	}
}

// Stat is what a check needs to know of an object.
type Stat struct {
	Generation int64
	Written    time.Time
}

// CheckOf sums up the faults of the required files, which are given in the same order.
func CheckOf(required []File, faults []string) FileCheck {
	var tasks []int
	for i, file := range required {
		if faults[i] != "" && file.Task != nil {
			tasks = append(tasks, *file.Task)
		}
	}
	return FileCheck{Missing: cmp.Or(faults...), Tasks: api.IndexesOf(tasks)}
}

func (s *Spec) tasks() []Task {
	if s.Array == nil {
		return nil
	}
	return s.Array.Tasks
}

// Remaining returns the spec without the files of the tasks that have no more need to run.
func (r *Record) Remaining() *Spec { return r.Spec.withOnly(r.Unfinished) }

// withOnly returns the spec without the files of the array's other tasks.
func (s *Spec) withOnly(indexes api.Indexes) *Spec {
	all := s.tasks()
	if len(all) == 0 {
		return s
	}
	spec, array := *s, *s.Array
	spec.Array, array.Tasks = &array, make([]Task, len(all))
	for _, index := range indexes.List() {
		array.Tasks[index] = all[index]
	}
	return &spec
}

func listFiles(kind string, locations map[string]api.Location) []File {
	var files []File
	for _, name := range slices.Sorted(maps.Keys(locations)) {
		files = append(files, File{Location: locations[name], Role: kind + " " + name})
	}
	return files
}
