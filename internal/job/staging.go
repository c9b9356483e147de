package job

import (
	"crypto/sha256"
	"encoding/hex"
	"maps"
	"slices"

	"github.com/chutejobs/chute/api"
)

// ManifestsFolder is the folder of the work bucket in which Chute tells agents what to do.
const ManifestsFolder = "manifests/"

// Object is an object whose content is known, unless SHA256 is empty.
type Object struct {
	URI    api.Location `json:"uri"`
	SHA256 string       `json:"sha256,omitempty"`
}

// SHA256 returns a content's whole digest, in hexadecimal.
func SHA256(content []byte) string {
	sum := sha256.Sum256(content)
	return hex.EncodeToString(sum[:])
}

// Copies reports whether the job's files are copied by the agent, and not mounted.
func (s *Spec) Copies() bool { return s.Agent != nil && s.Agent.Copy }

// HasOwnAgent reports whether the job runs under an agent that it shares with no other job.
func (s *Spec) HasOwnAgent() bool { return s.Agent != nil && s.Packing == nil && s.Pack == nil }

// Workdir returns the archive in which the job's command starts, or nil.
func (s *Spec) Workdir() *Object {
	if s.Agent == nil {
		return nil
	}
	return s.Agent.Workdir
}

// ExactOutputs returns the job's own outputs, apart from those with wildcards.
func (s *Spec) ExactOutputs() map[string]api.Location { return exact(s.Outputs, s.Wildcards) }

// exact leaves out the locations with wildcards. Only the agent knows what those match.
func exact(locations map[string]api.Location, wildcards []string) map[string]api.Location {
	if len(wildcards) == 0 {
		return locations
	}
	locations = maps.Clone(locations)
	maps.DeleteFunc(locations, func(name string, _ api.Location) bool { return slices.Contains(wildcards, name) })
	return locations
}

func (a *Array) needsAgent() bool {
	return a != nil && (a.Table != nil || slices.ContainsFunc(a.Tasks, func(t Task) bool { return len(t.Wildcards) > 0 }))
}
