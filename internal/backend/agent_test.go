package backend_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/chutejobs/chute/internal/backend"
	"github.com/chutejobs/chute/internal/control/intake"
	"github.com/chutejobs/chute/internal/gcp"
	"github.com/chutejobs/chute/internal/spec/config"
	"github.com/chutejobs/chute/test/expect"
)

func TestTheAgentSuitsItsMachineAndNeedsNoShell(t *testing.T) {
	t.Parallel()
	cfg, err := config.Parse("", []byte(`targets:
  - {name: batch, batch: {region: us-central1}}
  - {name: gke, gke: {cluster: projects/acme/locations/us-central1/clusters/c}}`))
	expect.NoError(t, err)
	settings := gcp.Settings{Project: "acme", Agent: gcp.AgentObjects{AMD64: "agent/intel", ARM64: "agent/arm"}}
	cfg.Agent = settings.FindAgent
	for _, tc := range []struct{ target, fields, want string }{
		{"batch", "", "/intel"},
		{"batch", "batch: {machineType: t2a-standard-1}", "/arm"},
		{"gke", "array: {count: 2}", "/intel"},
		{"gke", "gke: {nodeSelector: {kubernetes.io/arch: arm64}}", "/arm"},
		{"gke", "gke: {nodeSelector: {cloud.google.com/machine-family: c4a}}", "/arm"},
		{"gke", "resources: {accelerator: l4}", "CHUTE_DRIVER_FOLDER"},
	} {
		record := intake.Parse("", []byte("image: app\ncommand: [/app]\nstaging: copy\n"+tc.fields), "key").Preview(cfg)
		if record.Spec == nil {
			t.Fatalf("%q: %s", tc.fields, record.Message)
		}
		run, _ := record.FirstRun(tc.target)
		objects, err := backend.Plan(run, settings)
		expect.NoError(t, err)
		if plan := fmt.Sprintf("%s", objects); !strings.Contains(plan, tc.want) || strings.Contains(plan, "/bin/sh") {
			t.Errorf("%s with %q: want %s and no shell in\n%s", tc.target, tc.fields, tc.want, plan)
		}
	}
}
