package request

import (
	"bytes"
	"encoding/json"
	"strings"
	"time"

	"github.com/dustin/go-humanize/english"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/job"
	"github.com/chutejobs/chute/internal/spec/document"
)

const (
	// MaxTableSize is the most bytes that a task file, or a table in the work bucket, may have.
	MaxTableSize = 48 << 20
	// TablesFolder is the folder of the work bucket in which submitters put tables.
	TablesFolder = "tables/"
	// maxInlineTable is the most that a task file adds to a request that could have a table instead.
	maxInlineTable = 100 << 10
)

// Tasks returns each task's own values, from the request itself or from its table.
func (r Request) Tasks() []api.Task {
	if r.Array == nil || r.Rows != nil {
		return r.Rows
	}
	return r.Array.Tasks
}

// withTasks adds the rows of a task file. A wildcard among them implies copy.
func (r Request) withTasks(tasks []api.Task, errs *document.Errors) Request {
	if r.Staging == "" && haveStar(tasks) {
		r.Staging = api.StagingCopy
	}
	switch size := len(encodeRows(tasks)); {
	case size > MaxTableSize:
		errs.Add(r.At.Field("array"), "its tasks take %d MiB as JSON, and the limit is %d", size>>20, MaxTableSize>>20)
	case r.Copies() && size > maxInlineTable:
		r.Rows, r.Array.Count = tasks, len(tasks)
	case size > MaxSize:
		errs.Add(r.At.Field("array"), "its tasks are larger than the limit of %d KiB once written out as JSON; "+
			"with `staging: copy` there can be %d", MaxSize>>10, MaxTasks)
	default:
		r.Array.Tasks = tasks
	}
	return r
}

func haveStar(tasks []api.Task) bool {
	for _, task := range tasks {
		for _, paths := range []map[string]string{task.Inputs, task.Outputs} {
			for _, path := range paths {
				if HasStar(path) {
					return true
				}
			}
		}
	}
	return false
}

func encodeRows(tasks []api.Task) []byte {
	var table bytes.Buffer
	encoder := json.NewEncoder(&table)
	encoder.SetEscapeHTML(false)
	for _, task := range tasks {
		_ = encoder.Encode(task) // Strings always encode.
	}
	return table.Bytes()
}

// WithTable returns a copy that names a table for its Rows, and that table's place and content.
func (r Request) WithTable(workBucket string, now time.Time) (_ Request, at api.Location, content []byte) {
	content = encodeRows(r.Rows)
	table := place(workBucket, TablesFolder, ".jsonl", content, now)
	r.Array = new(*r.Array)
	r.Array.Table = FormatObject(table)
	return r, table.URI, content
}

// WithRows returns a copy that has the rows of its table, if they are fit to run. An error is a [document.Errors].
func (r Request) WithRows(content []byte) (Request, error) {
	var errs document.Errors
	at := r.At.Field("array").Field("table")
	table, _ := ParseObject(r.Array.Table) // The request is valid.
	switch lines := bytes.Count(bytes.TrimSuffix(content, []byte("\n")), []byte("\n")) + 1; {
	case len(content) > MaxTableSize:
		errs.Add(at, "is larger than the limit of %d MiB", MaxTableSize>>20)
	case job.SHA256(content) != table.SHA256:
		errs.Add(at, "%s does not have that digest", table.URI)
	case lines != r.Array.Count || len(content) == 0:
		errs.Add(at, "must have %s, one for each task", english.Plural(r.Array.Count, "line", ""))
	}
	for line := range bytes.Lines(content) {
		if len(errs) > 0 {
			return r.Identity(), errs
		}
		decoder := json.NewDecoder(bytes.NewReader(line))
		decoder.DisallowUnknownFields()
		var task api.Task
		if err := decoder.Decode(&task); err != nil {
			errs.Add(at, "line %d is not a task in JSON: %v", len(r.Rows)+1, err)
		}
		r.Rows = append(r.Rows, task)
	}
	return r.checked(errs)
}

func (r Request) validateTable(errs *document.Errors) {
	if r.Array.Table == "" {
		return
	}
	at := r.At.Field("array").Field("table")
	table, err := ParseObject(r.Array.Table)
	switch {
	case err != nil:
		errs.Check(at, err)
	case len(r.Array.Tasks) > 0:
		errs.Add(at, "cannot be used with `tasks`; keep one or the other")
	case !r.Copies():
		errs.Add(at, "needs `staging: copy`")
	case table.SHA256 == "":
		errs.Add(at, "must end in %sDIGEST", digestMark)
	case !strings.HasPrefix(table.URI.Name, TablesFolder):
		errs.Add(at, "must be in the folder %s of the work bucket", TablesFolder)
	}
}
