package remote

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/chutejobs/chute/internal/job"
)

// LogLine is a line of a job's output, with the attempt that wrote it.
type LogLine struct {
	Attempt int `json:"attempt"`
	job.LogLine
	// Partial is set if the line is from the end of the log that the job's record keeps, and the rest cannot be read.
	Partial bool `json:"partial,omitempty"`
}

// Logs hands each line of each attempt to emit. With follow it goes on until the job has ended.
func (c *Client) Logs(ctx context.Context, id string, follow bool, emit func(LogLine)) error {
	cursor := logCursor{attempt: 1}
	err := Poll(ctx, func() (bool, error) {
		// The record is read first, so an attempt that it shows as over has written all its lines.
		record, err := c.Get(ctx, id)
		if err == nil {
			err = c.readAttempts(ctx, &record, &cursor, emit)
		}
		return !follow || record.State.Terminal(), err
	})
	return errors.Join(cursor.passedErr, err)
}

// readAttempts reads on from the cursor, which stays on the latest attempt.
func (c *Client) readAttempts(ctx context.Context, record *job.Record, cursor *logCursor, emit func(LogLine)) error {
	for cursor.attempt <= len(record.Attempts) {
		err := c.readAttempt(ctx, record, cursor, emit)
		if cursor.attempt == len(record.Attempts) {
			return err
		}
		*cursor = logCursor{attempt: cursor.attempt + 1, passedErr: errors.Join(cursor.passedErr, err)}
	}
	return nil
}

// logCursor is how far an attempt's output has been read. Tasks run on several
// machines, so each has its own position.
type logCursor struct {
	attempt   int
	positions map[string]logPosition
	// passedErr is that of earlier attempts, which must not hide the output of a later one on another target.
	passedErr error
}

// logPosition is the latest time of a line that was read, and how many lines had that time.
type logPosition struct {
	time  time.Time
	lines int
}

// after returns the position once a line with this time has been shown.
func (p logPosition) after(t time.Time) logPosition {
	switch t.Compare(p.time) {
	case 1:
		return logPosition{t, 1}
	case 0:
		p.lines++
	}
	return p
}

// logOverlap is how late a line may arrive and still be shown.
const logOverlap = 30 * time.Second

func (c *Client) readAttempt(ctx context.Context, record *job.Record, cursor *logCursor, emit func(LogLine)) error {
	var since time.Time
	for _, position := range cursor.positions {
		if from := position.time.Add(-logOverlap); from.After(since) {
			since = from
		}
	}
	if cursor.positions == nil {
		cursor.positions = map[string]logPosition{}
	}
	// Lines are compared with the last read alone, since a container's two streams can be stamped slightly out of order.
	shown, atShownTime := maps.Clone(cursor.positions), map[string]int{}
	err := c.attemptLog(ctx, record, cursor.attempt, since, func(line job.LogLine) {
		switch last := shown[line.Task]; line.Time.Compare(last.time) {
		case -1:
			return
		case 0:
			if atShownTime[line.Task]++; atShownTime[line.Task] <= last.lines {
				return
			}
		}
		cursor.positions[line.Task] = cursor.positions[line.Task].after(line.Time)
		emit(LogLine{Attempt: cursor.attempt, LogLine: line})
	})
	if len(cursor.positions) == 0 && record.LogTail != "" && cursor.attempt == lastFailure(record) {
		// The backend has forgotten the output, or cannot be asked.
		for _, line := range job.SplitLog(record.LogTail) {
			emit(LogLine{Attempt: cursor.attempt, LogLine: line, Partial: true})
		}
		cursor.positions[""] = logPosition{}
		return nil
	}
	return err
}

func lastFailure(record *job.Record) int {
	for _, attempt := range slices.Backward(record.Attempts) {
		if attempt.IsFailure() {
			return attempt.Number
		}
	}
	return 0
}
