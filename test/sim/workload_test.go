package sim

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/control/intake"
	"github.com/chutejobs/chute/internal/gcp/topics"
	"github.com/chutejobs/chute/internal/job"
	"github.com/chutejobs/chute/internal/spec/rule"
)

// order is one telling of a story. The checks know its records by their labels
// alone, and so do not rely on the ids that they are checking.
type order struct {
	story
	name, key                      string
	cancelSent, cancelAcknowledged bool
	abandonSent                    bool
}

// id is known beforehand only for an order with a key.
func (o *order) id() string { return api.JobID(o.name, o.key) }

func (w *world) fateOf(run job.Run) fate {
	o := w.orderOfRun(run)
	switch {
	case run.Spec.Pack == nil:
		fates := w.fatesOf(o, run.JobID)
		return fates[min(run.Attempt.Number, len(fates))-1]
	case run.Target.Name == "first":
		return o.firstTarget
	default:
		return fate{}
	}
}

// orderOfRun does not read the job's record, which a sabotaged store may have dropped.
func (w *world) orderOfRun(run job.Run) *order {
	if run.Spec.Pack != nil {
		return w.orderOf(w.store.peek(run.Spec.Pack.Members[0]).Labels)
	}
	return w.orderOf(run.Labels)
}

// orderOfRecord takes a pack for its first member.
func (w *world) orderOfRecord(r *job.Record) *order {
	if r.IsPack() {
		r = w.store.peek(r.Spec.Pack.Members[0])
	}
	return w.orderOf(r.Labels)
}

// contents names the different requests that the order sends.
func (o *order) contents() []string {
	switch {
	case o.rival:
		return []string{"original", "rival"}
	case o.correction != "":
		return []string{"original", corrected}
	default:
		return []string{"original"}
	}
}

func (o *order) request(content string) string {
	text := fmt.Sprintf("name: %s\nimage: docker.io/library/alpine:3\nlabels: {order: %[1]s, content: %s}\n", o.name, content)
	if o.key != "" {
		text += "key: " + o.key + "\n"
	}
	if content == corrected {
		return text + o.correction
	}
	return text + o.yaml
}

func (w *world) orderOf(labels map[string]string) *order {
	return w.orders[slices.IndexFunc(w.orders, func(o *order) bool { return o.name == labels["order"] })]
}

// recordsOf leaves out the jobs and the resumes of a pipeline, which have its labels.
func (w *world) recordsOf(o *order, content string) []*job.Record {
	isOther := func(r *job.Record) bool {
		return r.IsPack() || r.Pipeline != "" || r.RetryOf != "" || r.Labels["order"] != o.name || r.Labels["content"] != content
	}
	all := append(w.store.find(func(*job.Record) bool { return true }), w.replaced...)
	return slices.DeleteFunc(all, isOther)
}

func (w *world) placeOrders() {
	chosen := w.stories
	if len(chosen) == 0 {
		for range 1 + w.rand.IntN(3) {
			chosen = append(chosen, stories[w.rand.IntN(len(stories))])
		}
	}
	for _, story := range chosen {
		w.tell(story)
	}
	for _, o := range w.orders {
		w.note(o.name + " is: " + o.title)
		w.submitOrder(o)
	}
}

// tell adds the orders of one story.
func (w *world) tell(s story) {
	var told []*order
	for range s.copies + 1 {
		told = append(told, w.addOrder(s))
	}
	if s.beside != nil {
		w.tell(*s.beside)
	}
	switch {
	case s.cycle:
		told = append(told, w.addOrder(*s.then))
		for i, o := range told {
			o.runAfter(told[(i+1)%len(told)])
		}
	case s.then != nil:
		w.addOrder(*s.then).runAfter(told...)
	}
}

func (o *order) runAfter(others ...*order) {
	var ids []string
	for _, other := range others {
		other.key = "the-key"
		ids = append(ids, other.id())
	}
	o.yaml += "after: [" + strings.Join(ids, ", ") + "]"
}

func (w *world) addOrder(s story) *order {
	o := &order{story: s, name: fmt.Sprint("order", len(w.orders))}
	if s.pipeline != nil {
		o.yaml += s.pipeline.yaml()
	}
	o.yaml = strings.ReplaceAll(o.yaml, "NUMBER", fmt.Sprint(len(w.orders)))
	if s.rival || s.correction != "" || s.cancel != never || !s.byRule && w.chance(0.5) {
		o.key = "the-key"
	}
	w.orders = append(w.orders, o)
	return o
}

func (w *world) submitOrder(o *order) {
	start := 2 * time.Minute
	if o.copies == 0 && o.beside == nil || o.byRule || w.chance(0.3) {
		start += w.upTo(5 * time.Minute)
	}
	for _, content := range o.contents() {
		if content == corrected && w.chance(0.7) {
			start += w.upTo(time.Minute)
		}
		w.after(start, func() { w.sendRequest(o, content) })
		// Only a key makes it safe to publish twice.
		if o.key != "" && w.chance(0.4) {
			w.after(start+w.upTo(10*time.Minute), func() { w.sendRequest(o, content) })
		}
	}
	cancel := func() { w.sendCancel(o) }
	switch o.cancel {
	case beforeRequest:
		w.after(0, cancel)
	case withRequest:
		w.after(start+w.latency(), cancel)
	case later:
		w.after(start+w.upTo(longestRun), cancel)
	case never, duringRelaunch, duringExpansion: // The backend and the store know when these are due.
	}
}

func (w *world) sendRequest(o *order, content string) {
	acknowledged := func() { w.checkRequestAcknowledged(o, content) }
	if o.byRule {
		upload := rule.Object{Bucket: inbox, Name: floodRule + "/" + o.name, Generation: 1, Size: 1}
		w.deliver(func(ctx context.Context) error { return w.intake.Upload(ctx, upload) }, acknowledged)
		return
	}
	if w.chance(0.7) {
		w.publish(intake.Message{Data: []byte(o.request(content))}, acknowledged)
		return
	}
	upload := rule.Object{Bucket: inbox, Name: fmt.Sprintf("%d.job.yaml", len(w.files.inbox)), Generation: 1}
	w.files.inbox[upload.Name] = o.request(content)
	w.deliver(func(ctx context.Context) error { return w.intake.Upload(ctx, upload) }, acknowledged)
}

func (w *world) sendCancel(o *order) {
	o.cancelSent = true
	w.note("cancel " + o.idToCancel())
	attributes := map[string]string{topics.AttrAction: topics.ActionCancel, topics.AttrJobID: o.idToCancel()}
	w.publish(intake.Message{Attributes: attributes}, func() {
		o.cancelAcknowledged = true
		w.checkCancelAcknowledged(o)
	})
}

func (o *order) idToCancel() string {
	if p := o.pipeline; p != nil && p.cancelOnly != (part{}) {
		return api.StepJobID(o.id(), p.cancelOnly.step, p.cancelOnly.item)
	}
	return o.id()
}

// wasCancelled reports whether a cancel of this very job has been acknowledged.
func (w *world) wasCancelled(r *job.Record) bool {
	o := w.orderOf(r.Labels)
	return o.cancelAcknowledged && o.idToCancel() == r.ID
}

func (w *world) publish(m intake.Message, acknowledged func()) {
	m.ID, m.PublishTime = fmt.Sprint(w.rand.Uint64()), w.now
	w.deliver(func(ctx context.Context) error { return w.intake.Message(ctx, m) }, acknowledged)
}
