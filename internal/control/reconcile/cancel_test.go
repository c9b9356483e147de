package reconcile

import (
	"context"
	"testing"
	"time"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/job"
)

type emptyStore struct{ Store }

func (emptyStore) Get(context.Context, string) (job.Record, error) {
	return job.Record{}, job.ErrNotFound
}

func TestAnUnknownJob(t *testing.T) {
	r, id := Reconciler{Store: emptyStore{}, Now: time.Now}, api.JobID("align", "k")
	t.Run("a cancel is not acknowledged", func(t *testing.T) {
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
