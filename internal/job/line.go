package job

import (
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/chutejobs/chute/api"
)

// MaxPriority is the highest priority. The lowest is 0.
const MaxPriority = 99

// InLine reports whether the job waits for an admitter.
func (r *Record) InLine() bool { return r.State == api.Queued && r.Reason == api.ReasonInLine }

// Rank orders the jobs of a line, as text: by priority, then by arrival. A retry keeps its job's rank.
func (r *Record) Rank() string {
	return fmt.Sprintf("%02d/%020d/%s", MaxPriority-r.Spec.Priority, r.CreatedAt.UnixMicro(), r.ID)
}

var rankAtEnd = regexp.MustCompile(`\d{2}/\d{20}/[a-z0-9-]{1,63}$`)

// IsRank reports whether a text has the form of a rank.
func IsRank(text string) bool { return text != "" && TrimRank(text) == "" }

// TrimRank returns a key without the rank at its end.
func TrimRank(key string) string { return rankAtEnd.ReplaceAllString(key, "") }

// Lane names the accelerators that the job needs. Jobs of one lane never pass each other.
func (r *Record) Lane() string { return strings.Join(r.Claim().Accelerators(), "+") }

// joinLine sets no timer, so that a backlog costs nothing while it waits. Sweep serves each line instead.
func (d *decider) joinLine() Action {
	d.Deadline, d.DueAt = time.Time{}, time.Time{}
	d.enter(api.Queued, api.ReasonInLine, "waiting its turn in the queue "+d.Queue, d.now)
	return ActionWait
}

// MovesLine reports whether the change from before to r can let a job of its queue be admitted.
func (r *Record) MovesLine(before *Record) bool {
	return r.InLine() != before.InLine() || before.Stage() != "" && r.Stage() == ""
}

// Overflow returns where the next attempt goes if its cluster is full, and
// reports whether it goes elsewhere at all.
func (r *Record) Overflow() (api.Placement, bool) {
	if !r.Spec.Targets[r.Spec.targetIndex(r.Next.Target)].NextWhenFull {
		return api.Placement{}, false
	}
	return r.Spec.fallback(r.Next)
}

// Admit returns a waiting job's record with its next attempt begun. full lists the targets that were passed over.
func Admit(record Record, full []string, now time.Time) Record {
	admitted := record.clone()
	admitted.beginAttempt(full, now)
	return admitted
}

// AdmissionFence is the document that each admission to a queue or a cluster rewrites, so
// that if two admitters saw the same free capacity, only one can commit.
type AdmissionFence struct {
	Name string
	// Version is the store's mark of the copy that was read; zero if it was never stored.
	Version time.Time
	// CommonSizes is the store's note of the sizes that many of a queue's live jobs had. It only saves reads.
	CommonSizes []string
}

// QueueFence names a queue's fence.
func QueueFence(queue string) string { return "queue-" + queue }
