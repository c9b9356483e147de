package sim

import (
	"context"
	"slices"
	"strings"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/job"
)

// GetAll returns early cancels too, which no query does.
func (s *store) GetAll(_ context.Context, ids []string) (map[string]job.Record, error) {
	byID := map[string]job.Record{}
	err := s.w.call(storeService, "get "+strings.Join(ids, " "), func() error {
		for _, id := range ids {
			found := s.records[id]
			if found == nil || s.w.sabotage.hideEarlierJobs && s.peek(found.Pipeline).State.Terminal() {
				continue
			}
			record := detach(found)
			if s.w.sabotage.feignSuccess && record.State == api.Failed {
				record.State = api.Succeeded
			}
			byID[id] = record
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return byID, nil
}

func (s *store) Dependents(_ context.Context, id string, onlyFirst bool) ([]string, error) {
	records, err := s.query("dependents of "+id, func(r *job.Record) bool {
		i := slices.Index(r.Awaits, id)
		return i == 0 || i > 0 && !onlyFirst
	})
	var ids []string
	for _, record := range records {
		ids = append(ids, record.ID)
	}
	return ids, err
}

func (s *store) Ended(_ context.Context, ids []string) (succeeded, unsuccessful []string, _ error) {
	records, err := s.query("ended", func(r *job.Record) bool { return slices.Contains(ids, r.ID) && r.State.Terminal() })
	for _, record := range records {
		if record.State == api.Succeeded {
			succeeded = append(succeeded, record.ID)
		} else {
			unsuccessful = append(unsuccessful, record.ID)
		}
	}
	return succeeded, unsuccessful, err
}

func (s *store) CountLive(_ context.Context, ids []string) (int, error) {
	records, err := s.query("live", func(r *job.Record) bool { return slices.Contains(ids, r.ID) && !r.State.Terminal() })
	return len(records), err
}

func (w *world) checkOrderKept(r *job.Record) {
	if len(r.Attempts) == 0 && r.Expanded == 0 {
		return
	}
	for _, id := range r.Spec.After {
		if state := w.store.peek(id).State; state != api.Succeeded {
			w.violate(orderIsKept, "%s began while %s is %q", r.ID, id, state)
		}
	}
}
