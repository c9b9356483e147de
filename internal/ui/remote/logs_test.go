package remote

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/backend"
	"github.com/chutejobs/chute/internal/backend/batch"
	"github.com/chutejobs/chute/internal/job"
	"github.com/chutejobs/chute/test/expect"
)

var errUnreachable = errors.New("unreachable")

// logBackend has the lines of a second attempt, and cannot read the first.
type logBackend struct {
	backend.Client
	lines []job.LogLine
}

func (b *logBackend) write(second int64, text string) {
	b.lines = append(b.lines, job.LogLine{Time: time.Unix(second, 0), Text: text})
}

func (b *logBackend) Logs(_ context.Context, run job.Run, _ time.Time, emit func(job.LogLine)) error {
	if run.Attempt.Number == 1 {
		return errUnreachable
	}
	for _, line := range b.lines {
		emit(line)
	}
	return nil
}

func TestEachLineIsShownOnceDespiteItsStampOrAnUnreadableAttempt(t *testing.T) {
	t.Parallel()
	logs, settings := new(logBackend), new(batch.Target)
	c := &Client{backends: backend.Set{settings.Kind(): logs}}
	record := job.Record{Spec: &job.Spec{Targets: []job.Target{{Name: "us", Settings: settings}}}}
	placement := api.Placement{Target: "us"}
	record.Attempts = []api.Attempt{{Number: 1, Placement: placement}, {Number: 2, Placement: placement}}
	cursor := logCursor{attempt: 1}
	read := func() (texts []string) {
		expect.NoError(t, c.readAttempts(t.Context(), &record, &cursor, func(line LogLine) { texts = append(texts, line.Text) }))
		return texts
	}

	logs.write(2, "a")
	logs.write(1, "b")
	logs.write(2, "c")
	expect.Equal(t, "the first read", read(), []string{"a", "b", "c"})
	logs.write(2, "d")
	logs.write(3, "e")
	expect.Equal(t, "the second", read(), []string{"d", "e"})
	expect.Equal(t, "the third", read(), nil)
	expect.Equal(t, "the first attempt's error is kept", errors.Is(cursor.passedErr, errUnreachable), true)
}
