package store

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/job"
)

const (
	// fewJobs cost less to read than to count by state and period.
	fewJobs = 100
	// MostSummarized bounds the records that a summary reads where no index can count them.
	MostSummarized = 10_000
)

// Tally is the jobs of one state that arrived together: in one period of a summary, or at one instant.
type Tally struct {
	From  time.Time
	State api.State
	Jobs  int
	// Cost is that of the attempts that have ended.
	Cost job.Microdollars
}

// Summary adds up the jobs that a filter selects. It counts the rows of the filter's list. As in `chute cost`,
// a pipeline's cost is that of those of its jobs that meet the conditions, whether the list shows them or not.
type Summary struct {
	Tallies []Tally
	// Reads is about what the summary has cost.
	Reads int
	// StoppedAt is the arrival of the last job read, if older ones were left out.
	StoppedAt time.Time
}

// Periods divides the time since the oldest job. It returns the start of each period, in order. The last has no end.
type Periods func(oldest time.Time) []time.Time

// Summarize returns the jobs that f selects, and their cost. It calls divide once, unless there are no jobs.
func (s *Store) Summarize(ctx context.Context, f Filter, divide Periods) (Summary, error) {
	f, since, err := s.WithJobsOfFoundPipelines(ctx, f)
	if err != nil {
		return Summary{}, fmt.Errorf("add up jobs: %w", err)
	}
	parts := []*summaryPart{{filter: f}}
	if f.hidesSteps() || f.Rule != "" {
		parts = append(parts, &summaryPart{filter: f.hiddenSteps()})
	}
	var arrivals []time.Time
	for _, part := range parts {
		if err := s.survey(ctx, part); err != nil {
			return Summary{}, fmt.Errorf("add up jobs: %w", err)
		}
		arrivals = append(arrivals, part.arrivals()...)
	}
	if len(arrivals) == 0 {
		return Summary{}, nil
	}
	starts := divide(slices.MinFunc(arrivals, time.Time.Compare))
	summary := Summary{StoppedAt: since, Reads: len(f.foundPipelines)}
	for _, part := range parts {
		if err := part.tallyPeriods(ctx, starts); err != nil {
			return Summary{}, fmt.Errorf("add up jobs: %w", err)
		}
		for _, tally := range part.Tallies {
			if part.filter.onlySteps {
				tally.Jobs = 0
			}
			summary.Tallies = append(summary.Tallies, tally)
		}
		summary.Reads += part.Reads
		if part.StoppedAt.After(summary.StoppedAt) {
			summary.StoppedAt = part.StoppedAt
		}
	}
	return summary, nil
}

// hiddenSteps selects the jobs of pipelines that meet the conditions of a filter that hides them.
// A rule always does, since only their pipeline names it.
func (f Filter) hiddenSteps() Filter {
	f.onlySteps = true
	if f.Rule != "" {
		f.tag, f.Rule = pipelineRuleTag+f.Rule, ""
	}
	return f
}

// ownCost leaves a pipeline's cost to its jobs, so that a sum has it once.
func ownCost(r *job.Record) job.Microdollars {
	if r.IsPipeline() {
		return 0
	}
	return job.ToMicrodollars(r.EstimatedCost)
}

// summaryPart is the jobs of one filter. Either they have been read into Tallies, or an index is still to count them.
type summaryPart struct {
	Summary
	filter  Filter
	indexed []stateRange
}

func (p *summaryPart) arrivals() (times []time.Time) {
	for _, tally := range p.Tallies {
		times = append(times, tally.From)
	}
	for _, each := range p.indexed {
		times = append(times, each.oldest)
	}
	return times
}

// survey finds a part's jobs in the index of totals, or else reads them.
func (s *Store) survey(ctx context.Context, part *summaryPart) error {
	p, err := s.plan(ctx, part.filter)
	if err != nil {
		return err
	}
	part.Reads = p.byID.reads + len(p.queries)
	candidates, err := countUpTo(ctx, p.queries, fewJobs+1)
	if err != nil {
		return err
	}
	if candidates > fewJobs && len(p.byID.found) == 0 {
		if isIndexed, err := s.surveyIndex(ctx, part); isIndexed || err != nil {
			return err
		}
	}
	return part.read(ctx, p)
}

func (p *summaryPart) read(ctx context.Context, from plan) error {
	const pageSize = 500
	read, last := 0, time.Time{}
	listed := p.filter
	listed.foundPipelines = nil
	for next, err := range from.candidates(ctx, Cursor{}, pageSize) {
		if err != nil {
			return err
		}
		if read == MostSummarized {
			p.StoppedAt = last
			break
		}
		read, last = read+1, next.cursor.CreatedAt
		if r := &next.record; next.unreadable == nil && p.filter.selects(r) {
			tally := Tally{From: last, State: r.State, Cost: ownCost(r)}
			if listed.selects(r) {
				tally.Jobs = 1
			}
			p.Tallies = append(p.Tallies, tally)
		}
	}
	p.Reads += read
	return nil
}
