package job

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/chutejobs/chute/api"
)

const testID = "align-642aad2c99ec8d1d"

var (
	start     = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	preempted = api.Outcome{Reason: api.ReasonPreempted, Message: "the machine was taken back"}
)

func testShape(variant api.Variant) Shape {
	return Shape{
		Variant:  variant,
		Machines: []Machine{{Resources: Resources{MilliCPU: 1000, Memory: 2 << 30 << variant.MemoryStep}}},
	}
}

func testSpec() Spec {
	return Spec{
		Roles: []Role{{Replicas: 1, Program: Program{Image: "alpine"}}},
		Targets: []Target{
			{Name: "first", Shapes: []Shape{testShape(api.Variant{})}},
			{Name: "second", Shapes: []Shape{testShape(api.Variant{})}},
		},
		Queue:   api.DefaultQueue,
		Timeout: time.Hour,
		Retry:   Retry{Preemptions: DefaultPreemptions},
	}
}

func testArrival() Arrival {
	return Arrival{ID: testID, Name: "align", Key: "sample-42", Nonce: "abc23", Source: api.Source{Type: api.FromMessage}}
}

func seeing(phase Phase) Facts { return Facts{Seen: &Observation{Phase: phase}} }

func seeingEnd(outcome api.Outcome) Facts {
	return Facts{Seen: &Observation{Phase: PhaseEnded, Outcome: outcome}}
}

// life takes one job through its decisions, as a single worker would.
type life struct {
	Record
	now    time.Time
	action Action
}

func accepted(spec Spec) life { return life{Record: testArrival().Accept(spec, start), now: start} }

// launched is a job whose first create call is about to be made.
func launched(spec Spec) life { return accepted(spec).given(Facts{}) }

func running(spec Spec) life { return launched(spec).given(seeing(PhaseRunning)) }

// given decides on the facts, and goes on until there is something to do.
func (l life) given(facts Facts) life {
	facts.ReadAt = l.now
	decision := Decide(l.Record, facts, l.now)
	l.Record, l.action = decision.Record, decision.Action
	if l.action == ActionDecideAgain {
		return l.given(Facts{})
	}
	return l
}

func (l life) after(d time.Duration) life {
	l.now = l.now.Add(d)
	return l
}

func (l life) at(t time.Time) life { return l.after(t.Sub(l.now)) }

func (l life) whenDue() life { return l.at(l.DueAt) }

func (l life) withCancel() life {
	l.CancelRequested = true
	return l
}

type standing struct {
	State    api.State
	Reason   api.Reason
	Attempts int
	Action   Action
}

func (l life) require(t *testing.T, want standing) {
	t.Helper()
	requireEqual(t, want, standing{l.State, l.Reason, len(l.Attempts), l.action})
}

func requireEqual[T any](t *testing.T, want, got T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Fatalf("(-want +got):\n%s", diff)
	}
}
