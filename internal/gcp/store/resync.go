package store

import (
	"context"
	"iter"
	"strconv"
	"time"

	"github.com/chutejobs/chute/internal/job"
)

func slotTag(slot job.Slot) string { return "slot:" + strconv.Itoa(int(slot)) }

// InSlot yields the jobs of a slot that have a ListKey, and were created before the given time.
func (s *Store) InSlot(ctx context.Context, slot job.Slot, before time.Time) iter.Seq2[job.Record, error] {
	const pageSize = 500
	return s.List(ctx, Filter{tag: slotTag(slot), Until: before}, pageSize)
}
