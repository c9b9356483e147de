package container

import (
	"bytes"
	"encoding/json"
	"strings"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/agent/protocol"
	"github.com/chutejobs/chute/internal/job"
)

// runAgent has the container start the agent, which finds the command in the manifest with this digest.
func (c *Container) runAgent(agent *job.Agent, digest string) {
	program := api.Location{Bucket: agent.Bucket, Name: agent.Programs["amd64"]}
	if c.platform.IsArm {
		program.Name = agent.Programs["arm64"]
	}
	path := c.mount(Mount{Folder: program.Folder(), ReadOnly: true}).pathOf(program)
	c.Command, c.Args = []string{path}, nil
	c.Env["CHUTE_AGENT"] = path
	c.Env[protocol.ManifestVariable] = ManifestAt(agent, digest).String()
	c.Env[protocol.DigestVariable] = digest
}

// WorkObject is an object that must be in the work bucket before a container starts.
type WorkObject struct {
	At      api.Location
	Content []byte
}

// WorkObjects returns what the agent of one of the run's roles reads. Each name follows from the content.
func WorkObjects(run job.Run, role int, platform Platform) (objects []WorkObject) {
	if !run.Spec.HasOwnAgent() {
		return nil
	}
	if hasOwnRows(run.Spec) {
		table, content := Table(run.Spec, run.Attempt.BackendName)
		objects = append(objects, WorkObject{table.URI, content})
	}
	content, digest := EncodeManifest(ownManifest(run, role, platform))
	return append(objects, WorkObject{ManifestAt(run.Spec.Agent, digest), content})
}

// hasOwnRows reports whether the agent needs a table that is not in the work bucket yet.
func hasOwnRows(spec *job.Spec) bool {
	return spec.Copies() && spec.Array != nil && spec.Array.Table == nil && len(spec.Array.Tasks) > 0
}

// ownManifest is for a job outside a pack. Its variables stay in the container, where a backend can add to them.
func ownManifest(run job.Run, role int, platform Platform) protocol.Manifest {
	spec := run.Spec
	own := protocol.Job{ID: run.JobID, Attempt: run.Attempt.Number, Command: commandLine(spec.Roles[role].Program)}
	if spec.Copies() {
		addFiles(&own, spec)
	}
	manifest := protocol.Manifest{
		Jobs: []protocol.Job{own}, Workdir: object(spec.Workdir()), BillingProjects: spec.BillingProjects,
		UsageFolder: run.UsageFolder().String(),
	}
	switch {
	case spec.IsGroup():
		manifest.TaskVariable = "CHUTE_NODE_RANK"
	case spec.Array != nil:
		manifest.TaskVariable, manifest.Indexes = strings.TrimPrefix(platform.TaskIndex, "$"), string(run.Indexes)
		manifest.Table = object(spec.Array.Table)
	}
	if hasOwnRows(spec) {
		table, _ := Table(spec, run.Attempt.BackendName)
		manifest.Table = object(&table)
	}
	return manifest
}

// Table returns an array's tasks as the agent reads them, and their place in a folder of the manifests.
// An object expires by its age, so the folder must be one that no much older job has used.
func Table(spec *job.Spec, folder string) (job.Object, []byte) {
	var content bytes.Buffer
	encoder := json.NewEncoder(&content)
	for _, task := range spec.Array.Tasks {
		row := protocol.Task{
			Env: task.Env, Inputs: copied(spec, task.Inputs, task.Wildcards), Outputs: copied(spec, task.Outputs, task.Wildcards),
		}
		_ = encoder.Encode(row) // Strings and numbers always encode.
	}
	digest := job.SHA256(content.Bytes())
	at := api.Location{Bucket: spec.Agent.Bucket, Name: job.ManifestsFolder + folder + "/" + digest + ".jsonl"}
	return job.Object{URI: at, SHA256: digest}, content.Bytes()
}

func object(o *job.Object) *protocol.Object {
	if o == nil {
		return nil
	}
	return &protocol.Object{URI: o.URI.String(), SHA256: o.SHA256}
}
