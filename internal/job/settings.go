package job

import (
	"encoding/json"
	"time"

	"github.com/chutejobs/chute/internal/job/driverjson"
)

// TargetSettings is what a driver stores about a target, so that it can run and follow the job there.
type TargetSettings interface {
	// Kind is the driver's name.
	Kind() string
	// Format returns the lowest stored format that can hold these settings.
	Format() int
	// WatchKey is the same for targets that share a watcher. It is empty if the backend announces its changes.
	WatchKey() string
	// NodesKey is the same for targets that share nodes. It is empty if the backend makes machines as needed.
	NodesKey() string
}

// MachineSettings is what a driver stores about the machine of one replica or task.
type MachineSettings interface {
	// Kind names the field that holds the settings, such as "vm".
	Kind() string
	// Format returns the lowest stored format that can hold these settings.
	Format() int
	// Describe names the machine for people.
	Describe(requested Resources) string
	// MaxMemory returns the bytes above which the container is killed.
	MaxMemory(requested Resources) int64
}

var (
	targetKinds  = driverjson.Kinds[TargetSettings]{}
	machineKinds = driverjson.Kinds[MachineSettings]{}
)

// RegisterSettings lets records hold a driver's settings. Only backend.Register calls it.
// A program without the driver reads such a record with nil settings, and must not store it again.
func RegisterSettings(target func() TargetSettings, machine func() MachineSettings) {
	targetKinds.Add(target)
	machineKinds.Add(machine)
}

// These have the fields of their namesakes, and not the methods.
type (
	plainTarget  Target
	plainMachine Machine
)

// MarshalJSON implements json.Marshaler.
func (t Target) MarshalJSON() ([]byte, error) { return driverjson.Marshal(plainTarget(t), t.Settings) }

// UnmarshalJSON implements json.Unmarshaler.
func (t *Target) UnmarshalJSON(data []byte) (err error) {
	if t.Settings, err = targetKinds.Unmarshal(data); err != nil {
		return err
	}
	return json.Unmarshal(data, (*plainTarget)(t))
}

// MarshalJSON implements json.Marshaler.
func (m Machine) MarshalJSON() ([]byte, error) {
	return driverjson.Marshal(plainMachine(m), m.Settings)
}

// UnmarshalJSON implements json.Unmarshaler.
func (m *Machine) UnmarshalJSON(data []byte) (err error) {
	if m.Settings, err = machineKinds.Unmarshal(data); err != nil {
		return err
	}
	return json.Unmarshal(data, (*plainMachine)(m))
}

// Backend returns the name of the target's driver. It is empty if this program lacks the driver.
func (t Target) Backend() string {
	if t.Settings == nil {
		return ""
	}
	return t.Settings.Kind()
}

// WatchKey is as in TargetSettings.
func (t Target) WatchKey() string {
	if t.Settings == nil {
		return ""
	}
	return t.Settings.WatchKey()
}

// NodesKey is as in TargetSettings.
func (t Target) NodesKey() string {
	if t.Settings == nil {
		return ""
	}
	return t.Settings.NodesKey()
}

// liveTarget returns the target on which the job has an object of its own that is not over, or the zero Target.
func (r *Record) liveTarget() Target {
	attempt := r.Current()
	if attempt == nil || !attempt.FinishedAt.IsZero() || r.State.Terminal() || r.IsMember() {
		return Target{}
	}
	return r.Run(attempt.Number).Target
}

// WatchKey names the watcher that the job needs now. It is empty if the job needs none.
func (r *Record) WatchKey() string { return r.liveTarget().WatchKey() }

// SentTo returns the key of the nodes on which the job has an attempt that does not run yet, or "".
func (r *Record) SentTo() string {
	if r.Stage() != StagePipelined {
		return ""
	}
	return r.liveTarget().NodesKey()
}

// Lease is a watcher's promise to follow its targets until some time.
type Lease struct {
	Until time.Time
	// Version is the store's mark of the copy that was read; zero if it was never stored.
	Version time.Time
}
