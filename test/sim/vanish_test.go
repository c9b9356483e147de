package sim

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/chutejobs/chute/internal/control/intake"
	"github.com/chutejobs/chute/internal/gcp/topics"
	"github.com/chutejobs/chute/internal/job"
)

// vanishing is a way in which a target never answers again, as far as one attempt is concerned.
type vanishing int

const (
	stays vanishing = iota
	// neverReached fails each call before it is sent.
	neverReached
	// deleted takes the attempt with it once that runs, and reads as absent from then on.
	deleted
	// revoked refuses each call once the attempt runs.
	revoked
)

var errForbidden = errors.New("403 forbidden")

// operatorPatience is how long a clean-up stays in the outbox before an alert brings the operator.
const operatorPatience = 30 * time.Minute

func (b *backend) vanish(o *object, how vanishing) {
	o.vanished = how
	b.w.note("the target of " + o.String() + " is gone")
	if how == deleted {
		o.Phase, o.released = job.PhaseAbsent, true
	}
}

// unanswered returns the error of each call about an attempt whose target does not answer.
func (b *backend) unanswered(run job.Run, o *object) error {
	unreached := b.w.fateOf(run).vanishes == neverReached
	switch {
	case unreached && b.w.sabotage.hideUnsent:
		return errOutage
	case unreached:
		return fmt.Errorf("%w: no route to host", job.ErrNotSent)
	case o == nil:
		return nil
	case o.vanished == revoked, o.vanished == deleted && b.w.sabotage.hideDeletion:
		return errForbidden
	default:
		return nil
	}
}

// abandonStranded is the operator, who gives up a clean-up that has long waited for a target that is gone.
// A deleted cluster needs no operator.
func (w *world) abandonStranded() {
	stranded := w.store.find(func(r *job.Record) bool {
		return r.Outbox.CleanUp && w.now.Sub(r.FinishedAt) > operatorPatience &&
			slices.ContainsFunc(append([]fate{w.orderOfRecord(r).firstTarget}, w.orderOfRecord(r).fates...), func(f fate) bool {
				return f.vanishes == revoked || f.vanishes == neverReached
			})
	})
	for _, r := range stranded {
		if o := w.orderOfRecord(r); !o.abandonSent && !w.sabotage.neverAbandon {
			o.abandonSent = true
			attributes := map[string]string{topics.AttrAction: topics.ActionAbandon, topics.AttrJobID: r.ID}
			w.publish(intake.Message{Attributes: attributes}, func() {})
		}
	}
}
