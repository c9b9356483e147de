package store

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/chutejobs/chute/internal/job"
	"github.com/chutejobs/chute/internal/job/quota"
)

const (
	// commonFrom is how many live jobs make a size common. A count takes two reads, and a key one.
	commonFrom = 3
	// maxCommon bounds a fence's size, and the calls that are made at once.
	maxCommon = 500
)

// holdKey is QUEUE/SIZE/STAGE, where SIZE is the claim as text. Equal claims lie
// together, so they can be counted in the index, and need no counter.
func holdKey(r *job.Record) string {
	claim := url.Values{}
	for name, amount := range r.Claim() {
		claim.Set(name, strconv.FormatInt(amount, 10))
	}
	return r.Queue + "/" + claim.Encode() + "/" + string(r.Stage())
}

func splitHoldKey(key string) (size string, _ job.Stage) {
	_, rest, _ := strings.Cut(key, "/")
	size, stage, _ := strings.Cut(rest, "/")
	return size, job.Stage(stage)
}

// claimOf takes a damaged size for one job with those amounts that can be read, so that it blocks no queue.
func claimOf(size string) job.Amounts {
	claim := job.Amounts{job.ResourceJobs: 1}
	values, _ := url.ParseQuery(size)
	for name := range values {
		if amount, err := strconv.ParseInt(values.Get(name), 10, 64); err == nil && amount > 0 {
			claim[name] = amount
		}
	}
	return claim
}

// Held sums the claims of a queue's live attempts.
func (s *Store) Held(ctx context.Context, name string) (job.Amounts, error) {
	fence, err := s.AdmissionFence(ctx, job.QueueFence(name))
	if err != nil {
		return nil, err
	}
	usage, err := s.Usage(ctx, name, fence.CommonSizes)
	return usage.Held, err
}

// Usage sums the claims of a queue's live attempts, in one round of calls: it counts the jobs of each
// size that was common, and reads the keys that lie between those sizes. So common changes only the
// cost. All stages of a size are covered by one call, so an attempt that moves on meanwhile counts once.
func (s *Store) Usage(ctx context.Context, name string, common []string) (quota.Usage, error) {
	prefixOf := func(size string) string { return name + "/" + size + "/" }
	common = slices.Compact(slices.SortedFunc(slices.Values(common), func(a, b string) int {
		return strings.Compare(prefixOf(a), prefixOf(b))
	}))
	counts, others := make([]int64, len(common)), make([][]string, len(common)+1)
	calls, ctx := errgroup.WithContext(ctx)
	readOthers := func(i int, after, before string) {
		calls.Go(func() (err error) {
			others[i], err = s.sizesBetween(ctx, after, before)
			return err
		})
	}
	after := name + "/"
	for i, size := range common {
		prefix := prefixOf(size)
		readOthers(i, after, prefix)
		calls.Go(func() (err error) {
			counts[i], err = count(ctx, s.between("holdKey", prefix, past(prefix)))
			return err
		})
		after = past(prefix)
	}
	readOthers(len(common), after, past(name+"/"))
	if err := calls.Wait(); err != nil {
		return quota.Usage{}, err
	}

	jobs := map[string]int64{}
	for i, size := range common {
		jobs[size] = counts[i]
	}
	for _, size := range slices.Concat(others...) {
		jobs[size]++
	}
	return usageOf(jobs), nil
}

// sizesBetween returns the size of each live attempt in a range of keys.
func (s *Store) sizesBetween(ctx context.Context, after, before string) ([]string, error) {
	snapshots, err := run(ctx, s.between("holdKey", after, before).Select("holdKey"))
	if err != nil {
		return nil, fmt.Errorf("find the jobs that hold capacity: %w", err)
	}
	sizes := make([]string, len(snapshots))
	for i, snapshot := range snapshots {
		sizes[i], _ = splitHoldKey(field[string](snapshot, "holdKey"))
	}
	return sizes, nil
}

// usageOf takes the number of live jobs of each size.
func usageOf(jobs map[string]int64) quota.Usage {
	usage := quota.Usage{Held: job.Amounts{}}
	mostFirst := func(a, b string) int { return cmp.Or(cmp.Compare(jobs[b], jobs[a]), strings.Compare(a, b)) }
	for _, size := range slices.SortedFunc(maps.Keys(jobs), mostFirst) {
		if jobs[size] > 0 {
			usage.Held.Add(claimOf(size), jobs[size])
		}
		if jobs[size] >= commonFrom && len(usage.CommonSizes) < maxCommon {
			usage.CommonSizes = append(usage.CommonSizes, size)
		}
	}
	return usage
}

// UsageByStage returns what a queue's attempts hold, by stage.
func (s *Store) UsageByStage(ctx context.Context, name string) (quota.UsageByStage, error) {
	usage := quota.UsageByStage{}
	err := s.skipScan(ctx, "holdKey", name+"/", func(key string) (string, error) {
		size, stage := splitHoldKey(key)
		n, err := count(ctx, s.jobs.Where("holdKey", "==", key))
		usage.Add(stage, claimOf(size), n)
		return key, err
	})
	return usage, err
}
