package container

import (
	"encoding/json"
	"maps"
	"slices"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/agent/protocol"
	"github.com/chutejobs/chute/internal/job"
)

// ManifestAt returns where the manifest with this SHA-256 is kept.
func ManifestAt(agent *job.Agent, digest string) api.Location {
	return api.Location{Bucket: agent.Bucket, Name: job.ManifestsFolder + digest + ".json"}
}

// EncodeManifest returns a manifest's bytes, and their SHA-256.
func EncodeManifest(manifest protocol.Manifest) (content []byte, digest string) {
	content, _ = json.Marshal(manifest) // Strings and numbers always encode.
	return content, job.SHA256(content)
}

// PackManifest returns the manifest that runs the current attempt of each of a pack's members.
func PackManifest(pack protocol.Pack, members []job.Record) protocol.Manifest {
	pack.PrintShell = []string{"/bin/sh", "-ec", printShell}
	manifest := protocol.Manifest{Pack: &pack, BillingProjects: map[string]string{}}
	for i := range members {
		member := &members[i]
		manifest.Jobs = append(manifest.Jobs, memberJob(member.ID, len(member.Attempts), member.Spec))
		manifest.Workdir = object(member.Spec.Workdir()) // All have the same.
		maps.Copy(manifest.BillingProjects, member.Spec.BillingProjects)
	}
	return manifest
}

func memberJob(id string, attempt int, spec *job.Spec) protocol.Job {
	program := spec.Roles[0].Program
	member := protocol.Job{ID: id, Attempt: attempt, Command: commandLine(program), Env: variables(id, attempt, program)}
	member.ShellArguments = shellArguments(program)
	addFiles(&member, spec)
	return member
}

func commandLine(program job.Program) []string {
	if program.Script != "" {
		return scriptCommand(program.Script)
	}
	return slices.Concat(program.Command, program.Args)
}

// addFiles has the agent copy a job's payload, inputs and outputs.
func addFiles(j *protocol.Job, spec *job.Spec) {
	j.Inputs, j.Outputs = copied(spec, spec.Inputs, spec.Wildcards), copied(spec, spec.Outputs, spec.Wildcards)
	j.ReuseOutputs = spec.ReuseOutputs
	if spec.Payload == nil {
		return
	}
	uri := spec.Payload.String()
	if j.Env == nil {
		j.Env = map[string]string{}
	}
	j.Env["CHUTE_PAYLOAD_URI"] = uri
	j.Inputs["CHUTE_PAYLOAD"] = protocol.File{URI: uri, Generation: spec.Generations[uri]}
}

func copied(spec *job.Spec, locations map[string]api.Location, wildcards []string) map[string]protocol.File {
	files := map[string]protocol.File{}
	for name, at := range locations {
		uri := at.String()
		files[name] = protocol.File{URI: uri, Generation: spec.Generations[uri], Wildcard: slices.Contains(wildcards, name)}
	}
	return files
}
