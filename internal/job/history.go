package job

import (
	"slices"
	"strings"
	"time"

	"github.com/chutejobs/chute/api"
)

// These keep a record far below Firestore's document limit.
const (
	maxMessageSize = 4 << 10
	maxDetailSize  = 1 << 10
	maxLogTailSize = 32 << 10
	maxHistory     = 64
	maxWarnings    = 16
)

// enter sets the state. Only a new state or reason makes history; a new message
// for the same wait replaces the old one.
func (r *Record) enter(state api.State, reason api.Reason, message string, now time.Time) {
	isNews := state != r.State || reason != r.Reason
	r.State, r.Reason, r.Message = state, reason, clip(message, maxMessageSize)
	r.HeldBy = ""
	if !isNews {
		return
	}
	if len(r.History) == maxHistory {
		// The beginning and the latest events say the most.
		r.History = slices.Delete(r.History, maxHistory/4, maxHistory/4+1)
	}
	r.History = append(r.History, api.Transition{State: state, Reason: reason, Message: clip(message, maxDetailSize), Time: now})
}

// since is when the job took on its present state and reason.
func (r *Record) since() time.Time { return r.History[len(r.History)-1].Time }

// Warn adds a warning for the job's owner, once.
func (r *Record) Warn(warning string) {
	warning = clip(warning, maxDetailSize)
	if warning != "" && len(r.Warnings) < maxWarnings && !slices.Contains(r.Warnings, warning) {
		r.Warnings = append(r.Warnings, warning)
	}
}

// clip bounds text, and makes it valid UTF-8 so that it reads back as it was stored.
func clip(text string, size int) string {
	text = strings.ToValidUTF8(text, "\uFFFD")
	if len(text) <= size {
		return text
	}
	const ellipsis = "…"
	return strings.ToValidUTF8(text[:size-len(ellipsis)], "") + ellipsis
}
