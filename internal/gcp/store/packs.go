package store

import (
	"context"
	"fmt"
	"slices"

	"cloud.google.com/go/firestore"
	"golang.org/x/sync/errgroup"

	"github.com/chutejobs/chute/api"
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

// first returns a query's first records. It reads on past those that cannot be decoded, or that belie their index.
func (s *Store) first(ctx context.Context, query firestore.Query, limit int, fits func(*job.Record) bool) ([]job.Record, error) {
	var records []job.Record
	for len(records) < limit {
		wanted := limit - len(records)
		snapshots, err := run(ctx, query.Limit(wanted))
		if err != nil {
			return nil, err
		}
		for _, snapshot := range snapshots {
			if record, ok := s.readOrSkip(ctx, snapshot); ok && fits(&record) {
				records = append(records, record)
			}
		}
		if len(snapshots) < wanted {
			break
		}
		query = query.StartAfter(snapshots[len(snapshots)-1])
	}
	return records, nil
}

// DependentsOf returns the jobs for which the end of any of these is news, as Dependents does for one.
// A query asks about three jobs, and costs one read if it finds nothing.
func (s *Store) DependentsOf(ctx context.Context, ended []job.Record) ([]string, error) {
	var tags []string
	for i := range ended {
		tags = append(tags, awaitsTag+ended[i].ID)
		if ended[i].State != api.Succeeded {
			tags = append(tags, afterTag+ended[i].ID)
		}
	}
	queries := s.byTags(tags)
	found := make([][]string, len(queries))
	calls, ctx := errgroup.WithContext(ctx)
	calls.SetLimit(shards)
	for i, query := range queries {
		calls.Go(func() (err error) {
			found[i], err = findIDs(ctx, query)
			return err
		})
	}
	if err := calls.Wait(); err != nil {
		return nil, fmt.Errorf("find the jobs that wait for a pack's: %w", err)
	}
	ids := slices.Concat(found...)
	slices.Sort(ids)
	return slices.Compact(ids), nil
}

// byTags returns queries that between them find the jobs with any of the tags. Each shard counts as an alternative.
func (s *Store) byTags(tags []string) (queries []firestore.Query) {
	for some := range slices.Chunk(tags, maxAlternatives/shards) {
		queries = append(queries, withAnyTag(s.allShards(), some))
	}
	return queries
}
