package sim

import (
	"context"
	"encoding/json"
	"slices"
	"time"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/job"
)

// store passes records through JSON and writes on condition, as internal/gcp/store does.
type store struct {
	w        *world
	records  map[string]*job.Record
	fences   map[string]time.Time
	holds    job.Holds
	ids      []string // in order of creation, since a map's order is not the seed's
	packKeys map[string]string
	lease    job.Lease
	writes   time.Duration
}

// roundTrip loses whatever JSON would. Decoding is most of a run's cost, so it runs once
// a write rather than once a read, and leaves out a spec or an event that is the stored one.
func roundTrip(record job.Record, stored *job.Record) *job.Record {
	var decoded job.Record
	if record.Spec == stored.Spec {
		decoded.Spec, record.Spec = stored.Spec, nil
	}
	if record.Event == stored.Event {
		decoded.Event, record.Event = stored.Event, nil
	}
	if err := json.Unmarshal([]byte(job.Encode(record)), &decoded); err != nil {
		panic(err)
	}
	return &decoded
}

func (s *store) Get(_ context.Context, id string) (job.Record, error) {
	var found *job.Record
	err := s.w.call(storeService, "get "+id, func() error {
		found = s.records[id]
		if found == nil {
			return job.ErrNotFound
		}
		return nil
	})
	if err != nil {
		return job.Record{}, err
	}
	return detach(found), nil
}

func detach(found *job.Record) job.Record {
	record := *found
	record.Attempts, record.History = slices.Clone(found.Attempts), slices.Clone(found.History)
	record.Warnings = slices.Clone(found.Warnings)
	return record
}

func (s *store) Save(_ context.Context, record *job.Record) error {
	version := record.Version
	what := "save " + record.ID + " " + string(record.State) + "/" + string(record.Reason)
	err := s.w.call(storeService, what, func() error {
		falseConflict := s.w.strikes(s.w.faults.falseConflict)
		if !s.admits(record) || falseConflict && s.w.chance(0.5) {
			return job.ErrConflict
		}
		version = s.write(*record)
		if falseConflict {
			return job.ErrConflict
		}
		return nil
	})
	if err != nil && !s.w.sabotage.hideFailedWrites {
		return err
	}
	record.Version = version
	return nil
}

func (s *store) admits(record *job.Record) bool {
	stored := s.records[record.ID]
	switch {
	case stored == nil:
		return record.Version.IsZero()
	case s.w.sabotage.dropPrecondition:
		return !record.Version.IsZero()
	default:
		return record.Version.Equal(stored.Version)
	}
}

func (s *store) write(record job.Record) time.Time {
	if s.w.sabotage.dropOutbox {
		record.Outbox.Event = false
	}
	if s.w.sabotage.dropDeadline || s.w.sabotage.dropArrayDeadline && record.Tasks != nil && record.State == api.Running {
		record.Deadline = time.Time{}
	}
	s.writes++
	before := s.peek(record.ID)
	after := roundTrip(record, before)
	after.Version = epoch.Add(s.writes)
	if before.Version.IsZero() {
		s.ids = append(s.ids, record.ID)
	}
	s.records[record.ID] = after
	if after.AwaitsPack() {
		s.packKeys[after.ID] = after.PackKey()
	}
	s.w.checkWrite(before, after)
	s.w.watchPipeline(before, after)
	return after.Version
}

func (s *store) Due(_ context.Context, by time.Time) ([]string, error) {
	var ids []string
	if err := s.w.call(storeService, "due", func() error { ids = s.due(by); return nil }); err != nil {
		return nil, err
	}
	return ids, nil
}

func (s *store) due(by time.Time) []string {
	return slices.DeleteFunc(slices.Clone(s.ids), func(id string) bool {
		at := s.records[id].DueAt
		return at.IsZero() || at.After(by)
	})
}

// peek reads a record from outside, without a call. An unknown id gives an empty one.
func (s *store) peek(id string) *job.Record {
	if stored := s.records[id]; stored != nil {
		return stored
	}
	return &job.Record{}
}

// find returns the records of jobs and rejections that match.
func (s *store) find(match func(*job.Record) bool) []*job.Record {
	var found []*job.Record
	for _, id := range s.ids {
		if record := s.peek(id); !record.IsPlaceholder() && match(record) {
			found = append(found, record)
		}
	}
	return found
}
