package container

import (
	"slices"

	"github.com/chutejobs/chute/internal/agent/protocol"
)

// driverPrologue adds the folders where GKE mounts NVIDIA's driver. A variable in the
// pod would replace the image's value, which only a process in the container can read.
const driverPrologue = `export LD_LIBRARY_PATH="${LD_LIBRARY_PATH:+$LD_LIBRARY_PATH:}/usr/local/nvidia/lib64"
export PATH="${PATH:+$PATH:}/usr/local/nvidia/bin"
exec "$@"`

var shells = []string{"/bin/sh", "sh", "/bin/bash", "bash"}

// AppendDriverPaths lets the program find the node's GPU driver. It leaves
// alone a command that does not start with a shell, since its image may have none.
func (c *Container) AppendDriverPaths() {
	if c.Env[protocol.ManifestVariable] != "" {
		c.Env[protocol.DriverVariable] = "/usr/local/nvidia" // The agent needs no shell for this.
		return
	}
	if len(c.Command) > 0 && slices.Contains(shells, c.Command[0]) {
		c.prepend(driverPrologue)
	}
}
