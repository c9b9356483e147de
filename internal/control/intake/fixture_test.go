package intake_test

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/control/intake"
	"github.com/chutejobs/chute/internal/gcp/topics"
	"github.com/chutejobs/chute/internal/job"
	"github.com/chutejobs/chute/internal/spec/config"
	"github.com/chutejobs/chute/internal/spec/rule"
	"github.com/chutejobs/chute/test/expect"
)

const inbox = "inbox"

var errDown = errors.New("the service is down")

// fixture is all that intake calls. It writes on condition, announces rejections, and runs nothing.
type fixture struct {
	*intake.Intake
	t        *testing.T
	now      time.Time
	records  map[string]job.Record
	receipts map[string]job.Receipt
	files    map[string]file
	// announced has each event's state and reason, without the copies.
	announced []string
	eventIDs  map[string]bool

	eventsDown bool
	// beforeSave, unless nil, can fail a write or get in ahead of it.
	beforeSave func(*job.Record) error
}

type file struct {
	rule.Object
	content string
}

func newFixture(t *testing.T, configText string) *fixture {
	t.Parallel()
	f := &fixture{
		t: t, now: time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC), records: map[string]job.Record{},
		receipts: map[string]job.Receipt{}, files: map[string]file{}, eventIDs: map[string]bool{},
	}
	f.Intake = &intake.Intake{
		Inbox: inbox, Jobs: f, Records: f, Events: f, Objects: f, Now: f.tick, Log: slog.New(slog.DiscardHandler),
	}
	f.configure(configText)
	return f
}

func (f *fixture) tick() time.Time {
	f.now = f.now.Add(time.Second)
	return f.now
}

func (f *fixture) configure(text string) {
	cfg, err := config.Parse("chute.yaml", []byte(text))
	expect.NoError(f.t, err)
	f.Config = cfg.WithLocalTarget()
}

func (f *fixture) message(body string, attributes map[string]string) intake.Message {
	now := f.tick()
	return intake.Message{ID: fmt.Sprint(now.Unix()), PublishTime: now, Data: []byte(body), Attributes: attributes}
}

func (f *fixture) deliver(m intake.Message) intake.Message {
	f.t.Helper()
	expect.NoError(f.t, f.Message(f.t.Context(), m))
	return m
}

func (f *fixture) send(body string) intake.Message {
	f.t.Helper()
	return f.deliver(f.message(body, nil))
}

func (f *fixture) action(action, id, key string) intake.Message {
	return f.message("", map[string]string{topics.AttrAction: action, topics.AttrJobID: id, topics.AttrKey: key})
}

// put stores an object, and sends no notice of it.
func (f *fixture) put(name, content string) rule.Object {
	o := rule.Object{Bucket: inbox, Name: name, Generation: f.tick().Unix(), Size: int64(len(content))}
	f.files[name] = file{o, content}
	return o
}

func (f *fixture) notify(o rule.Object) rule.Object {
	f.t.Helper()
	expect.NoError(f.t, f.Upload(f.t.Context(), o))
	return o
}

func (f *fixture) fail(id string) {
	record := f.records[id]
	record.State, record.Reason = api.Failed, api.ReasonExitCode
	expect.NoError(f.t, f.Save(f.t.Context(), &record))
}

// only returns the one record that there must be.
func (f *fixture) only() (record job.Record) {
	f.t.Helper()
	if len(f.records) != 1 {
		f.t.Fatalf("there are %d records, want 1; the events are %v", len(f.records), f.announced)
	}
	for _, record = range f.records {
		break
	}
	return record
}

// expectNoChange fails the test if deliver writes a record or brings a new event.
func (f *fixture) expectNoChange(deliver func()) {
	f.t.Helper()
	records, announced := maps.Clone(f.records), f.announced
	deliver()
	expect.Equal(f.t, "events", f.announced, announced)
	for id, record := range f.records {
		if !record.Version.Equal(records[id].Version) {
			f.t.Errorf("%s was written, as %s (%s)", id, record.State, record.Reason)
		}
	}
}

func (f *fixture) Start(ctx context.Context, record job.Record) error {
	if err := f.Save(ctx, &record); err != nil {
		return err
	}
	if record.Outbox.Event && f.PublishEvent(ctx, *record.Event) == nil {
		record = job.Finalize(record, job.Outbox{}, f.now, job.DefaultRetention)
		return f.Save(ctx, &record)
	}
	return nil
}

func (f *fixture) Cancel(ctx context.Context, id string) error {
	record, found := f.records[id]
	if !found {
		record = job.EarlyCancel(id, f.now, job.DefaultRetention)
	}
	if record.State.Terminal() {
		return nil
	}
	record.CancelRequested = true
	return f.Save(ctx, &record)
}

func (*fixture) Abandon(context.Context, string) error { return errDown }

func (f *fixture) Get(_ context.Context, id string) (job.Record, error) {
	record, found := f.records[id]
	if !found {
		return record, job.ErrNotFound
	}
	return record, nil
}

func (f *fixture) GetAll(_ context.Context, ids []string) (map[string]job.Record, error) {
	found := map[string]job.Record{}
	for _, id := range ids {
		if record, exists := f.records[id]; exists {
			found[id] = record
		}
	}
	return found, nil
}

func (f *fixture) Save(_ context.Context, record *job.Record) error {
	if f.beforeSave != nil {
		if err := f.beforeSave(record); err != nil {
			return err
		}
	}
	if !record.Version.Equal(f.records[record.ID].Version) {
		return job.ErrConflict
	}
	record.Version = f.tick()
	f.records[record.ID] = *record
	return nil
}

func (f *fixture) Receipt(_ context.Context, key string) (job.Receipt, bool, error) {
	receipt, found := f.receipts[key]
	return receipt, found, nil
}

func (f *fixture) AddReceipt(_ context.Context, key string, receipt job.Receipt) error {
	if _, found := f.receipts[key]; found {
		return job.ErrConflict
	}
	f.receipts[key] = receipt
	return nil
}

func (f *fixture) PublishEvent(_ context.Context, event job.Event) error {
	if f.eventsDown {
		return errDown
	}
	if id := event.Attributes["ce-id"]; !f.eventIDs[id] {
		f.eventIDs[id] = true
		f.announced = append(f.announced, event.Attributes["state"]+" "+event.Attributes["reason"])
	}
	return nil
}

func (f *fixture) Stat(_ context.Context, at api.Location) (rule.Object, error) {
	if stored, found := f.files[at.Name]; found {
		return stored.Object, nil
	}
	return rule.Object{}, job.ErrNoObject
}

func (f *fixture) List(_ context.Context, folder api.Location) iter.Seq2[rule.Object, error] {
	return func(yield func(rule.Object, error) bool) {
		for _, name := range slices.Sorted(maps.Keys(f.files)) {
			if strings.HasPrefix(name, folder.Name) && !yield(f.files[name].Object, nil) {
				return
			}
		}
	}
}

func (f *fixture) Read(_ context.Context, at api.Location, generation, _ int64) ([]byte, error) {
	if stored := f.files[at.Name]; stored.Generation == generation {
		return []byte(stored.content), nil
	}
	return nil, job.ErrNoObject
}
