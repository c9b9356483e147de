package intake

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/backend/container"
	"github.com/chutejobs/chute/internal/job"
	"github.com/chutejobs/chute/internal/spec/request"
)

// Creator writes to the work bucket.
type Creator interface {
	// Create takes an object that exists for written.
	Create(ctx context.Context, at api.Location, content []byte) error
}

// recordOf returns a submission's first record. The rows of a table are checked as a request's own
// tasks are. They then go to the work bucket in the agent's form, since no record could hold them.
func (in *Intake) recordOf(ctx context.Context, s Submission, nonce string) (job.Record, error) {
	if s.Fault == nil && s.Request.IsPipeline() {
		return in.pipelineRecord(ctx, s, nonce)
	}
	record := s.Record(in.Config, nonce, in.Now())
	if record.Spec == nil || record.Spec.Array == nil || record.Spec.Array.Table == nil {
		return record, nil
	}
	at := record.Spec.Array.Table.URI
	content, err := in.Objects.Read(ctx, at, 0, request.MaxTableSize+1)
	switch {
	case errors.Is(err, job.ErrNoObject):
		s.Fault = fmt.Errorf("array.table: %s does not exist, or has expired; submit the task file again", at)
	case err != nil:
		return job.Record{}, err
	default:
		s.Request, s.Fault = s.Request.WithRows(content)
		s.Request.Queue = record.Queue // A fault leaves it out.
	}
	record = s.Record(in.Config, nonce, in.Now())
	if record.Spec == nil {
		return record, nil
	}
	array := record.Spec.Array
	table, content := container.Table(record.Spec, in.Now().Format(time.DateOnly))
	array.Tasks, array.Table = nil, &table
	return record, in.Work.Create(ctx, table.URI, content)
}
