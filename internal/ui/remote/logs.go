package remote

import (
	"context"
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
	return Poll(ctx, func() (bool, error) {
		// The record is read first, so an attempt that it shows as over has written all its lines.
		record, err := c.Get(ctx, id)
		for err == nil && cursor.attempt <= len(record.Attempts) {
			if err = c.readAttempt(ctx, &record, &cursor, emit); cursor.attempt == len(record.Attempts) {
				break
			}
			cursor = logCursor{attempt: cursor.attempt + 1}
		}
		return !follow || record.State.Terminal(), err
	})
}

// logCursor is how far an attempt's output has been read. Tasks run on several
// machines, so each has its own place.
type logCursor struct {
	attempt int
	places  map[string]logPosition
}

// logPosition is the time of the last line read, and how many lines had that time.
type logPosition struct {
	time  time.Time
	lines int
}

// logOverlap is how late a line may arrive and still be shown.
const logOverlap = 30 * time.Second

func (c *Client) readAttempt(ctx context.Context, record *job.Record, cursor *logCursor, emit func(LogLine)) error {
	var since time.Time
	for _, place := range cursor.places {
		if from := place.time.Add(-logOverlap); from.After(since) {
			since = from
		}
	}
	if cursor.places == nil {
		cursor.places = map[string]logPosition{}
	}
	again := map[string]int{}
	err := c.backends.Logs(ctx, record.Run(cursor.attempt), since, func(line job.LogLine) {
		switch place := cursor.places[line.Task]; line.Time.Compare(place.time) {
		case -1:
			return
		case 0:
			if again[line.Task]++; again[line.Task] <= place.lines {
				return
			}
		default:
			again[line.Task] = 1
		}
		cursor.places[line.Task] = logPosition{line.Time, again[line.Task]}
		emit(LogLine{Attempt: cursor.attempt, LogLine: line})
	})
	if len(cursor.places) == 0 && record.LogTail != "" && cursor.attempt == lastFailure(record) {
		// The backend has forgotten the output, or cannot be asked.
		for _, line := range job.SplitLog(record.LogTail) {
			emit(LogLine{Attempt: cursor.attempt, LogLine: line, Partial: true})
		}
		cursor.places[""] = logPosition{}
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
