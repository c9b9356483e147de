package job

import (
	"hash/crc32"
	"time"

	"github.com/chutejobs/chute/api"
)

// Slot is one of the parts into which jobs are divided, so that a sweep has the time to resync one.
// Records and backends' labels hold it, so the division must not change.
type Slot int

const slots = 12

// SlotOf returns a job's slot.
func SlotOf(id string) Slot { return Slot(crc32.ChecksumIEEE([]byte(id)) % slots) }

// SlotAt returns the slot whose turn it is. Each has a minute.
func SlotAt(t time.Time) Slot { return Slot(t.Unix() / 60 % slots) }

// RoundAt numbers the rounds, in each of which every slot has one turn.
func RoundAt(t time.Time) int64 { return t.Unix() / 60 / slots }

// ListableSettings are the TargetSettings of a backend that can list its live attempts.
type ListableSettings interface {
	// ListKey is the same for targets that one listing covers.
	ListKey() string
}

// ListKey names the listing in which the job's attempt should be. It is empty if the backend
// has none, and in the states whose own timers are short.
func (r *Record) ListKey() string {
	if r.State != api.Pending && r.State != api.Running {
		return ""
	}
	if settings, ok := r.liveTarget().Settings.(ListableSettings); ok {
		return settings.ListKey()
	}
	return ""
}

// Listed is what a listing shows of a live attempt.
type Listed struct {
	Running, HasFailedTask bool
}

// Expected is what a record says that a listing will show.
type Expected struct {
	JobID, BackendName string
	running, group     bool
}

// Expected is for a record that has a ListKey.
func (r *Record) Expected() Expected {
	return Expected{JobID: r.ID, BackendName: r.Current().BackendName, running: r.State == api.Running, group: r.Spec.IsGroup()}
}

// IsIn reports whether a listing, by backend name, has no news of the attempt.
func (e Expected) IsIn(listing map[string]Listed) bool {
	listed, live := listing[e.BackendName]
	hasStarted := listed.Running && !e.running
	hasLostReplica := listed.HasFailedTask && e.group
	return live && !hasStarted && !hasLostReplica
}
