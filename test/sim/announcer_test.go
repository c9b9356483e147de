package sim

import (
	"context"
	"maps"

	"github.com/chutejobs/chute/internal/job"
)

// announcer is the completions topic.
type announcer struct {
	w         *world
	published []job.Event
}

func (a *announcer) PublishEvent(_ context.Context, event job.Event) error {
	return a.w.call(eventsService, "announce "+event.Attributes["jobId"], func() error {
		event.Attributes = maps.Clone(event.Attributes)
		if a.w.sabotage.restampEvents {
			event.Attributes["ce-time"] = a.w.now.String()
		}
		a.w.checkAnnouncement(event)
		a.published = append(a.published, event)
		return nil
	})
}

// first returns the first copy of an event.
func (a *announcer) first(eventID string) (job.Event, bool) {
	for _, event := range a.published {
		if event.Attributes["ce-id"] == eventID {
			return event, true
		}
	}
	return job.Event{}, false
}
