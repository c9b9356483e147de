package remote

import (
	"cmp"
	"context"
	"slices"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/gcp/store"
	"github.com/chutejobs/chute/internal/job"
)

// listCurrent returns the jobs that a filter selects, oldest first. It leaves out an ended job that a later
// one replaces: a rejected request that was sent again, and a rule's job for an object that was uploaded again.
// A pipeline that is selected stands for its jobs, and its resume replaces those that did not succeed.
func (c *Client) listCurrent(ctx context.Context, filter store.Filter) ([]job.Record, error) {
	records, err := c.List(ctx, filter, 0)
	if err != nil {
		return nil, err
	}
	records = WithoutCoveredJobs(records)
	if filter.Pipeline == "" {
		if records, err = c.withoutResumedJobs(ctx, records); err != nil {
			return nil, err
		}
	}
	var wanted []string
	for _, record := range records {
		if isFurtherRejection(&record) {
			wanted = append(wanted, record.ConflictsWith)
		}
	}
	holders, err := c.GetAll(ctx, wanted)
	if err != nil {
		return nil, err
	}
	var current []job.Record
	seen := map[subject]bool{}
	for _, record := range records {
		corrected := isFurtherRejection(&record) && holders[record.ConflictsWith].Spec != nil
		if !corrected && (!seen[subjectOf(&record)] || !record.State.Terminal()) {
			current = append(current, record)
		}
		seen[subjectOf(&record)] = true
	}
	slices.Reverse(current)
	return current, nil
}

// withoutReplacedUploads leaves out a rule's job if the rule has a later one for the same object.
// A selection can lack that one, as a selection of failures does once a corrected upload has succeeded.
func (c *Client) withoutReplacedUploads(ctx context.Context, records []job.Record) ([]job.Record, error) {
	isReplaced := make([]bool, len(records))
	err := inParallel(ctx, len(records), func(ctx context.Context, i int) error {
		old := &records[i]
		of := subjectOf(old)
		if of.rule == "" {
			return nil
		}
		since, err := c.List(ctx, store.Filter{Search: of.object.String(), Since: old.CreatedAt}, 0)
		isReplaced[i] = slices.ContainsFunc(since, func(r job.Record) bool {
			return subjectOf(&r) == of && r.CreatedAt.After(old.CreatedAt)
		})
		return err
	})
	var current []job.Record
	for i, record := range records {
		if !isReplaced[i] {
			current = append(current, record)
		}
	}
	return current, err
}

// isFurtherRejection reports whether a request was rejected under another id, since an earlier rejection had its own.
func isFurtherRejection(r *job.Record) bool {
	return r.ConflictsWith != "" && r.Reason != api.ReasonKeyConflict
}

// subject is what several jobs share when each replaces the one before: an id, or a rule and an object.
type subject struct {
	id, rule string
	object   api.Location
}

func subjectOf(r *job.Record) subject {
	switch {
	case r.State == api.Rejected && r.RetryOf != "", r.Reason == api.ReasonKeyConflict:
		return subject{id: r.ID}
	case r.Source.Rule != "":
		return subject{rule: r.Source.Rule, object: *r.Source.Object}
	default:
		return subject{id: cmp.Or(r.ConflictsWith, r.ID)}
	}
}
