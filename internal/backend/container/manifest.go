package container

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"maps"
	"slices"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/agent/protocol"
	"github.com/chutejobs/chute/internal/job"
)

// ManifestAt returns where the manifest with this SHA-256 is kept.
func ManifestAt(agent *job.Agent, digest string) api.Location {
	return api.Location{Bucket: agent.Bucket, Name: "manifests/" + digest + ".json"}
}

// EncodeManifest returns a manifest's bytes, and their SHA-256.
func EncodeManifest(manifest protocol.Manifest) (content []byte, digest string) {
	content, _ = json.Marshal(manifest) // Strings and numbers always encode.
	sum := sha256.Sum256(content)
	return content, hex.EncodeToString(sum[:])
}

// PackManifest returns the manifest that runs the current attempt of each of a pack's members.
func PackManifest(pack protocol.Pack, members []job.Record) protocol.Manifest {
	manifest := protocol.Manifest{Pack: &pack, BillingProjects: map[string]string{}}
	for i := range members {
		member := &members[i]
		manifest.Jobs = append(manifest.Jobs, memberJob(member.ID, len(member.Attempts), member.Spec))
		maps.Copy(manifest.BillingProjects, member.Spec.BillingProjects)
	}
	return manifest
}

func memberJob(id string, attempt int, spec *job.Spec) protocol.Job {
	program := spec.Roles[0].Program
	member := protocol.Job{
		ID: id, Attempt: attempt, Command: slices.Concat(program.Command, program.Args), Env: variables(id, attempt, program),
		Inputs: copied(spec, spec.Inputs), Outputs: copied(spec, spec.Outputs), ReuseOutputs: spec.ReuseOutputs,
	}
	if program.Script != "" {
		member.Command = scriptCommand(program.Script)
	}
	if payload := spec.Payload; payload != nil {
		member.Env["CHUTE_PAYLOAD_URI"] = payload.String()
		member.Inputs["CHUTE_PAYLOAD"] = protocol.File{URI: payload.String(), Generation: spec.Generations[payload.String()]}
	}
	return member
}

func copied(spec *job.Spec, locations map[string]api.Location) map[string]protocol.File {
	files := map[string]protocol.File{}
	for name, at := range locations {
		files[name] = protocol.File{URI: at.String(), Generation: spec.Generations[at.String()]}
	}
	return files
}
