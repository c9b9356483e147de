package gke

import (
	"cmp"
	"regexp"
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/job"
)

// waitReasons go from the least specific to the most.
var waitReasons = []api.Reason{
	"", api.ReasonScheduling, api.ReasonScalingUp, api.ReasonUnschedulable, api.ReasonStockOut,
	api.ReasonQuota, api.ReasonSuspended, api.ReasonContainerSetup, api.ReasonPodRefused, api.ReasonImagePull,
}

// wait finds the most specific reason for which some pod does not run. It is zero while all goes as usual.
func (s snapshot) wait(views map[int]roleView, roles []int) job.Wait {
	events := s.eventsBySubject()
	var waits []job.Wait
	for _, role := range roles {
		view := views[role]
		waits = append(waits, view.wait())
		if len(view.pods) < view.completions {
			waits = append(waits, latestWait(events[view.uid], true))
		}
		waits = append(waits, podWaits(view, events)...)
	}
	return mostSpecific(waits)
}

// stall says why a running array, none of whose tasks is active, does not start the rest.
// Its Job's events may be from long before, so they count only if no pod waits.
func (s snapshot) stall(view roleView) job.Wait {
	events := s.eventsBySubject()
	waits := podWaits(view, events)
	if len(waits) == 0 {
		waits = append(waits, latestWait(events[view.uid], true))
	}
	return cmp.Or(mostSpecific(waits), job.Wait{Reason: api.ReasonScheduling, Message: "the next tasks' pods are starting"})
}

// wrongDiskText is how Compute Engine refuses to attach a type of disk to a type of machine.
var wrongDiskText = regexp.MustCompile(`disk type cannot be used by|features are not compatible for creating instance`)

// refusal returns an outcome if a pod holds a node while it waits for something that cannot happen. Otherwise it is zero.
func (s snapshot) refusal() api.Outcome {
	for _, event := range s.events {
		if event.wait.Reason == api.ReasonContainerSetup && wrongDiskText.MatchString(event.wait.Message) {
			return api.Outcome{Reason: api.ReasonBackendRefused, Message: "the node cannot attach the pod's disk; " +
				"set `storageClass`, on the target or its node class, to one that it can: " + event.wait.Message}
		}
	}
	return api.Outcome{}
}

func (s snapshot) eventsBySubject() map[types.UID][]*eventState {
	events := map[types.UID][]*eventState{}
	for _, event := range s.events {
		events[event.subject.uid] = append(events[event.subject.uid], event)
	}
	return events
}

func podWaits(view roleView, events map[types.UID][]*eventState) (waits []job.Wait) {
	for _, pod := range view.pods {
		if pod.isWaiting() {
			waits = append(waits, explain(pod, latestWait(events[pod.uid], !pod.scheduled)))
		}
	}
	return waits
}

func mostSpecific(waits []job.Wait) job.Wait {
	return slices.MaxFunc(append(waits, job.Wait{}), func(a, b job.Wait) int {
		return cmp.Compare(slices.Index(waitReasons, a.Reason), slices.Index(waitReasons, b.Reason))
	})
}

func explain(pod *podState, event job.Wait) job.Wait {
	if !pod.scheduled && event.Reason != "" && pod.wait.Reason != "" {
		return job.Wait{Reason: event.Reason, Message: pod.wait.Message + "; " + event.Message}
	}
	return cmp.Or(pod.wait, event)
}

// latestWait returns the wait in an object's latest event, of those from before or from after it got a node.
func latestWait(events []*eventState, beforeScheduling bool) job.Wait {
	var last eventState
	for _, event := range events {
		if event.wait.Reason != "" && event.beforeScheduling() == beforeScheduling &&
			cmp.Or(event.time.Compare(last.time), cmp.Compare(event.name, last.name)) > 0 {
			last = *event
		}
	}
	return last.wait
}
