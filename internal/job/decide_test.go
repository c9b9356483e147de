package job

import (
	"testing"
	"time"

	"github.com/chutejobs/chute/api"
)

// expected is the record that a decision should give, built from the one it was given.
type expected struct {
	Record
	now time.Time
}

func (e *expected) enters(state api.State, reason api.Reason, message string) {
	e.State, e.Reason, e.Message = state, reason, message
	e.History = append(e.History, api.Transition{State: state, Reason: reason, Message: message, Time: e.now})
}

func (e *expected) in(d time.Duration) time.Time { return e.now.Add(d) }

func (e *expected) retriesSoon() { e.DueAt = e.in(spread(testID, 10*time.Second)) }

func (e *expected) stops(outcome api.Outcome) {
	e.enters(api.Stopping, outcome.Reason, outcome.Message)
	e.Current().Outcome, e.Deadline = outcome, e.in(15*time.Minute)
	e.retriesSoon()
}

func (e *expected) closesAttempt(outcome api.Outcome) {
	e.Current().Outcome, e.Current().FinishedAt = outcome, e.now
}

func (e *expected) ends(state api.State, outcome api.Outcome) {
	e.enters(state, outcome.Reason, outcome.Message)
	e.ExitCode, e.FinishedAt, e.Deadline, e.Next = outcome.ExitCode, e.now, time.Time{}, api.Placement{}
	e.Outbox, e.DueAt = Outbox{Event: true, Dependents: true, CleanUp: len(e.Attempts) > 0}, e.in(10*time.Second)
	e.Event = completion(e.Summary, e.Nonce)
}

func endsWithAttempt(state api.State, outcome api.Outcome) func(*expected) {
	return func(e *expected) { e.closesAttempt(outcome); e.ends(state, outcome) }
}

func restartsOn(target string, outcome api.Outcome, plan string) func(*expected) {
	return func(e *expected) {
		e.closesAttempt(outcome)
		e.enters(api.Restarting, outcome.Reason, outcome.Message+"; "+plan)
		e.Next, e.Deadline = api.Placement{Target: target}, e.now
	}
}

func unchanged(*expected) {}

type decideCase struct {
	behavior string
	job      life
	facts    Facts
	action   Action
	change   func(*expected)
}

func checkDecisions(t *testing.T, cases []decideCase) {
	t.Helper()
	for _, c := range cases {
		t.Run(c.behavior, func(t *testing.T) {
			want := expected{c.job.clone(), c.job.now}
			c.change(&want)
			if c.facts.ReadAt.IsZero() {
				c.facts.ReadAt = c.job.now
			}
			given := Encode(c.job.Record)
			requireEqual(t, Decision{want.Record, c.action}, Decide(c.job.Record, c.facts, c.job.now))
			requireEqual(t, given, Encode(c.job.Record))
		})
	}
}

func TestDecideUpToTheLaunch(t *testing.T) {
	queued, sent := accepted(testSpec()), launched(testSpec())
	unsent := life{Record: Decide(queued.Record, Facts{}, start).Record, now: start}
	calls := func(n int) func(*expected) {
		return func(e *expected) {
			e.Launch = Launch{Calls: n, By: e.in(30 * time.Second), RepeatAt: e.in(10 * time.Second)}
			e.DueAt = e.Launch.RepeatAt
		}
	}
	refusal := Facts{
		Seen:    &Observation{Phase: PhaseAbsent},
		Refusal: &Refusal{Reason: api.ReasonBackendRefused, Message: "denied"},
	}
	refused := api.Outcome{Reason: api.ReasonBackendRefused, Message: "first refused the job: denied"}
	checkDecisions(t, []decideCase{
		{"an attempt is named before it is launched", queued, Facts{}, ActionDecideAgain, func(e *expected) {
			e.enters(api.Submitting, api.ReasonLaunching, "sending attempt 1 to first")
			e.Attempts = []api.Attempt{
				{Number: 1, Placement: e.Next, BackendName: testID + "-abc23-1", Machine: "1 CPU, 2.0 GiB", SubmittedAt: e.now},
			}
			e.Next, e.Deadline, e.DueAt = api.Placement{}, e.in(15*time.Minute), e.in(10*time.Second)
		}},
		{"a queued job is cancelled without an attempt", queued.withCancel(), Facts{}, ActionFinalize, func(e *expected) {
			e.ends(api.Cancelled, cancelled)
		}},
		{"the call's deadline is stored before the call", unsent, Facts{}, ActionLaunch, calls(1)},
		{
			"a missing input fails before any call", unsent, Facts{Files: FileCheck{Missing: "no IN"}}, ActionFinalize,
			endsWithAttempt(api.Failed, api.Outcome{Reason: api.ReasonInputMissing, Message: "no IN"}),
		},
		{"unreadable inputs are waited for", unsent, Facts{Files: FileCheck{Error: "503"}}, ActionWait, func(e *expected) {
			e.enters(api.Submitting, api.ReasonStorageUnavailable, "the inputs cannot be checked yet: 503")
			e.retriesSoon()
		}},
		{"a call under way is left to its worker", sent.after(time.Second), seeing(PhaseAbsent), ActionWait, unchanged},
		{"a call that left nothing is repeated", sent.whenDue(), seeing(PhaseAbsent), ActionLaunch, calls(2)},
		{
			"a partial launch is completed", sent.whenDue(),
			Facts{Seen: &Observation{Phase: PhasePending, Partial: true}}, ActionLaunch, calls(2),
		},
		{
			"an existing object is adopted",
			sent,
			Facts{Seen: &Observation{Phase: PhasePending, UID: "u"}},
			ActionWait,
			func(e *expected) {
				e.enters(api.Pending, api.ReasonScheduling, "waiting for a machine on first")
				e.Current().BackendUID, e.DueAt = "u", e.in(5*time.Minute)
			},
		},
		{"a refusal moves to the next target", sent, refusal, ActionDecideAgain, restartsOn("second", refused, "trying second")},
		{
			"a refusal of a repeated call first waits out the earlier one", sent.whenDue().given(seeing(PhaseAbsent)),
			refusal, ActionWait, func(e *expected) { e.stops(refused) },
		},
	})
}

func TestDecideWhileActive(t *testing.T) {
	pending, active := launched(testSpec()).given(seeing(PhasePending)), running(testSpec())
	noOutput := seeingEnd(Exited(0))
	noOutput.Files.Missing = "no OUT"
	badPull := Facts{Seen: &Observation{Phase: PhasePending, Wait: Wait{api.ReasonImagePull, "no such image"}}}
	checkDecisions(t, []decideCase{
		{
			"the timeout counts from the backend's start", pending.after(3 * time.Minute),
			Facts{Seen: &Observation{Phase: PhaseRunning, StartedAt: start.Add(time.Minute)}}, ActionWait,
			func(e *expected) {
				e.enters(api.Running, api.ReasonStarted, "running on first")
				e.StartedAt, e.Current().StartedAt = start.Add(time.Minute), start.Add(time.Minute)
				e.Deadline, e.DueAt = start.Add(61*time.Minute), e.in(5*time.Minute)
			},
		},
		{"a repeated hint costs no write", active.after(time.Minute), seeing(PhaseRunning), ActionWait, unchanged},
		{"a running job never goes back to pending", active, seeing(PhasePending), ActionWait, unchanged},
		{
			"the next reconcile is no later than the deadline",
			active.after(50 * time.Minute),
			seeing(PhaseRunning),
			ActionWait,
			func(e *expected) {
				e.DueAt = e.Deadline
			},
		},
		{"exit code 0 succeeds", active, seeingEnd(Exited(0)), ActionFinalize, endsWithAttempt(api.Succeeded, Exited(0))},
		{"another exit code fails", active, seeingEnd(Exited(3)), ActionFinalize, endsWithAttempt(api.Failed, Exited(3))},
		{
			"a missing output fails", active, noOutput, ActionFinalize,
			endsWithAttempt(api.Failed, api.Outcome{Reason: api.ReasonOutputMissing, Message: "no OUT", ExitCode: new(0)}),
		},
		{
			"a preemption restarts",
			active,
			seeingEnd(preempted),
			ActionDecideAgain,
			restartsOn("first", preempted, "retry 1 of 3"),
		},
		{"a timeout stops the attempt", active.after(time.Hour), seeing(PhaseRunning), ActionStop, func(e *expected) {
			e.stops(TimedOut(time.Hour))
		}},
		{"a cancel stops the attempt", active.withCancel(), seeing(PhaseRunning), ActionStop, func(e *expected) {
			e.stops(cancelled)
		}},
		{
			"a missed start stops the attempt",
			pending.after(15 * time.Minute),
			seeing(PhasePending),
			ActionStop,
			func(e *expected) {
				const message = "not running on first within 15m: waiting for a machine on first"
				e.stops(api.Outcome{Reason: api.ReasonNoCapacity, Message: message})
			},
		},
		{"pulls that keep failing stop the attempt", pending.given(badPull).whenDue(), badPull, ActionStop, func(e *expected) {
			e.stops(api.Outcome{Reason: api.ReasonImagePull, Message: "no such image"})
		}},
	})
}

func TestDecideWhileStopping(t *testing.T) {
	stopping := running(testSpec()).withCancel().given(seeing(PhaseRunning))
	pastMargin := stopping.after(LaunchWindow + LaunchMargin + time.Second)
	staleAbsence := Facts{ReadAt: start.Add(LaunchWindow + LaunchMargin), Seen: &Observation{Phase: PhaseAbsent}}
	checkDecisions(t, []decideCase{
		{"a live attempt is told again", stopping, seeing(PhaseRunning), ActionStop, unchanged},
		{"an attempt on its way out is waited for", stopping, seeing(PhaseStopping), ActionWait, unchanged},
		{
			"the reason for the stop stands",
			stopping,
			seeingEnd(Exited(143)),
			ActionFinalize,
			endsWithAttempt(api.Cancelled, cancelled),
		},
		{
			"work that finished first succeeds",
			stopping,
			seeingEnd(Exited(0)),
			ActionFinalize,
			endsWithAttempt(api.Succeeded, Exited(0)),
		},
		{
			"absence counts after the margin",
			pastMargin,
			seeing(PhaseAbsent),
			ActionFinalize,
			endsWithAttempt(api.Cancelled, cancelled),
		},
		{"absence read before a pause does not count", pastMargin, staleAbsence, ActionWait, func(e *expected) {
			e.DueAt = e.in(spread(testID, 91*time.Second/2))
		}},
		{
			"an unconfirmed stop is Lost, with the clean-up in the outbox",
			stopping.after(StopPatience),
			Facts{},
			ActionFinalize,
			func(e *expected) {
				message := "first did not confirm within 15m that " + testID +
					"-abc23-1 has stopped (cancelled on request); Chute keeps trying to stop it"
				e.ends(api.Failed, api.Outcome{Reason: api.ReasonLost, Message: message})
			},
		},
	})
}

func TestDecideAfterTheEnd(t *testing.T) {
	ended := running(testSpec()).given(seeingEnd(Exited(0)))
	ended.Version = start
	finalized := life{Record: Finalize(ended.Record, Outbox{}, start, DefaultRetention), now: start}
	checkDecisions(t, []decideCase{
		{"the outbox is left to the worker that filled it", ended, Facts{}, ActionWait, unchanged},
		{"an outbox that is due is taken over", ended.whenDue(), Facts{}, ActionFinalize, unchanged},
		{"no news changes an end", finalized.withCancel(), seeingEnd(Exited(1)), ActionWait, unchanged},
	})
}
