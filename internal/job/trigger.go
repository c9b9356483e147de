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

// LimitingTrigger names the trigger whose hourly limit can still hold the job, or is empty.
func (r *Record) LimitingTrigger() string {
	if r.State == api.Queued && len(r.Attempts) == 0 && (r.Reason == api.ReasonAccepted || r.IsHeld()) {
		return TriggerOf(r.Source)
	}
	return ""
}

// TriggerHold is the hold on the jobs of a trigger that is past its hourly limit.
func TriggerHold(trigger string) Hold {
	message := "the rule " + trigger + " may start no more jobs under its maxPerHour; " +
		"raise that, or end them with `chute cancel --rule " + trigger + " --state queued`"
	if trigger == JobFilesTrigger {
		message = "job files may start no more jobs under jobFiles.maxPerHour; raise that, or cancel the jobs that wait"
	}
	return Hold{Reason: api.ReasonPaused, Message: message}
}

// TriggerPause is the state of a trigger that has exceeded its hourly limit at some time.
type TriggerPause struct {
	// Limit is the limit that the trigger exceeded. It is 0 once the trigger has resumed.
	Limit int64 `firestore:"limit"`
	// Since is when the trigger was paused. It is zero in a pause that an earlier release began.
	Since time.Time `firestore:"since"`
	// Held is set once a job has been seen to wait.
	Held bool `firestore:"held"`
	// CountsFrom is when the operator had cancelled all that waited. Earlier jobs no longer count.
	CountsFrom time.Time `firestore:"forgiven"`
}
