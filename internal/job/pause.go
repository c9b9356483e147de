package job

import (
	"time"

	"github.com/chutejobs/chute/api"
)

// JobFilesTrigger is the trigger that all job files share. No rule can have this name.
const JobFilesTrigger = "(job files)"

// TriggerOf names the rule, or the job files, whose hourly limit the job counts against.
// It is empty if there is none.
func TriggerOf(s api.Source) string {
	switch {
	case s.Type == api.FromJobFile:
		return JobFilesTrigger
	case s.Backfill:
		return ""
	}
	return s.Rule
}

// NeedsPause reports whether the next decision needs to know if the job's trigger is paused.
func (r *Record) NeedsPause() bool {
	return r.State == api.Queued && (r.Reason == api.ReasonAccepted || r.IsPaused()) && TriggerOf(r.Source) != "" &&
		!r.CancelRequested
}

// IsPaused reports whether the job waits for its trigger to resume.
func (r *Record) IsPaused() bool { return r.State == api.Queued && r.Reason == api.ReasonPaused }

// pause sets no timer, since Sweep hands out the jobs of a trigger that resumes.
func (d *decider) pause() Action {
	message := "the rule " + d.Source.Rule + " may start no more jobs under its maxPerHour; " +
		"raise that, or end them with `chute cancel --rule " + d.Source.Rule + " --state queued`"
	if d.Source.Type == api.FromJobFile {
		message = "job files may start no more jobs under jobFiles.maxPerHour; raise that, or cancel the jobs that wait"
	}
	d.DueAt = time.Time{}
	d.enter(api.Queued, api.ReasonPaused, message, d.now)
	return ActionWait
}

// Pause is the state of a trigger that has exceeded its hourly limit at some time.
type Pause struct {
	// Limit is the limit that the trigger exceeded. It is 0 once the trigger has resumed.
	Limit int64 `firestore:"limit"`
	// Held is set once a job has been seen to wait.
	Held bool `firestore:"held"`
	// CountsFrom is when the operator had cancelled all that waited. Earlier jobs no longer count.
	CountsFrom time.Time `firestore:"forgiven"`
}
