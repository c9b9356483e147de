package intake_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/gcp/topics"
	"github.com/chutejobs/chute/internal/job"
	"github.com/chutejobs/chute/test/expect"
)

const (
	good  = "{name: a, key: k, queue: q, image: alpine}"
	bad   = "{name: a, key: k, queue: q, imgae: alpine}"
	large = "{name: a, key: k, queue: q, image: alpine, resources: {cpu: 8}}"

	largeRule = "\nrules: [{name: r, match: '*.txt', job: {queue: q, image: alpine, resources: {cpu: 8}}}]"
	low       = "queues: {q: {limits: {cpu: 4}}}" + largeRule
	raised    = "queues: {q: {limits: {cpu: 16}}}" + largeRule
)

var keyedID = api.JobID("a", "k")

func TestACorrectedRequestTakesTheIDUnderANewNonce(t *testing.T) {
	f := newFixture(t, low)
	rejected := f.send(bad)
	rejection := f.only()
	f.send(good)
	if got := f.only(); got.ID != keyedID || got.State != api.Queued || got.Nonce == rejection.Nonce {
		t.Errorf("%s is %s under the nonce %s, after %s", got.ID, got.State, got.Nonce, rejection.Nonce)
	}
	f.expectNoChange(func() { f.deliver(rejected) })
	f.expectNoChange(func() { f.send(bad) })

	f.send("{name: a, key: k, image: busybox}")
	expect.Equal(t, "events", f.announced, []string{"Rejected Invalid", "Rejected KeyConflict"})
}

func TestACorrectedJobFileTakesTheID(t *testing.T) {
	f := newFixture(t, low)
	rejected := f.notify(f.put("a.job.yaml", bad))
	f.notify(f.put("a.job.yaml", good))
	expect.Equal(t, "state", f.only().State, api.Queued)
	f.expectNoChange(func() { f.notify(rejected) })
}

func TestARejectionIsReplacedOnlyOnceItsEventHasGoneOut(t *testing.T) {
	f := newFixture(t, low)
	f.eventsDown = true
	f.send(bad)
	corrected := f.message(good, nil)
	if err := f.Message(t.Context(), corrected); !errors.Is(err, errDown) || f.only().State != api.Rejected {
		t.Fatalf("the error is %v and the job is %s, want the message to come again", err, f.only().State)
	}
	f.eventsDown = false
	f.deliver(corrected)
	expect.Equal(t, "events", f.announced, []string{"Rejected Invalid"})
	expect.Equal(t, "state", f.only().State, api.Queued)
}

func TestARequestThatIsStillBadIsRejectedForItsOwnFault(t *testing.T) {
	f := newFixture(t, low)
	f.send(bad)
	first := f.only()
	second := f.send(large)
	expect.Equal(t, "events", f.announced, []string{"Rejected Invalid", "Rejected Invalid"})
	expect.Equal(t, "the first rejection's version", f.records[keyedID].Version, first.Version)
	for id, r := range f.records {
		if id != keyedID && (r.ConflictsWith != keyedID || !strings.Contains(r.Message, "too large")) {
			t.Errorf("the second rejection conflicts with %q, and says %q", r.ConflictsWith, r.Message)
		}
	}
	f.send(good)
	expect.Equal(t, "state", f.records[keyedID].State, api.Queued)
	f.expectNoChange(func() { f.deliver(second) })
}

func TestOfTwoCorrectionsAtOnceOneTakesTheID(t *testing.T) {
	f := newFixture(t, raised)
	f.send(bad)
	f.beforeSave = func(r *job.Record) error {
		if !r.Version.IsZero() {
			f.beforeSave = nil
			f.send(large)
		}
		return nil
	}
	f.send(good)
	expect.Equal(t, "events", f.announced, []string{"Rejected Invalid", "Rejected KeyConflict"})
	if request := string(f.records[keyedID].Request); !strings.Contains(request, "cpu") {
		t.Errorf("the job that was stored first was overwritten with %s", request)
	}
}

func TestAfterALimitIsRaisedOnlyANewSendingTakesTheID(t *testing.T) {
	t.Run("a message", func(t *testing.T) {
		f := newFixture(t, low)
		first := f.send(large)
		f.configure(raised)
		f.expectNoChange(func() { f.deliver(first) })
		again := f.message(large, nil)
		again.ID = first.ID // As after a restart of an emulator.
		f.deliver(again)
		expect.Equal(t, "state", f.only().State, api.Queued)
	})
	t.Run("a rule", func(t *testing.T) {
		f := newFixture(t, low)
		o := f.notify(f.put("a.txt", "x"))
		f.expectNoChange(func() { expect.NoError(t, f.Backfill(t.Context(), o, "r")) })
		f.configure(raised)
		f.expectNoChange(func() { f.notify(o) })
		expect.NoError(t, f.Backfill(t.Context(), o, "r"))
		expect.Equal(t, "state", f.only().State, api.Queued)
		f.expectNoChange(func() { f.notify(o) })
	})
}

func TestAResubmittedRejectionRunsOnceUnderItsID(t *testing.T) {
	keyless := strings.Replace(large, "key: k, ", "", 1)
	for name, test := range map[string]struct {
		send    func(*fixture)
		payload string
	}{
		"a message":               {send: func(f *fixture) { f.send(large) }},
		"a message without a key": {send: func(f *fixture) { f.send(keyless) }},
		"a job file":              {func(f *fixture) { f.notify(f.put("run/a.job.yaml", keyless)) }, "run/"},
		"a rule":                  {func(f *fixture) { f.notify(f.put("a.txt", "x")) }, "a.txt"},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, low)
			test.send(f)
			id := f.only().ID
			f.expectNoChange(func() { f.deliver(f.action(topics.ActionResubmit, id, "")) })
			f.configure(raised)
			resubmit := f.deliver(f.action(topics.ActionResubmit, id, ""))
			got := f.only()
			if got.State != api.Queued || test.payload != "" && got.Spec.Payload.Name != test.payload {
				t.Fatalf("the job is %s (%s), with %+v", got.State, got.Message, got.Spec)
			}
			f.fail(id)
			f.expectNoChange(func() { f.deliver(resubmit) })
		})
	}
}

func TestACancelMessageOutlastsARejection(t *testing.T) {
	for _, order := range []string{"cancel bad good", "bad cancel good", "bad good cancel"} {
		t.Run(order, func(t *testing.T) {
			f := newFixture(t, low)
			for step := range strings.FieldsSeq(order) {
				if step == "cancel" {
					f.deliver(f.action(topics.ActionCancel, keyedID, ""))
				} else {
					f.send(map[string]string{"bad": bad, "good": good}[step])
				}
			}
			if got := f.only(); got.State == api.Rejected || !got.CancelRequested {
				t.Errorf("the job is %s, and its cancel is kept: %t", got.State, got.CancelRequested)
			}
		})
	}
}

func TestARejectionKeepsItsQueue(t *testing.T) {
	const faultyRule = "queues: {q: {}}\n" +
		"rules: [{name: r, match: '*', job: {queue: q, image: a, env: {A: '{{object.metadata.absent}}'}}}]"
	for name, test := range map[string]struct {
		send  func(*fixture)
		queue string
	}{
		"an unknown field":          {func(f *fixture) { f.send(bad) }, "q"},
		"a limit":                   {func(f *fixture) { f.send(large) }, "q"},
		"a rule's template":         {func(f *fixture) { f.configure(faultyRule); f.notify(f.put("a", "x")) }, "q"},
		"unless no event can carry": {func(f *fixture) { f.send("queue: " + strings.Repeat("q", 2000)) }, "default"},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, low)
			test.send(f)
			got := f.only()
			expect.Equal(t, "state", got.State, api.Rejected)
			expect.Equal(t, "queue", got.Queue, test.queue)
			expect.Equal(t, "the event's queue", got.Event.Attributes["queue"], test.queue)
		})
	}
}
