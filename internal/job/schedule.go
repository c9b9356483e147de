package job

import "time"

// Schedules is what an installation remembers of its schedules.
type Schedules struct {
	ByName map[string]ScheduleState
	// Version is zero until the first write.
	Version time.Time
}

// ScheduleState is how far one schedule has got.
type ScheduleState struct {
	// Timing is the cron expression and the zone that DecidedUntil is about.
	Timing string `firestore:"timing"`
	// DecidedUntil is the time up to which no further tick will run.
	DecidedUntil time.Time `firestore:"decidedUntil"`
	// LastTick is the last tick that was to run, and LastManual the last run that someone asked for.
	LastTick   ScheduleRun `firestore:"lastTick"`
	LastManual ScheduleRun `firestore:"lastManual"`
	// Starting is set until the job of LastTick is known to have a record.
	Starting bool `firestore:"starting"`
	// LastSkip is the last tick that was skipped, with the job that had not ended.
	LastSkip ScheduleRun `firestore:"lastSkip"`
	// Skips counts the ticks that were skipped since LastTick.
	Skips int `firestore:"skips"`
}

// ScheduleRun is a time on a schedule, and a job.
type ScheduleRun struct {
	At    time.Time `firestore:"at"    json:"at"`
	JobID string    `firestore:"jobId" json:"jobId"`
}
