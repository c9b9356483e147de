package remote

import (
	"context"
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

// Excerpt returns all of a short log, and the end of a long one. The attempt must exist.
func (c *Client) Excerpt(ctx context.Context, record *job.Record, attempt int) (Excerpt, error) {
	var lines []job.LogLine
	reading, stop := context.WithCancel(ctx)
	defer stop()
	err := c.attemptLog(reading, record, attempt, time.Time{}, func(line job.LogLine) {
		lines = append(lines, line)
		if len(lines) > mostInExcerpt {
			stop()
		}
	})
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
