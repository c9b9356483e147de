// Package packs lets short jobs share machines. It gathers waiting jobs into packs, and gives each job
// its own end from its agent's reports.
//
// A pack is a record that package reconcile admits, launches and follows as it does any job. Its members have no
// timer and no backend object, and every write of theirs is part of a batch. Any number of workers may run at once.
package packs

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/job"
)

// Store keeps records and leases.
type Store interface {
	// GetAll returns those of the records that exist, by id.
	GetAll(ctx context.Context, ids []string) (map[string]job.Record, error)
	// SaveAll stores all of the records and updates their versions, or returns job.ErrConflict if any has changed.
	SaveAll(ctx context.Context, records []job.Record) error
	// PackKeys returns the key of each set of jobs that wait for a pack.
	PackKeys(ctx context.Context) ([]string, error)
	// AwaitingPack returns the first jobs that wait under a key, by their deadlines. CountAwaitingPack counts them.
	AwaitingPack(ctx context.Context, key string, limit int) ([]job.Record, error)
	CountAwaitingPack(ctx context.Context, key string, limit int) (int, error)
	// InPack returns up to limit of the jobs that a pack still has.
	InPack(ctx context.Context, pack string, limit int) ([]job.Record, error)
	// DependentsOf returns the jobs for which the end of any of these is news.
	DependentsOf(ctx context.Context, ended []job.Record) ([]string, error)
	Lease(ctx context.Context, key string) (job.Lease, error)
	// SaveLease returns job.ErrConflict unless the lease's version is the stored one.
	SaveLease(ctx context.Context, key string, lease *job.Lease) error
}

// Objects is the work bucket.
type Objects interface {
	// Create writes an object, unless there is one of that name.
	Create(ctx context.Context, at api.Location, content []byte) error
	// Read returns job.ErrNoObject if there is none. Generation 0 is the present one.
	Read(ctx context.Context, at api.Location, generation, limit int64) ([]byte, error)
	// Names lists the objects in a folder.
	Names(ctx context.Context, folder api.Location) ([]string, error)
}

// Topics publishes. Each method is safe to repeat.
type Topics interface {
	PublishEvents(ctx context.Context, events []job.Event) error
	// Enqueue has other workers reconcile the jobs.
	Enqueue(ctx context.Context, ids []string) error
	// WakePacker asks for a call of Packs.KeepDeadlines.
	WakePacker(ctx context.Context) error
}

// Holds knows which jobs may not begin an attempt.
type Holds interface {
	Of(ctx context.Context, record *job.Record) (job.Hold, error)
}

// Packs holds what packing needs. Every exported field is required.
type Packs struct {
	Store     Store
	Objects   Objects
	Topics    Topics
	Holds     Holds
	Retention time.Duration
	Now       func() time.Time
	// Sleep returns false if ctx ends first.
	Sleep func(ctx context.Context, pause time.Duration) bool
	Log   *slog.Logger

	mu sync.Mutex
	// wokenAt is when this process last woke a packer.
	wokenAt time.Time
}
