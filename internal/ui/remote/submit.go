package remote

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/control/intake"
	"github.com/chutejobs/chute/internal/gcp/topics"
	"github.com/chutejobs/chute/internal/job"
)

// intakeTimeout covers a cold start and a few redeliveries.
const intakeTimeout = 2 * time.Minute

// ErrNotTaken means that a published message has had no effect yet. It still may.
var ErrNotTaken = errors.New("the message was published, but the installation has not acted on it yet; " +
	"`chute doctor` looks for the cause")

// ErrRejected means that a request cannot run. Submit returns it only if the rejection has no record of its own.
var ErrRejected = errors.New("the request was rejected")

// Rejection returns ErrRejected with its cause.
func Rejection(reason api.Reason, message string) error {
	return fmt.Errorf("%w (%s):\n%s", ErrRejected, reason, message)
}

// UnconfirmedError means that a request may become a job, though it was not seen to.
type UnconfirmedError struct {
	// ID is the id that the job would have.
	ID string
	// Published is false if Pub/Sub's reply did not come.
	Published bool
	Err       error
}

func (e *UnconfirmedError) Error() string { return e.ID + ": " + e.Err.Error() }
func (e *UnconfirmedError) Unwrap() error { return e.Err }

func randomText() string { return strings.ToLower(rand.Text()) }

// Submit publishes a request and returns its record, which may be a rejection.
// A request without a key gets a random one, so that a repeated publish is harmless.
// If the job had already ended, the record that is returned has a warning that nothing ran.
func (c *Client) Submit(ctx context.Context, filename string, body []byte) (job.Record, error) {
	key, reply := randomText(), randomText()
	filename = strings.ToValidUTF8(filepath.Base(filename), "?")
	sent := intake.Parse(filename, body, key)
	var before job.Record
	if sent.Request.Key != key {
		var err error
		if before, err = c.Store.Get(ctx, sent.ID()); err != nil && !errors.Is(err, job.ErrNotFound) {
			return job.Record{}, err
		}
	}
	queue, err := c.restrictedAmong(ctx, sent.Request.Queues())
	if err != nil {
		return job.Record{}, err
	}
	switch err := c.send(queue, func(to *topics.Publisher) error { return to.Submit(ctx, body, filename, key, reply) }); {
	case errors.Is(err, ErrRejected):
		return job.Record{}, err
	case err != nil:
		return job.Record{}, &UnconfirmedError{ID: sent.ID(), Err: err}
	}
	record, err := c.recorded(ctx, sent, reply)
	switch {
	case errors.Is(err, ErrRejected):
		return job.Record{}, err
	case err != nil:
		return job.Record{}, &UnconfirmedError{ID: sent.ID(), Published: true, Err: err}
	case record.Nonce == before.Nonce:
		warnIfEnded(&record)
	}
	return record, nil
}

// JobFile returns the record that an uploaded job file gets, as Submit does for a message.
func (c *Client) JobFile(ctx context.Context, sent intake.Submission) (job.Record, error) {
	record, err := c.recorded(ctx, sent, sent.SourceKey)
	isOwn := record.Source.Type == api.FromJobFile &&
		*record.Source.Object == *sent.Source.Object && record.Source.Generation == sent.Source.Generation
	if !isOwn {
		warnIfEnded(&record)
	}
	return record, err
}

// RuleJob returns the record that a rule gives an upload. Its id follows from the object, so it is no other request's.
func (c *Client) RuleJob(ctx context.Context, sent intake.Submission) (record job.Record, _ error) {
	ctx, cancel := context.WithTimeoutCause(ctx, intakeTimeout, fmt.Errorf("%s: %w", sent.ID(), ErrNotTaken))
	defer cancel()
	err := Poll(ctx, func() (found bool, err error) {
		if record, err = c.Get(ctx, sent.ID()); errors.Is(err, job.ErrNotFound) {
			return false, nil
		}
		return true, err
	})
	return record, err
}

// warnIfEnded is for a job that was there before its request was sent again.
func warnIfEnded(r *job.Record) {
	if r.State.Terminal() && r.State != api.Rejected {
		r.Warnings = append(r.Warnings, fmt.Sprintf("nothing ran, since the job with this name and key "+
			"has already ended as %s; to run it again, use a new key or `chute retry`", r.State))
	}
}

// recorded waits for the record that a submission gets. A rejection under its id
// may belong to an earlier request, so this one counts as rejected only if intake's answer says so.
func (c *Client) recorded(ctx context.Context, sent intake.Submission, reply string) (job.Record, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, intakeTimeout, ErrNotTaken)
	defer cancel()
	var record job.Record
	err := Poll(ctx, func() (found bool, err error) {
		record, err = c.Get(ctx, sent.ID())
		switch {
		case errors.Is(err, job.ErrNotFound) && sent.Source.Type != api.FromJobFile:
			return false, nil
		case errors.Is(err, job.ErrNotFound):
			// A job file that is replaced before it is read is rejected under another id.
		case err != nil || record.State != api.Rejected && sent.Matches(&record):
			return true, err
		}
		record, found, err = c.answer(ctx, reply)
		return found, err
	})
	return record, err
}

// ask publishes an action, and returns the record that its answer names.
func (c *Client) ask(ctx context.Context, publish func(reply string) error) (job.Record, error) {
	reply := randomText()
	if err := publish(reply); err != nil {
		return job.Record{}, err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, intakeTimeout, ErrNotTaken)
	defer cancel()
	var record job.Record
	err := Poll(ctx, func() (found bool, err error) {
		record, found, err = c.answer(ctx, reply)
		return found, err
	})
	return record, err
}

// answer returns the record that an answer names, with the latest fault if it is a rejection.
func (c *Client) answer(ctx context.Context, reply string) (job.Record, bool, error) {
	answer, found, err := c.Store.Receipt(ctx, intake.AnswerKey(reply))
	if !found {
		return job.Record{}, false, err
	}
	record, err := c.Get(ctx, answer.JobID)
	switch {
	case err != nil || answer.Reason == "":
		return record, true, err
	case record.State != api.Rejected:
		return job.Record{}, true, Rejection(answer.Reason, answer.Message)
	}
	record.Reason, record.Message = answer.Reason, answer.Message
	return record, true, nil
}
