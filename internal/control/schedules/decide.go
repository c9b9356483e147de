package schedules

import (
	"cmp"
	"time"

	"github.com/chutejobs/chute/internal/control/intake"
	"github.com/chutejobs/chute/internal/job"
	"github.com/chutejobs/chute/internal/spec/config"
	"github.com/chutejobs/chute/internal/spec/timetable"
)

// progress is a schedule with its state. Its methods do no I/O.
type progress struct {
	config.Schedule
	job.ScheduleState
	ticks timetable.Timetable
}

// progressOf begins now for a schedule that is new, or whose times have changed.
func progressOf(s config.Schedule, state job.ScheduleState, now time.Time) (progress, error) {
	if timing := s.Cron + " " + cmp.Or(s.TimeZone, "UTC"); timing != state.Timing {
		state.Timing = timing
		if now.After(state.DecidedUntil) { // Another worker's clock may be ahead.
			state.DecidedUntil = now
		}
	}
	ticks, err := s.Timetable()
	return progress{s, state, ticks}, err
}

// jobsToRead names the jobs that the next decision depends on. Between ticks there are none.
func (p progress) jobsToRead(now time.Time) []string {
	if p.Starting || !p.ticks.Latest(p.DecidedUntil, now).IsZero() {
		return p.lastJobs()
	}
	return nil
}

func (p progress) lastJobs() (ids []string) {
	for _, run := range []job.ScheduleRun{p.LastTick, p.LastManual} {
		if run.JobID != "" {
			ids = append(ids, run.JobID)
		}
	}
	return ids
}

// decide returns the next state. jobs has the latest retry of each of jobsToRead that exists.
func (p progress) decide(jobs map[string]job.Record, now time.Time) job.ScheduleState {
	next := p.ScheduleState
	if _, isRecorded := jobs[p.LastTick.JobID]; p.Starting && !isRecorded {
		return next // Another worker may be recording it, so it cannot be dropped for a later tick.
	}
	next.Starting = false
	tick := p.ticks.Latest(p.DecidedUntil, now).UTC()
	if tick.IsZero() {
		return next
	}
	next.DecidedUntil = tick
	for _, id := range p.lastJobs() {
		if last, exists := jobs[id]; exists && !last.State.Terminal() && p.Overlap != config.OverlapAllow {
			next.LastSkip, next.Skips = job.ScheduleRun{At: tick, JobID: last.ID}, p.Skips+1
			return next
		}
	}
	next.LastTick = job.ScheduleRun{At: tick, JobID: intake.Run{Schedule: p.Name, At: tick}.JobID()}
	next.Starting, next.Skips = true, 0
	return next
}
