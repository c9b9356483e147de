package store

import (
	"context"
	"fmt"
	"strings"
	"time"

	"cloud.google.com/go/firestore"

	"github.com/chutejobs/chute/internal/job"
)

// Holds returns all holds, in one read.
func (s *Store) Holds(ctx context.Context) (job.Holds, error) {
	var holds job.Holds
	version, err := read(ctx, s.settings.Doc("pauses"), &holds)
	holds.Version = version
	return holds, err
}

// SaveHolds returns job.ErrConflict unless their version is the stored one.
func (s *Store) SaveHolds(ctx context.Context, holds job.Holds) error {
	writes := s.newBatch()
	put(writes, s.settings.Doc("pauses"), holds.Version, holds, []firestore.Update{
		{Path: "feeds", Value: holds.Triggers},
		{Path: "pauses", Value: holds.Pauses},
		{Path: "overBudget", Value: holds.OverBudget},
	})
	if err := commit(ctx, writes); err != nil {
		return fmt.Errorf("write the holds: %w", err)
	}
	return nil
}

// CountSince counts the jobs of a trigger, or all jobs for "", that were created after a time.
func (s *Store) CountSince(ctx context.Context, trigger string, since time.Time) (int64, error) {
	query := s.allShards()
	if trigger != "" {
		query = query.Where("tags", "array-contains", triggerTag+trigger)
	}
	return count(ctx, query.Where("createdAt", ">", since).OrderBy("createdAt", firestore.Desc))
}

// pauseKey is a held job's trigger, or else the key of its hold, its queue and its rank.
func pauseKey(r *job.Record) string {
	if r.HeldBy == "" {
		return job.TriggerOf(r.Source)
	}
	return heldPrefix(r.HeldBy, r.Queue) + r.Rank()
}

func heldPrefix(key, queue string) string { return key + "/" + queue + "/" }

// Holding returns the triggers, and the keys of other holds, that some job waits for.
func (s *Store) Holding(ctx context.Context) (triggers, keys []string, err error) {
	err = s.skipScan(ctx, "pauseKey", "", func(found string) (string, error) {
		if !strings.HasPrefix(found, job.HoldKeyPrefix) {
			triggers = append(triggers, found)
			return found, nil
		}
		key, _, _ := strings.Cut(found, "/")
		keys = append(keys, key)
		return past(key + "/"), nil
	})
	return triggers, keys, err
}

// HeldBy returns the first jobs that wait for the hold with a key, by their queue and rank.
func (s *Store) HeldBy(ctx context.Context, key string, limit int) ([]string, error) {
	ids, err := findIDs(ctx, s.between("pauseKey", key+"/", past(key+"/")).Limit(limit))
	if err != nil {
		return nil, fmt.Errorf("find the jobs of %s: %w", key, err)
	}
	return ids, nil
}

// CountHeld counts the jobs of a queue that wait for the holds with these keys.
func (s *Store) CountHeld(ctx context.Context, queue string, keys []string) (total int64, _ error) {
	for _, key := range keys {
		prefix := heldPrefix(key, queue)
		n, err := count(ctx, s.between("pauseKey", prefix, past(prefix)))
		if err != nil {
			return 0, err
		}
		total += n
	}
	return total, nil
}

// CountHeldBy counts the jobs of all queues that wait for the hold with a key.
func (s *Store) CountHeldBy(ctx context.Context, key string) (int64, error) {
	return count(ctx, s.between("pauseKey", key+"/", past(key+"/")))
}

// CountPaused counts the paused jobs of a trigger.
func (s *Store) CountPaused(ctx context.Context, trigger string) (int64, error) {
	return count(ctx, s.jobs.Where("pauseKey", "==", trigger))
}

// Waiting returns up to limit jobs that are in some line, and as many that wait for a pack.
func (s *Store) Waiting(ctx context.Context, limit int) (all []string, _ error) {
	for _, index := range []string{"waitKey", "packKey"} {
		ids, err := findIDs(ctx, s.between(index, "", past("")).Limit(limit))
		if err != nil {
			return nil, fmt.Errorf("find jobs by %s: %w", index, err)
		}
		all = append(all, ids...)
	}
	return all, nil
}

// Paused returns up to limit paused jobs of a trigger.
func (s *Store) Paused(ctx context.Context, trigger string, limit int) ([]string, error) {
	ids, err := findIDs(ctx, s.jobs.Where("pauseKey", "==", trigger).Limit(limit))
	if err != nil {
		return nil, fmt.Errorf("find the paused jobs of %s: %w", trigger, err)
	}
	return ids, nil
}
