package sim

import (
	"errors"
	"slices"
	"time"
)

// stormLength is when the faults stop, after which every job must end.
const stormLength = 40 * time.Minute

type service string

const (
	storeService   service = "store"
	backendService service = "backend"
	filesService   service = "files"
	eventsService  service = "events"
)

var (
	errThrottled = errors.New("429 too many requests")
	errOutage    = errors.New("503 unavailable")
	errReplyLost = errors.New("502 bad gateway")
)

// faults holds the chance of each fault, per call or per message. The zero value has none.
type faults struct {
	crash, pause, throttle, loseReply float64
	dropHint, duplicate, delay        float64
	// falseConflict is a write that reports a conflict without a rival: it was
	// aborted, or applied and then repeated by the client.
	falseConflict float64
	lateCreate    float64
	// partialCreate is a launch of a group that fails after its first object.
	partialCreate float64
	// refuse is a refusal that the next call may not meet, as when a permission is being changed.
	refuse  float64
	outages []outage
}

type outage struct {
	service     service
	from, until time.Duration
}

// randomFaults leaves some kinds out of each run, since a frequent fault hides the rare ones.
func randomFaults(s *scheduler) faults {
	rate := func(highest float64) float64 {
		if s.chance(0.35) {
			return 0
		}
		return highest * s.rand.Float64()
	}
	f := faults{
		crash: rate(0.08), pause: rate(0.08), throttle: rate(0.3), loseReply: rate(0.2),
		dropHint: rate(1), duplicate: rate(0.6), delay: rate(0.5),
		falseConflict: rate(0.1), lateCreate: rate(0.5), refuse: rate(0.1), partialCreate: rate(0.6),
	}
	for _, service := range []service{storeService, backendService, filesService, eventsService} {
		if s.chance(0.3) {
			from := s.upTo(10 * time.Minute)
			f.outages = append(f.outages, outage{service, from, from + s.upTo(stormLength-from)})
		}
	}
	return f
}

func (w *world) strikes(p float64) bool { return w.elapsed() < stormLength && w.chance(p) }

func (w *world) isDown(s service) bool {
	return slices.ContainsFunc(w.faults.outages, func(o outage) bool {
		return o.service == s && o.from <= w.elapsed() && w.elapsed() < o.until
	})
}

// call is the only way from a worker to the world. The effect happens at one
// instant; anything else may happen before it, and between it and the reply.
func (w *world) call(s service, what string, effect func() error) error {
	if !w.survive() {
		return errCrashed
	}
	var err error
	switch {
	case w.isDown(s):
		err = errOutage
	case w.strikes(w.faults.throttle):
		err = errThrottled
	default:
		err = effect()
		if w.strikes(w.faults.loseReply) {
			err = errReplyLost
		}
	}
	if err != nil {
		what += ": " + err.Error()
	}
	w.note(string(s) + " " + what)
	if !w.survive() {
		return errCrashed
	}
	return err
}

// survive takes the running worker past one point at which it can pause or crash.
func (w *world) survive() bool {
	if w.running.crashed {
		return false
	}
	delay := w.latency()
	if w.strikes(w.faults.pause) {
		w.note("pauses")
		delay = w.upTo([]time.Duration{20 * time.Second, 3 * time.Minute, 20 * time.Minute}[w.rand.IntN(3)])
	}
	w.suspend(delay)
	w.crashPoints++
	if w.crashPoints == w.crashAt || w.strikes(w.faults.crash) {
		w.note("crashes")
		w.running.crashed = true
	}
	return !w.running.crashed
}
