package conformance

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/app"
	"github.com/chutejobs/chute/internal/backend"
	"github.com/chutejobs/chute/internal/control/intake"
	"github.com/chutejobs/chute/internal/job"
	"github.com/chutejobs/chute/internal/spec/config"
	"github.com/chutejobs/chute/test/expect"
	"github.com/chutejobs/chute/test/harness"
)

// attempt is driven through the driver's client alone. It has no record, so nothing else touches it.
type attempt struct {
	backend.Client
	t   *testing.T
	run job.Run
}

func (s subject) attempt(t *testing.T, request string) *attempt {
	t.Helper()
	cfg, err := config.Parse("chute.yaml", []byte(s.config))
	expect.NoError(t, err)
	record := intake.Parse("a.job.yaml", []byte(request), "key").Record(cfg, strings.Repeat("0", job.NonceLength), app.Now())
	if record.State == api.Rejected {
		t.Fatal(record.Message)
	}
	run, _ := record.FirstRun("only")
	return &attempt{s.Local.App.Backends, t, run}
}

func (a *attempt) launch() job.Observation {
	a.t.Helper()
	seen, err := a.Launch(a.t.Context(), a.run)
	expect.NoError(a.t, err)
	a.run.Attempt.BackendUID = seen.UID
	return seen
}

func (a *attempt) await(phase job.Phase) (seen job.Observation) {
	a.t.Helper()
	harness.Eventually(a.t, func() (err error) {
		if seen, err = a.Observe(a.t.Context(), a.run); err == nil && seen.Phase != phase {
			err = fmt.Errorf("the attempt is %+v, want %s", seen, phase)
		}
		return err
	})
	return seen
}

func TestAnAttemptThatWasNeverLaunchedIsAbsentAndNoError(t *testing.T) {
	onEachBackend(t, func(t *testing.T, s subject) {
		a := s.attempt(t, script("true"))
		expect.NoError(t, a.Stop(t.Context(), a.run))
		expect.NoError(t, a.Release(t.Context(), a.run))
		if tail, err := a.LogTail(t.Context(), a.run); tail != "" || err != nil {
			t.Errorf("the log is %q (%v)", tail, err)
		}
		if seen, err := a.Observe(t.Context(), a.run); seen.Phase != job.PhaseAbsent || err != nil {
			t.Errorf("the attempt is %+v (%v)", seen, err)
		}
	})
}

func TestLaunchesAtOnceAndAfterTheEndRunTheProgramOnce(t *testing.T) {
	onEachBackend(t, func(t *testing.T, s subject) {
		runs := harness.WriteFile(t, "runs", "")
		a := s.attempt(t, script("echo ran >>'"+runs+"'"))
		var launches errgroup.Group
		uids := make([]string, 4)
		for i := range uids {
			launches.Go(func() error {
				seen, err := a.Launch(t.Context(), a.run)
				uids[i] = seen.UID
				return err
			})
		}
		expect.NoError(t, launches.Wait())
		seen := a.await(job.PhaseEnded)
		if seen.Outcome.Reason != api.ReasonCompleted || seen.StartedAt.Before(a.run.Attempt.SubmittedAt) ||
			seen.FinishedAt.Before(seen.StartedAt) {
			t.Errorf("the attempt is %+v, want a success with its times in order", seen)
		}
		expect.NoError(t, a.Stop(t.Context(), a.run))
		expect.NoError(t, a.Release(t.Context(), a.run))
		expect.NoError(t, a.Release(t.Context(), a.run))
		late := a.launch()
		uids = slices.Compact(append(uids, late.UID))
		if len(uids) != 1 || uids[0] == "" || late.Outcome.Reason != api.ReasonCompleted {
			t.Errorf("the launches gave the ids %q, and the last %+v", uids, late)
		}
		if text, err := os.ReadFile(runs); string(text) != "ran\n" {
			t.Errorf("the program's runs are %q (%v), want one", text, err)
		}
	})
}

func TestAStoppedAttemptKeepsItsNameAndIsNoSuccess(t *testing.T) {
	onEachBackend(t, func(t *testing.T, s subject) {
		a := s.attempt(t, script(forever))
		first := a.launch()
		a.await(job.PhaseRunning)
		expect.NoError(t, a.Stop(t.Context(), a.run))
		expect.NoError(t, a.Stop(t.Context(), a.run))
		a.await(job.PhaseEnded)
		late := a.launch()
		if late.UID != first.UID || late.Phase != job.PhaseEnded || late.Outcome.Reason != api.ReasonCancelled {
			t.Errorf("a late launch found %+v, want %s, cancelled", late, first.UID)
		}
	})
}

func TestLogsStartAtTheGivenTime(t *testing.T) {
	onEachBackend(t, func(t *testing.T, s subject) {
		a := s.attempt(t, script("echo one; sleep 0.2; echo; echo ' two'; printf unfinished"))
		a.launch()
		a.await(job.PhaseEnded)
		read := func(since time.Time) (lines []job.LogLine) {
			expect.NoError(t, a.Logs(t.Context(), a.run, since, func(line job.LogLine) { lines = append(lines, line) }))
			return lines
		}
		all := read(time.Time{})
		if text := job.JoinLog(all); text != "one\n\n two\nunfinished\n" {
			t.Fatalf("the log is %q", text)
		}
		if text := job.JoinLog(read(all[1].Time)); text != "\n two\nunfinished\n" {
			t.Errorf("from the second line on, the log is %q", text)
		}
	})
}
