package reconcile

import (
	"context"
	"testing"
	"time"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/job"
)

// abortingStore is empty and stays so, as Firestore does when it aborts a write under contention.
type abortingStore struct{ Store }

func (abortingStore) Get(context.Context, string) (job.Record, error) {
	return job.Record{}, job.ErrNotFound
}

func (abortingStore) Save(context.Context, *job.Record) error { return job.ErrConflict }

func TestAnUnknownJob(t *testing.T) {
	r, id := Reconciler{Store: abortingStore{}, Now: time.Now}, api.JobID("align", "k")
	t.Run("a cancel that could not be kept is not acknowledged", func(t *testing.T) {
		if err := r.Cancel(t.Context(), id); err == nil {
			t.Error("got no error, so the cancel would not be delivered again")
		}
	})
	t.Run("a hint is ignored", func(t *testing.T) {
		if err := r.Reconcile(t.Context(), job.Hint{JobID: id}); err != nil {
			t.Error(err)
		}
	})
}
