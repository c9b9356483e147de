package notifications

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/control/parallel"
	"github.com/chutejobs/chute/internal/gcp/topics"
	"github.com/chutejobs/chute/internal/job"
	"github.com/chutejobs/chute/internal/spec/config"
)

const (
	maxExamples = 5
	// pullWait is how long Pub/Sub gets to offer more events. An idle installation pays for it once in each period.
	pullWait = 2 * time.Second
	// collectTime ends the reading of a steady stream well within Sweep's time. The rest go into the next digest.
	collectTime = 20 * time.Second
	// An entry that has had no event for idleAfter is looked at once in idlePeriod at most, which bounds an idle month's cost.
	idleAfter  = time.Hour
	idlePeriod = 5 * time.Minute
)

// Digest counts the jobs that have ended since an entry's last one.
type Digest struct {
	Jobs int `json:"jobs"`
	// From and Until are when the first and the last of them ended.
	From    time.Time          `json:"from"`
	Until   time.Time          `json:"until"`
	States  map[api.State]int  `json:"states"`
	Reasons map[api.Reason]int `json:"reasons"`
	// Examples has a few of the jobs, with as many different reasons as fit.
	Examples []Example `json:"examples"`
}

// Example is one job of a digest.
type Example struct {
	ID      string     `json:"id"`
	State   api.State  `json:"state"`
	Reason  api.Reason `json:"reason"`
	Message string     `json:"message"`
}

// tally builds a digest, and counts each event once.
type tally struct {
	Digest
	seen map[string]bool
}

func newTally() *tally {
	return &tally{Digest{States: map[api.State]int{}, Reasons: map[api.Reason]int{}}, map[string]bool{}}
}

func (t *tally) add(event api.Event) {
	if t.seen[event.ID] {
		return
	}
	t.seen[event.ID] = true
	t.Jobs++
	t.States[event.Job.State]++
	t.Reasons[event.Job.Reason]++
	if t.From.IsZero() || event.Time.Before(t.From) {
		t.From = event.Time
	}
	if event.Time.After(t.Until) {
		t.Until = event.Time
	}
	t.offer(Example{ID: event.Job.ID, State: event.Job.State, Reason: event.Job.Reason, Message: event.Job.Message})
}

// offer lets the first job with some reason take the place of an example whose reason is shown twice.
func (t *tally) offer(example Example) {
	if len(t.Examples) < maxExamples {
		t.Examples = append(t.Examples, example)
		return
	}
	if t.Reasons[example.Reason] > 1 {
		return
	}
	for i, held := range slices.Backward(t.Examples) {
		if slices.ContainsFunc(t.Examples[:i], func(earlier Example) bool { return earlier.Reason == held.Reason }) {
			t.Examples[i] = example
			return
		}
	}
}

// id is the same for the same events, so a digest that is made again after a crash is recognised as a repeat.
func (t *tally) id() string {
	sum := sha256.Sum256([]byte(strings.Join(slices.Sorted(maps.Keys(t.seen)), "\n")))
	return fmt.Sprintf("digest-%x", sum[:12])
}

// SendDigests sends each digest that is due. It touches the store only for an entry whose events are waiting.
func (n *Notifier) SendDigests(ctx context.Context) error {
	send := func(ctx context.Context, entry config.Notify) error {
		if err := n.sendDigest(ctx, entry); err != nil {
			n.lookAgainAt(entry, time.Time{})
			return fmt.Errorf("the digest of %s: %w", entry.Name, err)
		}
		return nil
	}
	due := n.takeDueDigests()
	errs := parallel.Each(ctx, parallel.Limit{Calls: int64(len(due))}, due, send)
	return errors.Join(errs...)
}

func (n *Notifier) takeDueDigests() (due []config.Notify) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.nextDigest == nil {
		n.nextDigest, n.activeAt = map[string]time.Time{}, map[string]time.Time{}
	}
	now := n.Now()
	for _, entry := range n.Entries {
		if period := time.Duration(entry.Digest); period > 0 && !now.Before(n.nextDigest[entry.Name]) {
			n.activeAt[entry.Name] = cmp.Or(n.activeAt[entry.Name], now)
			n.nextDigest[entry.Name] = nextLook(period, n.activeAt[entry.Name], now)
			due = append(due, entry)
		}
	}
	return due
}

// nextLook follows the clock, so that entries share their wait for Pub/Sub.
func nextLook(period time.Duration, activeAt, now time.Time) time.Time {
	if now.Sub(activeAt) >= idleAfter {
		period = max(period, idlePeriod)
	}
	return now.Truncate(period).Add(period)
}

func (n *Notifier) noteActive(entry config.Notify) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.activeAt[entry.Name] = n.Now()
}

func (n *Notifier) lookAgainAt(entry config.Notify, at time.Time) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.nextDigest[entry.Name] = at
}

// sendDigest publishes before it acknowledges, so a crash counts events twice rather than never.
func (n *Notifier) sendDigest(ctx context.Context, entry config.Notify) error {
	counted, ackIDs, err := n.collect(ctx, entry)
	if err != nil {
		return err
	}
	if counted.Jobs == 0 {
		return n.Topic.AckDigest(ctx, entry.Name, ackIDs)
	}
	n.noteActive(entry)
	switch claimed, err := n.claimPeriod(ctx, entry); {
	case err != nil:
		return err
	case !claimed:
		return n.Topic.ReleaseDigest(ctx, entry.Name, ackIDs)
	}
	header := api.Event{ID: counted.id(), Source: n.Source, Type: TypeDigest, Subject: entry.Name, Time: counted.Until}
	encoded, err := encodeEvent(header, counted.Digest)
	if err != nil {
		return err
	}
	if err := n.Topic.PublishNotices(ctx, []topics.Notice{{Entry: entry.Name, Event: encoded}}); err != nil {
		return err
	}
	return n.Topic.AckDigest(ctx, entry.Name, ackIDs)
}

func (n *Notifier) collect(ctx context.Context, entry config.Notify) (_ *tally, ackIDs []string, _ error) {
	counted := newTally()
	for until := n.Now().Add(collectTime); n.Now().Before(until); {
		pulled, err := n.Topic.PullDigest(ctx, entry.Name, pullWait)
		if err != nil {
			return nil, nil, err
		}
		if len(pulled) == 0 {
			break
		}
		for _, message := range pulled {
			ackIDs = append(ackIDs, message.AckID)
			var event api.Event
			if err := json.Unmarshal(message.Event, &event); err != nil {
				n.Log.ErrorContext(ctx, "left out of a digest an event that cannot be read", "notify", entry.Name, "error", err)
				continue
			}
			counted.add(event)
		}
	}
	return counted, ackIDs, nil
}

// claimPeriod reports whether this Sweep may send the entry's digest.
func (n *Notifier) claimPeriod(ctx context.Context, entry config.Notify) (bool, error) {
	key, now, period := "digest-"+entry.Name, n.Now(), time.Duration(entry.Digest)
	lease, err := n.Leases.Lease(ctx, key)
	if err != nil {
		return false, err
	}
	// A lease that ends more than a period from now dates from a longer setting.
	if now.Before(lease.Until) && lease.Until.Sub(now) <= period+collectTime {
		n.lookAgainAt(entry, lease.Until)
		return false, nil
	}
	lease.Until = now.Add(period)
	n.lookAgainAt(entry, lease.Until)
	err = n.Leases.SaveLease(ctx, key, &lease)
	if errors.Is(err, job.ErrConflict) {
		return false, nil
	}
	return err == nil, err
}
