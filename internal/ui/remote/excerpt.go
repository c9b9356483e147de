package remote

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/chutejobs/chute/internal/job"
)

// mostInExcerpt fits in one page of Cloud Logging, whose quota counts pages.
const mostInExcerpt = 900

// Excerpt is as much of an attempt's output as is quick to fetch.
type Excerpt struct {
	Lines []job.LogLine
	// Partial is set if the lines are only the end. They then have no times.
	Partial bool
}

// firstLines stops at one line more than an excerpt can hold.
func (c *Client) firstLines(ctx context.Context, record *job.Record, attempt int) (lines []job.LogLine, _ error) {
	reading, stop := context.WithCancel(ctx)
	defer stop()
	err := c.attemptLog(reading, record, attempt, time.Time{}, func(line job.LogLine) {
		lines = append(lines, line)
		if len(lines) > mostInExcerpt {
			stop()
		}
	})
	return lines, err
}

// TaskExcerpt is Excerpt for one of an array's tasks. It returns ErrNoTask if the attempt did not run that.
func (c *Client) TaskExcerpt(ctx context.Context, record *job.Record, attempt, index int) (Excerpt, error) {
	run := record.Run(attempt)
	position, ran := slices.BinarySearch(run.Indexes.List(), index)
	switch {
	case run.Indexes == "":
		return Excerpt{}, fmt.Errorf(
			"the tasks of attempt %d were too scattered to record, so their lines cannot be told apart",
			attempt,
		)
	case !ran:
		return Excerpt{}, fmt.Errorf("attempt %d %w", attempt, ErrNoTask)
	}
	lines, err := c.firstLines(ctx, record, attempt)
	var excerpt Excerpt
	switch {
	case len(lines) > mostInExcerpt:
		var tail string
		run.TailOf = &position
		tail, err = c.backends.LogTail(ctx, run)
		lines = job.SplitLog(tail)
		excerpt.Partial = true
	case len(lines) == 0 && record.LogTail != "" && attempt == lastFailure(record):
		lines, excerpt.Partial, err = job.SplitLog(record.LogTail), true, nil
	}
	for _, line := range lines {
		if own, isOfTask := (LogLine{LogLine: line, Partial: excerpt.Partial}).OfTask(index); isOfTask {
			excerpt.Lines = append(excerpt.Lines, own.LogLine)
		}
	}
	return excerpt, err
}

// Excerpt returns all of a short log, and the end of a long one. The attempt must exist.
func (c *Client) Excerpt(ctx context.Context, record *job.Record, attempt int) (Excerpt, error) {
	lines, err := c.firstLines(ctx, record, attempt)
	switch {
	case len(lines) > mostInExcerpt && record.IsMember():
		return Excerpt{job.SplitLog(job.JoinLog(lines[len(lines)-job.LogTailLines:])), true}, err
	case len(lines) > mostInExcerpt:
		tail, err := c.backends.LogTail(ctx, record.Run(attempt))
		return Excerpt{job.SplitLog(tail), true}, err
	case len(lines) == 0 && record.LogTail != "" && attempt == lastFailure(record):
		return Excerpt{job.SplitLog(record.LogTail), true}, nil
	}
	slices.SortStableFunc(lines, func(a, b job.LogLine) int { return a.Time.Compare(b.Time) })
	return Excerpt{Lines: lines}, err
}
