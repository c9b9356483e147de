package display

import "github.com/chutejobs/chute/api"

// A Tone is a group of states that share a colour. The console's style sheet has a class for each.
type Tone string

// The tones.
const (
	Waiting   Tone = "waiting"
	Running   Tone = "running"
	Succeeded Tone = "succeeded"
	Failed    Tone = "failed"
	Cancelled Tone = "cancelled"
)

// Tones lists the tones in the order of a job's life.
func Tones() []Tone { return []Tone{Waiting, Running, Succeeded, Failed, Cancelled} }

// ToneOf returns the group that a state belongs to.
func ToneOf(state api.State) Tone {
	switch state {
	case api.Running, api.Stopping:
		return Running
	case api.Succeeded:
		return Succeeded
	case api.Failed, api.Rejected:
		return Failed
	case api.Cancelled:
		return Cancelled
	default:
		return Waiting
	}
}

// States returns the states in the group. There are none if t is not a tone.
func (t Tone) States() []api.State {
	var states []api.State
	for _, state := range api.States() {
		if ToneOf(state) == t {
			states = append(states, state)
		}
	}
	return states
}
