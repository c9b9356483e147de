// Package intake turns messages and uploads into recorded jobs.
//
// A method returns nil only once its request is recorded, as a job or as a
// rejection, or is known to be a duplicate. Bad input is never an error: an
// error means that the event should be delivered again.
package intake

import (
	"context"
	"log/slog"
	"time"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/control/retries"
	"github.com/chutejobs/chute/internal/job"
	"github.com/chutejobs/chute/internal/spec/config"
)

// Jobs starts and ends jobs. Each method is safe to repeat.
type Jobs interface {
	// Start returns job.ErrConflict unless the record's version is the stored one.
	Start(ctx context.Context, record job.Record) error
	Cancel(ctx context.Context, id string) error
	Abandon(ctx context.Context, id string) error
}

// readBatch is how many records one call reads.
const readBatch = 300

// Records keeps jobs and receipts.
type Records interface {
	retries.Reader
	// Get returns job.ErrNotFound for an unknown id.
	Get(ctx context.Context, id string) (job.Record, error)
	// Save returns job.ErrConflict unless the record's version is the stored one.
	Save(ctx context.Context, record *job.Record) error
	// Receipt reports whether the key has a receipt.
	Receipt(ctx context.Context, key string) (job.Receipt, bool, error)
	// AddReceipt returns job.ErrConflict if the key has one.
	AddReceipt(ctx context.Context, key string, receipt job.Receipt) error
}

// EventPublisher publishes completion events.
type EventPublisher interface {
	PublishEvent(ctx context.Context, event job.Event) error
}

// Objects reads Cloud Storage.
type Objects interface {
	Finder
	// Read returns job.ErrNoObject if that generation is gone.
	Read(ctx context.Context, at api.Location, generation, limit int64) ([]byte, error)
}

// Intake records the requests that arrive as messages, job files and uploads. Every field is required.
type Intake struct {
	Config     *config.Config
	Inbox      string
	WorkBucket string
	Jobs       Jobs
	Records    Records
	Events     EventPublisher
	Objects    Objects
	Work       Creator
	Now        func() time.Time
	Log        *slog.Logger
}

// maxConflicts bounds the rereads of one record. After that the event is delivered again.
const maxConflicts = 10
