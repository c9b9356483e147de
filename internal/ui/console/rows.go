package console

import (
	"cmp"
	"path"
	"strings"
	"time"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/job"
)

// row is a job in a list.
type row struct {
	api.Job
	Took       time.Duration
	LastWords  []logLine
	IsPipeline bool
	// Pack is that of the latest attempt.
	Pack string
	// Folder and File divide the path of the upload, so that a long one can be cut before the file's name.
	Folder, File string
	// List is the selection that the row's labels narrow.
	List selection
}

func rowsOf(records []job.Record, now time.Time) (rows []row) {
	for _, r := range records {
		next := row{
			Job: r.Job, Took: cmp.Or(r.FinishedAt, now).Sub(r.CreatedAt), LastWords: lastWords(&r.Job, 1),
			IsPipeline: r.IsPipeline(),
		}
		if attempt := r.Current(); attempt != nil {
			next.Pack = attempt.Pack
		}
		if r.Source.Object != nil {
			next.Folder, next.File = path.Split(r.Source.Object.Name)
		}
		rows = append(rows, next)
	}
	return rows
}

// IDHidesName reports whether the id spells the job's name in another way.
func (r row) IDHidesName() bool { return r.Name != "" && !strings.HasPrefix(r.ID, r.Name+"-") }
