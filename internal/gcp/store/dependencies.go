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

// These tags are each followed by a job's id.
const (
	// awaitsTag names the dependency whose success wakes the job, and afterTag each of its others.
	awaitsTag = "awaits:"
	afterTag  = "after:"
	// A job has one of these with its own id, so that one query can ask about many jobs.
	liveTag  = "live:"
	endedTag = "ended:"
)

// maxAlternatives is the most values that Firestore lets one query match.
const maxAlternatives = 30

func dependencyTags(r *job.Record) []string {
	all := []string{liveTag + r.ID}
	if r.State.Terminal() {
		all = []string{endedTag + r.ID}
	}
	for i, id := range r.Awaits {
		if i == 0 {
			all = append(all, awaitsTag+id)
		} else {
			all = append(all, afterTag+id)
		}
	}
	return all
}

// Dependents returns the jobs that await one. With onlyFirst, it returns those that await it before any other.
func (s *Store) Dependents(ctx context.Context, id string, onlyFirst bool) ([]string, error) {
	tags := []string{awaitsTag + id}
	if !onlyFirst {
		tags = append(tags, afterTag+id)
	}
	ids, err := findIDs(ctx, withAnyTag(s.allShards(), tags))
	if err != nil {
		return nil, fmt.Errorf("find the jobs that wait for %s: %w", id, err)
	}
	return ids, nil
}

// Ended returns those of the jobs that have ended, by whether they succeeded. It costs one
// small read for each of them, and none for the others. It misses a record that lacks the tag.
func (s *Store) Ended(ctx context.Context, ids []string) (succeeded, unsuccessful []string, _ error) {
	for _, query := range s.byOwnTag(endedTag, ids) {
		snapshots, err := run(ctx, query.Select("tags"))
		if err != nil {
			return nil, nil, fmt.Errorf("find the dependencies that have ended: %w", err)
		}
		for _, snapshot := range snapshots {
			var doc document
			if snapshot.DataTo(&doc) == nil && slices.Contains(doc.Tags, "state:"+string(api.Succeeded)) {
				succeeded = append(succeeded, snapshot.Ref.ID)
			} else {
				unsuccessful = append(unsuccessful, snapshot.Ref.ID)
			}
		}
	}
	return succeeded, unsuccessful, nil
}

// CountLive counts those of the jobs that are recorded and have not ended. It misses a record that lacks the tag.
func (s *Store) CountLive(ctx context.Context, ids []string) (int, error) {
	total := 0
	for _, query := range s.byOwnTag(liveTag, ids) {
		n, err := count(ctx, query)
		if err != nil {
			return 0, err
		}
		total += int(n)
	}
	return total, nil
}

// byOwnTag returns queries that between them find those of the jobs that have the tag with their own id.
func (s *Store) byOwnTag(tag string, ids []string) []firestore.Query {
	var idsByShard [plainShards][]string
	for _, id := range ids {
		shard, _ := shardsOf(id)
		idsByShard[shard] = append(idsByShard[shard], id)
	}
	var queries []firestore.Query
	for _, ids := range idsByShard {
		// An id does not say which of its two shards a job is in, and each counts as an alternative.
		for some := range slices.Chunk(ids, maxAlternatives/2) {
			tags := make([]string, len(some))
			for i, id := range some {
				tags[i] = tag + id
			}
			plain, inPipeline := shardsOf(some[0])
			queries = append(queries, withAnyTag(s.jobs.Where("shard", "in", []int{plain, inPipeline}), tags))
		}
	}
	return queries
}

// withAnyTag asks for the order that the index of tags has.
func withAnyTag(query firestore.Query, tags []string) firestore.Query {
	return query.Where("tags", "array-contains-any", tags).OrderBy("createdAt", firestore.Desc)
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
