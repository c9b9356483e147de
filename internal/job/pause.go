package job

import (
	"fmt"
	"slices"
	"time"
)

// Scope is what an operator pauses: one queue, one rule or, if it names neither, everything.
type Scope struct {
	Queue string `json:"queue,omitempty" firestore:"queue"`
	Rule  string `json:"rule,omitempty"  firestore:"rule"`
}

// Covers reports whether the job is in the scope.
func (s Scope) Covers(r *Record) bool {
	switch {
	case s.Queue != "":
		return r.Queue == s.Queue
	case s.Rule != "":
		return slices.Contains(r.rules(), s.Rule)
	}
	return true
}

// Name is the scope as the subject of a sentence.
func (s Scope) Name() string {
	switch {
	case s.Queue != "":
		return "the queue " + s.Queue
	case s.Rule != "":
		return "the rule " + s.Rule
	}
	return "the whole installation"
}

// ResumeCommand is the command that ends the scope's pause.
func (s Scope) ResumeCommand() string {
	switch {
	case s.Queue != "":
		return "chute resume --queue " + s.Queue
	case s.Rule != "":
		return "chute resume --rule " + s.Rule
	}
	return "chute resume --all"
}

// PauseOrder is an operator's pause or resume.
type PauseOrder struct {
	Scope
	// Serial is one more than that of the scope's last order. So an order that comes late or twice changes nothing.
	Serial int64 `json:"serial" firestore:"serial"`
	Paused bool  `json:"paused" firestore:"paused"`
	// By is who the sender says that it is.
	By     string `json:"by"               firestore:"by"`
	Reason string `json:"reason,omitempty" firestore:"reason"`
	// At is when the order was stored.
	At time.Time `json:"at,omitzero" firestore:"at"`
}

// MaxPauseText bounds the bytes of each text in a PauseOrder.
const MaxPauseText = 500

// Validate reports what is wrong with an order.
func (o PauseOrder) Validate() error {
	switch {
	case o.Queue != "" && o.Rule != "":
		return fmt.Errorf("a pause names both the queue %q and the rule %q", o.Queue, o.Rule)
	case max(len(o.Queue), len(o.Rule), len(o.By), len(o.Reason)) > MaxPauseText:
		return fmt.Errorf("the reason for a pause, and each name in it, may have at most %d bytes", MaxPauseText)
	}
	return nil
}

// Key is the Hold.Key of the pause. It differs for each order,
// so the jobs that an earlier pause held get the message of the present one.
func (o PauseOrder) Key() string {
	return fmt.Sprintf("%spause:%s:%s:%d", HoldKeyPrefix, o.Queue, o.Rule, o.Serial)
}

// Describe says who paused what, when and why.
func (o PauseOrder) Describe() string {
	text := fmt.Sprintf("%s was paused by %s at %s", o.Name(), o.By, o.At.UTC().Format(time.RFC3339))
	if o.Reason != "" {
		text += ": " + o.Reason
	}
	return text + "; `" + o.ResumeCommand() + "` ends that"
}
