package protocol_test

import (
	"testing"

	"github.com/chutejobs/chute/internal/agent/protocol"
)

func TestJobFilesAreKnownByTheirEndingInAnyCase(t *testing.T) {
	t.Parallel()
	for name, want := range map[string]bool{
		"a.job.yaml": true, "run/a.job.yml": true, "a.job.json": true, "A.JOB.YAML": true,
		"job.yaml": false, "a.yaml": false, "a.job.yaml.bak": false, "a.job.yaml/": false,
	} {
		if got := protocol.IsJobFile(name); got != want {
			t.Errorf("IsJobFile(%q) = %v, want %v", name, got, want)
		}
	}
}
