package config

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"

	"github.com/chutejobs/chute/internal/job/driverjson"
	"github.com/chutejobs/chute/internal/spec/document"
	"github.com/chutejobs/chute/internal/spec/request"
)

// Target is a place where jobs run. It has the settings of one backend, such as batch or gke.
type Target struct {
	// The name by which requests choose this target.
	Name string `json:"name" jsonschema:"required"`
	// What a job does when the cluster's nodes have no room: wait, which is the default, or go to the next target.
	WhenFull string `json:"whenFull,omitempty" jsonschema:"enum=wait,enum=next"`

	// Settings are written under their driver's name.
	Settings TargetSettings `json:"-"`
}

// NextWhenFull reports whether a job passes the target over if its nodes have no room.
func (t Target) NextWhenFull() bool { return t.WhenFull == "next" }

// ExtraFields implements document.Extensible.
func (*Target) ExtraFields() []string { return BackendNames() }

// AddField implements document.Extensible.
func (t *Target) AddField(name string) (any, error) {
	if t.Settings != nil {
		return nil, fmt.Errorf("cannot be used with `%s`; make it a target of its own", t.Settings.Kind())
	}
	t.Settings = backends[name].NewConfig()
	return t.Settings, nil
}

// plainTarget has the fields of Target, and not the methods.
type plainTarget Target

// MarshalJSON implements json.Marshaler.
func (t Target) MarshalJSON() ([]byte, error) { return driverjson.Marshal(plainTarget(t), t.Settings) }

// UnmarshalJSON implements json.Unmarshaler. Settings stays nil if this program lacks the driver.
func (t *Target) UnmarshalJSON(data []byte) (err error) {
	if t.Settings, err = targetKinds.Unmarshal(data); err != nil {
		return err
	}
	return json.Unmarshal(data, (*plainTarget)(t))
}

func (t Target) validate(at document.Position, errs *document.Errors) {
	request.CheckChoice(t.WhenFull, []string{"wait", "next"}, at.Field("whenFull"), errs)
	names := BackendNames()
	if len(names) == 0 {
		errs.Add(at, "cannot be read by this program, which has no backend's driver")
		return
	}
	if t.Settings == nil {
		errs.Add(at.Field(names[0]), "is required, such as `batch: {region: us-central1}`, unless the target has `%s`",
			strings.Join(names[1:], "` or `"))
		return
	}
	if t.NextWhenFull() && !t.Settings.HasNodes() {
		errs.Add(at.Field("whenFull"), "can be `next` only on a cluster; a job leaves any other target at its startDeadline")
	}
	t.Settings.Validate(at.Field(t.Settings.Kind()), errs)
}

// localTargets returns the one target of a configuration that has none.
func localTargets() []Target {
	for _, name := range BackendNames() {
		if local, ok := backends[name].(LocalBackend); ok {
			return []Target{{Name: "local", Settings: local.LocalConfig()}}
		}
	}
	return nil
}

// CheckForm refuses a value that is given and does not have the form.
func CheckForm(value string, form *regexp.Regexp, example string) error {
	if value != "" && !form.MatchString(value) {
		return fmt.Errorf("must have the form %s, not %s", example, document.Quote(value))
	}
	return nil
}
