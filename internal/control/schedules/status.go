package schedules

import (
	"cmp"
	"time"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/job"
	"github.com/chutejobs/chute/internal/spec/config"
)

// lateness is many sweeps past a tick.
const lateness = 10 * time.Minute

// Status is a schedule as people see it. Its times are in the schedule's zone.
type Status struct {
	Name     string `json:"name"`
	Cron     string `json:"cron"`
	TimeZone string `json:"timeZone"`
	// Last is the latest run, at a tick or on request.
	Last job.ScheduleRun `json:"last,omitzero"`
	// LastState is that of its job, while that has a record.
	LastState api.State `json:"lastState,omitempty"`
	// Next is the first tick that has neither run nor been skipped.
	Next    time.Time `json:"next"`
	Overdue bool      `json:"overdue,omitempty"`
	// LastSkip is the last tick that was skipped, with the job that had not ended.
	LastSkip job.ScheduleRun `json:"lastSkip,omitzero"`
	// Skips counts the ticks that were skipped since one ran.
	Skips int `json:"skips,omitempty"`
}

// StatusOf describes a schedule, but for LastState.
func StatusOf(s config.Schedule, state job.ScheduleState, now time.Time) (Status, error) {
	p, err := progressOf(s, state, now)
	if err != nil {
		return Status{}, err
	}
	status := Status{
		Name: s.Name, Cron: s.Cron, TimeZone: cmp.Or(s.TimeZone, "UTC"),
		Last: p.LastTick, Next: p.ticks.Next(p.DecidedUntil), LastSkip: p.LastSkip, Skips: p.Skips,
	}
	zone := status.Next.Location()
	if p.Starting {
		status.Next = p.LastTick.At.In(zone)
	}
	if p.LastManual.At.After(p.LastTick.At) {
		status.Last = p.LastManual
	}
	for _, run := range []*job.ScheduleRun{&status.Last, &status.LastSkip} {
		if run.JobID != "" {
			run.At = run.At.In(zone)
		}
	}
	status.Overdue = now.Sub(status.Next) > lateness
	return status, nil
}
