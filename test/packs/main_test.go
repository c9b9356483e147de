// Package packs runs packs with the real agent: on the local Batch server, on a real control plane, and in a container.
package packs

import (
	"fmt"
	"os"
	"testing"

	"github.com/chutejobs/chute/internal/job"
	"github.com/chutejobs/chute/test/cluster"
	"github.com/chutejobs/chute/test/harness"
)

func TestMain(m *testing.M) { os.Exit(cluster.Main(m)) }

// onEachBackend runs a test on an installation with the rest of this configuration.
func onEachBackend(t *testing.T, config string, test func(*testing.T, *harness.Chute)) {
	t.Parallel()
	t.Run("batch", func(t *testing.T) {
		t.Parallel()
		test(t, harness.Start(t, config))
	})
	t.Run("gke", func(t *testing.T) {
		t.Parallel()
		k := cluster.Shared(t)
		access := k.Join(t)
		c := harness.Start(t, "targets:\n"+access.Target("gke")+config)
		k.UseStorage(access.Namespace, c.Cloud)
		test(t, c)
	})
}

// member is a request that runs one line of shell in a pack, which closes only once it is full.
func member(size int, line string) string {
	const format = "image: alpine\nresources: {cpu: 100m, memory: 128Mi}\npack: {size: %d, wait: 1h, parallel: 2}\nscript: |\n  %s\n"
	return fmt.Sprintf(format, size, line)
}

func packOf(record job.Record) string { return record.Current().Pack }

// packsOf counts the jobs by the pack of their last attempt.
func packsOf(records []job.Record) map[string]int {
	packs := map[string]int{}
	for _, record := range records {
		packs[packOf(record)]++
	}
	return packs
}
