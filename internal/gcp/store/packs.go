package store

import (
	"context"
	"fmt"

	"cloud.google.com/go/firestore"

	"github.com/chutejobs/chute/internal/job"
)

// These tags are each followed by a pack's id.
const (
	// packTag names the pack of a job's latest attempt.
	packTag = "pack:"
	// inPackTag does so only while that pack still has the job.
	inPackTag = "inpack:"
)

func packTags(r *job.Record) (all []string) {
	if attempt := r.Current(); attempt != nil && attempt.Pack != "" {
		all = append(all, packTag+attempt.Pack)
	}
	if pack := r.InPack(); pack != "" {
		all = append(all, inPackTag+pack)
	}
	return all
}

// PackKeys returns the key of each set of jobs that wait for a pack.
func (s *Store) PackKeys(ctx context.Context) (keys []string, err error) {
	err = s.skipScan(ctx, "packKey", "", func(key string) (string, error) {
		keys = append(keys, key)
		return key, nil
	})
	return keys, err
}

// AwaitingPack returns the first jobs that wait under a key, by their deadlines.
func (s *Store) AwaitingPack(ctx context.Context, key string, limit int) ([]job.Record, error) {
	query := s.allShards().Where("packKey", "==", key).OrderBy("packBy", firestore.Asc)
	records, err := s.first(ctx, query, limit, func(r *job.Record) bool { return r.IsMember() && r.AwaitsPack() })
	if err != nil {
		return nil, fmt.Errorf("find the jobs that wait for a pack: %w", err)
	}
	return records, nil
}

// CountAwaitingPack counts the jobs that wait under a key, up to limit.
func (s *Store) CountAwaitingPack(ctx context.Context, key string, limit int) (int, error) {
	n, err := count(ctx, s.jobs.Where("packKey", "==", key).Limit(limit))
	return int(n), err
}

// InPack returns up to limit of the jobs that a pack still has.
func (s *Store) InPack(ctx context.Context, pack string, limit int) ([]job.Record, error) {
	query := withAnyTag(s.allShards(), []string{inPackTag + pack})
	records, err := s.first(ctx, query, limit, func(r *job.Record) bool { return r.IsMember() && r.InPack() == pack })
	if err != nil {
		return nil, fmt.Errorf("find the jobs in %s: %w", pack, err)
	}
	return records, nil
}
