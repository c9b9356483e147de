package sim

import (
	"context"
	"slices"
	"strings"

	"github.com/chutejobs/chute/internal/job"
)

func (s *store) GetAll(_ context.Context, ids []string) (map[string]job.Record, error) {
	records, err := s.query("get "+strings.Join(ids, " "), func(r *job.Record) bool { return slices.Contains(ids, r.ID) })
	byID := map[string]job.Record{}
	for _, record := range records {
		byID[record.ID] = record
	}
	return byID, err
}

func (s *store) Dependents(_ context.Context, id string) ([]job.Record, error) {
	return s.query("dependents of "+id, func(r *job.Record) bool { return slices.Contains(r.Awaits, id) })
}

func (w *world) checkOrderKept(r *job.Record) {
	if len(r.Attempts) == 0 {
		return
	}
	for _, id := range r.Spec.After {
		if state := w.store.peek(id).State; state != job.Succeeded {
			w.violate(orderIsKept, "%s began while %s is %q", r.ID, id, state)
		}
	}
}
