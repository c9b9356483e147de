package sim

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/control/holds"
	"github.com/chutejobs/chute/internal/job"
)

// incident is an operator's pause of one scope, and then the resume.
type incident struct {
	scope job.Scope
	// inForceAt is when `chute pause` returns. It is zero until that is known, and once the resume is sent.
	inForceAt time.Time
}

// planIncident pauses some scope while the jobs arrive or while they retry, twice over.
func (w *world) planIncident() {
	scopes := []job.Scope{{}, {}, {Queue: api.DefaultQueue}, {Queue: "narrow"}, {Rule: floodRule}}
	w.incident = &incident{scope: scopes[w.rand.IntN(len(scopes))]}
	w.after(w.upTo(2*time.Minute), func() {
		w.pauseAndResume(1, func() {
			w.after(w.upTo(2*time.Minute), func() { w.pauseAndResume(3, func() {}) })
		})
	})
}

func (w *world) pauseAndResume(serial int64, then func()) {
	w.sendOrder(serial, true, func() {
		w.incident.inForceAt = w.now.Add(holds.InForceAfter)
		w.after(holds.InForceAfter+w.upTo(10*time.Minute), func() {
			w.incident.inForceAt = time.Time{}
			w.sendOrder(serial+1, false, then)
		})
	})
}

// sendOrder calls then once, when the order is known to be stored. Copies of it may come much later.
func (w *world) sendOrder(serial int64, paused bool, then func()) {
	order := job.PauseOrder{Scope: w.incident.scope, Serial: serial, Paused: paused, By: "operator"}
	w.note(fmt.Sprintf("the operator orders %+v", order))
	isConfirmed := false
	w.deliver(func(ctx context.Context) error { return w.holds.ApplyOrder(ctx, order) }, func() {
		if isConfirmed {
			return
		}
		isConfirmed = true
		if !paused {
			w.spawn(w.reviewPauses, func(error) {})
		}
		then()
	})
}

// checkIncident sees every write. An attempt's time is that of the decision, which a stalled worker stores later.
func (w *world) checkIncident(before, after *job.Record) {
	if w.incident == nil || w.incident.inForceAt.IsZero() || !w.isPaused(after) {
		return
	}
	for _, attempt := range after.Attempts[min(len(before.Attempts), len(after.Attempts)):] {
		if attempt.SubmittedAt.After(w.incident.inForceAt) {
			w.violate(pauseHolds, "%s began attempt %d while %s was paused", after.ID, attempt.Number, w.incident.scope.Name())
		}
	}
}

// isPaused follows a job to its pipeline, and a pack to its members, instead of trusting what their records note.
func (w *world) isPaused(r *job.Record) bool {
	switch scope := w.incident.scope; {
	case scope.Rule == "":
		return scope.Queue == "" || scope.Queue == r.Queue
	case r.IsPack():
		return slices.ContainsFunc(r.Spec.Pack.Members, func(id string) bool { return w.isPaused(w.store.peek(id)) })
	default:
		return r.Source.Rule == scope.Rule || w.store.peek(r.Pipeline).Source.Rule == scope.Rule
	}
}

// ignoredHolds is a part that never asks whether a job is held.
type ignoredHolds struct{}

func (ignoredHolds) Of(context.Context, *job.Record) (job.Hold, error) { return job.Hold{}, nil }

func (w *world) sabotageHolds() {
	switch {
	case w.sabotage.reconcileHeld:
		w.reconciler.Holds = ignoredHolds{}
	case w.sabotage.admitHeld:
		w.admitter.Holds = ignoredHolds{}
	case w.sabotage.packHeld:
		w.packs.Holds = ignoredHolds{}
	}
}

func TestAPauseHoldsInEveryStory(t *testing.T) {
	t.Parallel()
	cfg, held := parseConfig(t), 0
	for i := 0; i < len(stories); i += thinning {
		w := simulate(cfg, setup{seed: uint64(i + 1), stormy: true, paused: true, stories: stories[i : i+1]})
		requirePromises(t, w, "-run "+t.Name())
		held += len(w.store.find(func(r *job.Record) bool {
			return slices.ContainsFunc(r.History, func(step api.Transition) bool { return step.Reason == api.ReasonPaused })
		}))
	}
	if held == 0 {
		t.Error("no job was held")
	}
}

func TestEachPartOfAPauseIsMissedWhenTakenAway(t *testing.T) {
	t.Parallel()
	const seeds = 300
	cfg := parseConfig(t)
	plain := story{title: "plain", copies: 3, fates: []fate{succeeds}}
	crowd := story{title: "crowd", yaml: "queue: narrow", copies: 9, fates: []fate{succeeds}}
	packed := stories[slices.IndexFunc(stories, func(s story) bool { return strings.Contains(s.yaml, "pack:") })]
	for _, c := range []struct {
		name     string
		story    story
		sabotage sabotage
		breaks   promise
	}{
		{"the reconciler's check", plain, sabotage{reconcileHeld: true}, pauseHolds},
		{"the admitter's check", crowd, sabotage{admitHeld: true}, pauseHolds},
		{"the packer's check", packed, sabotage{packHeld: true}, pauseHolds},
		{"the release", plain, sabotage{neverRelease: true}, everythingRests},
	} {
		t.Run(c.name, func(t *testing.T) {
			for seed := uint64(1); seed <= seeds; seed++ {
				// The promise must not rest on a new pause finding the jobs that already wait.
				run := setup{
					seed:     seed,
					stormy:   true,
					paused:   true,
					stories:  []story{c.story},
					sabotage: sabotage{hideWaiting: true},
				}
				requirePromises(t, simulate(cfg, run), "-run "+t.Name())
				run.sabotage = c.sabotage
				run.sabotage.hideWaiting = true
				w := simulate(cfg, run)
				if slices.ContainsFunc(w.violations, func(v violation) bool { return v.promise == c.breaks }) {
					return
				}
			}
			t.Errorf("none of %d seeds broke %q", seeds, c.breaks)
		})
	}
}
