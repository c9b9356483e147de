package remote

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/agent/protocol"
	"github.com/chutejobs/chute/internal/gcp/store"
	"github.com/chutejobs/chute/internal/job"
)

// attemptLog hands each line of an attempt's output that was written at or after since to emit.
func (c *Client) attemptLog(ctx context.Context, r *job.Record, attempt int, since time.Time, emit func(job.LogLine)) error {
	if !r.IsMember() {
		return c.backends.Logs(ctx, r.Run(attempt), since, emit)
	}
	lines, err := c.memberLog(ctx, r, attempt)
	for _, line := range lines {
		emit(line)
	}
	return err
}

// memberLog returns the output of an attempt in a pack, which its agent sends once the attempt has ended.
// Every line has the time of that end.
func (c *Client) memberLog(ctx context.Context, r *job.Record, number int) ([]job.LogLine, error) {
	i := slices.IndexFunc(r.PackLogs, func(log job.PackLog) bool { return log.Attempt == number })
	if i < 0 {
		return nil, nil
	}
	log, attempt := r.PackLogs[i], r.Attempts[number-1]
	at := api.Location{Bucket: r.Spec.Agent.Bucket, Name: protocol.LogName(attempt.Pack, log.Report)}
	text, err := c.Files.ReadRange(ctx, at, log.Offset, log.Length)
	if errors.Is(err, job.ErrNoObject) {
		return nil, nil // It has expired.
	}
	lines := job.SplitLog(string(text))
	for i := range lines {
		lines[i].Time = attempt.FinishedAt
	}
	return lines, err
}

// inPack says what a member's pack is doing, which the member's own record does not follow.
func (e *explainer) inPack(ctx context.Context, r *job.Record) (string, error) {
	id := r.InPack()
	pack, known := e.packs[id]
	if !known {
		found, err := e.Store.GetAll(ctx, []string{id})
		if err != nil {
			return "", err
		}
		pack = found[id]
		if pack.InLine() {
			if pack.Message, err = e.inLine(ctx, &pack); err != nil {
				return "", err
			}
		}
		e.packs[id] = pack
	}
	if !pack.IsPack() {
		return r.Message + ", whose record cannot be read; cancel this job and retry it", nil
	}
	r.Deadline = pack.Deadline
	return fmt.Sprintf("%s, which is %s: %s", r.Message, pack.State, pack.Message), nil
}

// PackAdvice suggests `pack` for a rule whose latest jobs each took seconds on a machine of their own.
// It is empty for any other rule.
func (c *Client) PackAdvice(ctx context.Context, rule string) (string, error) {
	page, err := c.Store.Page(ctx, store.Filter{Rule: rule}, store.Cursor{}, job.PackAdviceSample)
	if err != nil {
		return "", err
	}
	return job.PackAdvice(page.Records)[rule], nil
}
