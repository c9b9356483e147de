package runner

import (
	"slices"

	"github.com/chutejobs/chute/internal/agent/protocol"
)

// ConnectAgent tells a task that runs the agent where the local Cloud Storage is. No record
// holds that address, since it changes at each start. Other tasks are left as they are.
func (t *Task) ConnectAgent(storageURL string) {
	if t.Env[protocol.ManifestVariable] == "" {
		return
	}
	t.Env["STORAGE_EMULATOR_HOST"] = storageURL
	// The stand-ins listen only on loopback.
	const hostNetwork = "--network=host"
	if !slices.Contains(t.Options, hostNetwork) {
		t.Options = append(t.Options, hostNetwork)
	}
}
