package console

import (
	"cmp"
	"slices"
	"time"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/backend"
	"github.com/chutejobs/chute/internal/gcp"
	"github.com/chutejobs/chute/internal/job"
	"github.com/chutejobs/chute/internal/ui/display"
)

// queued is the tone of the time before an attempt, which Chute spends and not the backend.
const queued display.Tone = "queued"

// timeline has a job's attempts on one scale, from its creation to its end or the present.
type timeline struct {
	Lanes []lane
	Ticks []tick
}

type lane struct {
	api.Attempt
	Waited, Ran time.Duration
	Bar         []segment
	Links       []gcp.Link
}

type tick struct {
	At    float64
	Label string
}

func drawTimeline(r *job.Record, settings gcp.Settings, now time.Time) (t timeline) {
	end := cmp.Or(r.FinishedAt, now)
	whole := max(end.Sub(r.CreatedAt), time.Millisecond)
	// Backends' clocks differ from ours, so every time is clamped to the job's lifetime.
	position := func(at time.Time) float64 { return min(max(float64(at.Sub(r.CreatedAt))/float64(whole), 0), 1) }
	free := r.CreatedAt
	for _, a := range r.Attempts {
		l := lane{Attempt: a, Links: backend.Links(r.Run(a.Number), settings)}
		l.Waited, l.Ran = a.Durations(end)
		draw := func(shade display.Tone, what string, from, to time.Time) {
			if share := position(to) - position(from); share > 0 {
				l.Bar = append(l.Bar, segment{shade, position(from), share, what + " for " + display.Span(to.Sub(from))})
			}
		}
		finished := cmp.Or(a.FinishedAt, end)
		started := cmp.Or(a.StartedAt, finished)
		draw(queued, "queued", free, a.SubmittedAt)
		draw(display.Waiting, "waited for a machine", a.SubmittedAt, started)
		draw(l.Tone(), "ran", started, finished)
		t.Lanes, free = append(t.Lanes, l), finished
	}
	const mostTicks, roomForLabel = 6, 0.85
	for step, at := roundStep(whole, mostTicks), time.Duration(0); float64(at)/float64(whole) < roomForLabel; at += step {
		t.Ticks = append(t.Ticks, tick{float64(at) / float64(whole), display.Span(at)})
	}
	return t
}

// Legend names the tones that the lanes use.
func (t timeline) Legend() []segment {
	return slices.DeleteFunc([]segment{
		{Tone: queued, Title: "queued"},
		{Tone: display.Waiting, Title: "waiting for a machine"},
		{Tone: display.Running, Title: "running"},
		{Tone: display.Succeeded, Title: "ran and succeeded"},
		{Tone: display.Failed, Title: "ran and failed"},
		{Tone: display.Cancelled, Title: "ran until cancelled"},
	}, func(key segment) bool {
		return !slices.ContainsFunc(t.Lanes, func(l lane) bool {
			return slices.ContainsFunc(l.Bar, func(s segment) bool { return s.Tone == key.Tone })
		})
	})
}

// Tone is that of the attempt's outcome, or of what it does now.
func (l lane) Tone() display.Tone {
	switch {
	case l.IsFailure():
		return display.Failed
	case l.Reason == api.ReasonCompleted:
		return display.Succeeded
	case l.Reason == api.ReasonCancelled:
		return display.Cancelled
	case l.StartedAt.IsZero():
		return display.Waiting
	default:
		return display.Running
	}
}
