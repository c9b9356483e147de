// The image's certificates may be absent or out of date, so the agent trusts only its own.
//go:debug x509usefallbackroots=1

// Command chute-agent runs first in a job's container. It copies the job's files and starts its command.
package main

import (
	"os"
	"runtime"
	"runtime/debug"

	_ "golang.org/x/crypto/x509roots/fallback"

	"github.com/chutejobs/chute/internal/agent"
)

func main() {
	// The machine is the job's, however large it is.
	debug.SetMemoryLimit(36 << 20)
	runtime.GOMAXPROCS(min(runtime.GOMAXPROCS(0), 4))
	os.Exit(agent.Run(os.Args[1:]))
}
