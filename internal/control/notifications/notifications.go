// Package notifications tells the addresses in `notify` of jobs that end, and of budgets that run low.
//
// Every message passes through the notify topic, where each entry has a subscription of its own. So Pub/Sub
// does the retries and keeps the dead letters, and an address that is down slows only its own messages.
package notifications

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/gcp/topics"
	"github.com/chutejobs/chute/internal/job"
	"github.com/chutejobs/chute/internal/spec/config"
)

// The types of the CloudEvents that are not about one job.
const (
	TypeDigest = "chute.digest.v1"
	TypeBudget = "chute.budget.v1.warning"
)

// Topic is the notify topic, with the subscriptions in which events wait for a digest.
type Topic interface {
	PublishNotices(ctx context.Context, notices []topics.Notice) error
	PullDigest(ctx context.Context, entry string, wait time.Duration) ([]topics.Pulled, error)
	AckDigest(ctx context.Context, entry string, ackIDs []string) error
	ReleaseDigest(ctx context.Context, entry string, ackIDs []string) error
}

// Leases keep two Sweeps from each sending a digest in one period.
type Leases interface {
	Lease(ctx context.Context, key string) (job.Lease, error)
	SaveLease(ctx context.Context, key string, lease *job.Lease) error
}

// Notifier sends an installation's notifications.
type Notifier struct {
	Entries []config.Notify
	// Source is the installation's ce-source.
	Source string
	Topic  Topic
	Leases Leases
	// SecretFile returns the path of the file that holds a secret.
	SecretFile func(name string) string
	// LoopbackOnly logs a message for any other address, instead of sending it.
	LoopbackOnly bool
	Now          func() time.Time
	Log          *slog.Logger

	mu sync.Mutex
	// calls counts the calls in progress, by entry.
	calls map[string]int
	// nextDigest is when to look for an entry's events again. Losing it costs only a look.
	nextDigest map[string]time.Time
	// activeAt is when this process last found events for each entry's digest, or first looked.
	activeAt map[string]time.Time
}

// Route hands a message from the completions topic to each entry that asks for it.
func (n *Notifier) Route(ctx context.Context, data []byte, attributes map[string]string) error {
	event, err := topics.ReadEvent(data, attributes)
	if err != nil {
		n.Log.ErrorContext(ctx, "dropped a completion event that cannot be read", "error", err)
		return nil
	}
	encoded, err := json.Marshal(event)
	if err != nil {
		return err
	}
	var notices []topics.Notice
	for _, entry := range n.Entries {
		if asksFor(entry, event.Job, attributes) {
			notices = append(notices, topics.Notice{Entry: entry.Name, ForDigest: entry.Digest > 0, Event: encoded})
		}
	}
	return n.Topic.PublishNotices(ctx, notices)
}

// asksFor reads the labels from the attributes, since a large event leaves them out of its body.
func asksFor(entry config.Notify, ended api.Summary, attributes map[string]string) bool {
	for key, wanted := range entry.Labels {
		if value, ok := attributes["label_"+key]; !ok || value != wanted {
			return false
		}
	}
	takesSteps := entry.Queue != "" || len(entry.Labels) > 0
	return slices.Contains(entry.On, strings.ToLower(string(ended.State))) &&
		(entry.Queue == "" || entry.Queue == ended.Queue) &&
		(entry.Rule == "" || entry.Rule == ended.Source.Rule) &&
		(ended.Pipeline == "" || takesSteps)
}

// BudgetWarning says that a queue has spent much, or all, of its budget.
type BudgetWarning struct {
	// ID is the same on every copy of one warning, so that a receiver can drop repeats.
	ID        string  `json:"-"`
	Queue     string  `json:"queue"`
	SpentUSD  float64 `json:"spentUsd"`
	BudgetUSD float64 `json:"budgetUsd"`
	// Message is a whole sentence for people.
	Message string `json:"message"`
}

// WarnBudget sends a warning to each entry that asks for it, outside any digest. Once it returns nil, they get it
// at least once. Every call sends, so the caller records that it has warned, afterwards.
func (n *Notifier) WarnBudget(ctx context.Context, warning BudgetWarning) error {
	encoded, err := encodeEvent(api.Event{
		ID: warning.ID, Source: n.Source, Type: TypeBudget, Subject: warning.Queue, Time: n.Now(),
	}, warning)
	if err != nil {
		return err
	}
	var notices []topics.Notice
	for _, entry := range n.Entries {
		if slices.Contains(entry.On, config.OnBudget) && (entry.Queue == "" || entry.Queue == warning.Queue) {
			notices = append(notices, topics.Notice{Entry: entry.Name, Event: encoded})
		}
	}
	return n.Topic.PublishNotices(ctx, notices)
}

func encodeEvent[T BudgetWarning | Digest](event api.Event, body T) ([]byte, error) {
	data, err := json.Marshal(body)
	if err != nil {
		return nil, fmt.Errorf("encode %s: %w", event.Type, err)
	}
	event.SpecVersion, event.DataContentType, event.Data = "1.0", "application/json", data
	return json.Marshal(event)
}
