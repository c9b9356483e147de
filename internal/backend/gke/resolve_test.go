package gke_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/backend/gke"
	"github.com/chutejobs/chute/internal/job"
	"github.com/chutejobs/chute/internal/spec/config"
	"github.com/chutejobs/chute/internal/spec/request"
	"github.com/chutejobs/chute/internal/spec/resolve"
)

const (
	plainCluster   = "targets: [{name: gke, gke: {inCluster: true}}]\n"
	classedCluster = `targets:
  - name: gke
    gke:
      inCluster: true
      nodeClasses:
        - name: sandbox
          max: {cpu: 4, memory: 16Gi, disk: 50Gi}
          nodeSelector: {class: sandbox}
          tolerations: [{key: sandbox, operator: Exists}]
          runtimeClass: gvisor
          annotations: {team: ml}
        - {name: compute, max: {cpu: 64, memory: 128Gi, disk: 200Gi}, nodeSelector: {class: compute}}
        - {name: memory, max: {cpu: 16, memory: 512Gi, disk: 100Gi}, nodeSelector: {class: memory}}
`
	googlePrefix = "cloud.google.com/"
)

func resolveScript(t *testing.T, configuration, fields string) (job.Spec, error) {
	t.Helper()
	cfg, cfgErr := config.Parse("chute.yaml", []byte(configuration))
	req, reqErr := request.Parse("a.job.yaml", []byte("image: alpine\nscript: train\n"+fields))
	if cfgErr != nil || reqErr != nil {
		t.Fatal(cfgErr, reqErr)
	}
	return resolve.Resolve(req, cfg, job.Origin{})
}

// resolvePod returns the first role's machine on the first target, and its replicas.
func resolvePod(t *testing.T, configuration, fields string) (job.Machine, int, error) {
	t.Helper()
	spec, err := resolveScript(t, configuration, fields)
	if err != nil {
		return job.Machine{}, 0, err
	}
	return spec.Targets[0].Shapes[0].Machines[0], spec.Roles[0].Replicas, nil
}

func TestEveryGPUSelectsItsNodes(t *testing.T) {
	t.Parallel()
	for asked, label := range map[string]string{
		"t4": "nvidia-tesla-t4", "p4": "nvidia-tesla-p4", "v100": "nvidia-tesla-v100", "l4": "nvidia-l4", "a100": "nvidia-tesla-a100",
		"a100-80gb": "nvidia-a100-80gb", "h100": "nvidia-h100-80gb", "h100-mega:8": "nvidia-h100-mega-80gb",
		"h200:8": "nvidia-h200-141gb", "b200:8": "nvidia-b200", "rtx-pro-6000": "nvidia-rtx-pro-6000",
	} {
		machine, _, err := resolvePod(t, plainCluster, "resources: {accelerator: '"+asked+"', spot: true}")
		want := &gke.Pod{
			NodeSelector: map[string]string{googlePrefix + "gke-accelerator": label, googlePrefix + "gke-spot": "true"},
			Tolerations: []gke.Toleration{
				{Key: "nvidia.com/gpu", Operator: "Exists", Effect: "NoSchedule"},
				{Key: googlePrefix + "gke-spot", Operator: "Equal", Value: "true", Effect: "NoSchedule"},
			},
			AcceleratorResource: "nvidia.com/gpu", MemoryLimit: 2 << 30,
		}
		if diff := cmp.Diff(want, gke.PodOf(machine)); err != nil || diff != "" {
			t.Errorf("%s: %v\n%s", asked, err, diff)
		}
	}
}

func TestEveryTPUSelectsItsHosts(t *testing.T) {
	t.Parallel()
	for asked, want := range map[string]string{
		"v3-8":            "1 of tpu-v3-device 2x2 with 4 google.com/tpu",
		"v3-32":           "4 of tpu-v3-slice 4x4 with 4 google.com/tpu",
		"v4-16":           "2 of tpu-v4-podslice 2x2x2 with 4 google.com/tpu",
		"v5p-128":         "16 of tpu-v5p-slice 4x4x4 with 4 google.com/tpu",
		"v5e-1":           "1 of tpu-v5-lite-podslice 1x1 with 1 google.com/tpu",
		"v5e-8":           "1 of tpu-v5-lite-podslice 2x4 with 8 google.com/tpu",
		"v6e-8-multihost": "2 of tpu-v6e-slice 2x4 with 4 google.com/tpu",
		"v5p-896":         "112 of tpu-v5p-slice 4x4x28 with 4 google.com/tpu",
		"v6e-256":         "64 of tpu-v6e-slice 16x16 with 4 google.com/tpu",
		"tpu7x-8":         "1 of tpu7x 2x2x1 with 4 google.com/tpu",
		"tpu7x-32":        "4 of tpu7x 2x2x4 with 4 google.com/tpu",
	} {
		m, hosts, err := resolvePod(t, plainCluster,
			"resources: {accelerator: "+asked+"}\ngke: {nodeSelector: {"+googlePrefix+"placement-policy-name: p}}")
		if err != nil {
			t.Fatalf("%s: %v", asked, err)
		}
		got := fmt.Sprintf("%d of %s %s with %d %s", hosts, gke.PodOf(m).NodeSelector[googlePrefix+"gke-tpu-accelerator"],
			gke.PodOf(m).NodeSelector[googlePrefix+"gke-tpu-topology"], m.Accelerator.Count, gke.PodOf(m).AcceleratorResource)
		if got != want {
			t.Errorf("%s is %s, want %s", asked, got, want)
		}
	}
}

func TestSharedAndPartitionedGPUs(t *testing.T) {
	t.Parallel()
	machine, _, err := resolvePod(t, plainCluster,
		"resources: {accelerator: a100}\ngke: {gpuPartition: 1g.5gb, gpuSharing: {clients: 3}}")
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(map[string]string{
		googlePrefix + "gke-accelerator": "nvidia-tesla-a100", googlePrefix + "gke-gpu-partition-size": "1g.5gb",
		googlePrefix + "gke-gpu-sharing-strategy": "time-sharing", googlePrefix + "gke-max-shared-clients-per-gpu": "3",
	}, gke.PodOf(machine).NodeSelector); diff != "" {
		t.Error(diff)
	}
}

func TestSizesAndTheirLimitsOnGKE(t *testing.T) {
	t.Parallel()
	const own = "sizes: {small: {memory: 6Gi}, burst: {cpu: 1, memory: 1Gi, limits: {cpu: 4, memory: 8Gi}}}"
	type row struct{ cpu, memory, disk, gpus, cpuLimit, memoryLimit int64 }
	for _, tc := range []struct {
		sizes, resources string
		want             row
	}{
		{"", "size: small", row{2, 4, 10, 0, 0, 4}},
		{"", "size: medium", row{8, 32, 100, 0, 0, 32}},
		{"", "size: large", row{30, 100, 500, 0, 0, 100}},
		{"", "size: xlarge", row{90, 170, 1500, 0, 0, 170}},
		{"", "size: highmem", row{62, 490, 500, 0, 0, 490}},
		{"", "size: small-gpu", row{7, 26, 100, 1, 0, 26}},
		{"", "size: large-gpu", row{30, 110, 500, 1, 0, 110}},
		{"", "size: medium, memory: 40Gi", row{8, 40, 100, 0, 0, 40}},
		{own, "size: small", row{2, 6, 10, 0, 0, 6}},
		{own, "size: burst", row{1, 1, 0, 0, 4, 8}},
		{own, "size: burst, cpu: 6, memory: 9Gi", row{6, 9, 0, 0, 6, 9}},
	} {
		m, _, err := resolvePod(t, plainCluster+tc.sizes, "resources: {"+tc.resources+"}")
		if err != nil {
			t.Fatalf("%s: %v", tc.resources, err)
		}
		if got := (row{m.MilliCPU / 1000, m.Memory >> 30, m.Disk >> 30, m.Accelerator.Count, gke.PodOf(m).MilliCPULimit / 1000, gke.PodOf(m).MemoryLimit >> 30}); got != tc.want {
			t.Errorf("%s is %+v, want %+v", tc.resources, got, tc.want)
		}
	}
}

func TestAJobGetsTheFirstNodeClassThatFits(t *testing.T) {
	t.Parallel()
	for resources, want := range map[string]*gke.Pod{
		"cpu: 4, memory: 16Gi, disk: 50Gi": {
			NodeSelector: map[string]string{"class": "sandbox"}, Tolerations: []gke.Toleration{{Key: "sandbox", Operator: "Exists"}},
			RuntimeClass: "gvisor", Annotations: map[string]string{"team": "ml"}, MemoryLimit: 16 << 30,
		},
		"cpu: 4001m":    {NodeSelector: map[string]string{"class": "compute"}, MemoryLimit: 2 << 30},
		"disk: 51Gi":    {NodeSelector: map[string]string{"class": "compute"}, MemoryLimit: 2 << 30},
		"memory: 129Gi": {NodeSelector: map[string]string{"class": "memory"}, MemoryLimit: 129 << 30},
	} {
		machine, _, err := resolvePod(t, classedCluster, "resources: {"+resources+"}")
		if diff := cmp.Diff(want, gke.PodOf(machine)); err != nil || diff != "" {
			t.Errorf("%s: %v\n%s", resources, err, diff)
		}
	}
}

func TestWhatAClusterCannotRunIsRefusedWithTheCause(t *testing.T) {
	t.Parallel()
	for fields, want := range map[string]string{
		"resources: {memory: 600Gi}":          "memory 600 GiB is too large: with the other resources as they are, the most is 512 GiB, in memory",
		"resources: {cpu: 32, memory: 600Gi}": "memory 600 GiB is too large: with the other resources as they are, the most is 128 GiB, in compute",
		"resources: {cpu: 32, memory: 256Gi}": "cpu 32 is too large: with the other resources as they are, the most is 16, in memory; or memory 256 GiB is too large",
		"resources: {cpu: 99, disk: 300Gi}":   "cpu 99 is too large: the most is 64; and disk 300 GiB is too large: the most is 200 GiB",
		"gke: {nodeSelector: {class: other}}": "the node label class would have to be both sandbox and other",

		"gke: {gpuSharing: {clients: 2}}":                                   "exactly one GPU",
		"resources: {accelerator: 'l4:2'}\ngke: {gpuSharing: {clients: 2}}": "exactly one GPU",
		"resources: {accelerator: l4}\ngke: {gpuPartition: 1g.5gb}":         "l4 cannot be partitioned",
		"resources: {accelerator: tpu7x-16}":                                "placement-policy-name",
		"resources: {accelerator: v5e-16}\narray: {count: 2}":               "this slice has 4 hosts",
		"resources: {accelerator: v5e-16}\nroles: {worker: {}}":             "this slice has 4 hosts",
	} {
		if _, _, err := resolvePod(t, classedCluster, fields); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s:\n got %v\nwant %s", fields, err, want)
		}
	}
}

func clusterWith(settings string) string {
	return "targets: [{name: gke, gke: {inCluster: true, " + settings + "}}]"
}

func TestANodeClassIsChosenByAccelerator(t *testing.T) {
	t.Parallel()
	cluster := clusterWith(`nodeClasses: [
  {name: cpu, accelerators: [none], runtimeClass: cpu},
  {name: small, accelerators: [nvidia-l4], max: {cpu: 8}, runtimeClass: small},
  {name: large, accelerators: [l4, v5litepod], runtimeClass: large}]`)
	for resources, want := range map[string]string{
		"cpu: 1": "cpu", "accelerator: l4": "small", "accelerator: l4, cpu: 9": "large", "accelerator: v5e-4": "large",
	} {
		machine, _, err := resolvePod(t, cluster, "resources: {"+resources+"}")
		if err != nil || gke.PodOf(machine).RuntimeClass != want {
			t.Errorf("%s: got %+v (%v), want the class %s", resources, gke.PodOf(machine), err, want)
		}
	}
	_, _, err := resolvePod(t, cluster, "resources: {accelerator: t4}")
	if !strings.Contains(fmt.Sprint(err), "no node class lists t4") {
		t.Errorf("an accelerator without a class: %v", err)
	}
	_, err = config.Parse("chute.yaml", []byte(clusterWith("nodeClasses: [{name: a, accelerators: [l5]}]")))
	if !strings.Contains(fmt.Sprint(err), "is not a model") {
		t.Errorf("an unknown model: %v", err)
	}
}

func TestTheAttemptWithoutSpotPassesOverAClassOfSpotNodes(t *testing.T) {
	t.Parallel()
	spec, err := resolveScript(t,
		clusterWith("nodeClasses: [{name: a, nodeSelector: {"+gke.SpotLabel+": 'true'}}, {name: b, runtimeClass: b}]"),
		"resources: {spot: true}\nretry: {onDemand: true}")
	if err != nil {
		t.Fatal(err)
	}
	pod := gke.PodOf(spec.Machines(api.Placement{Target: "gke", Variant: api.Variant{OnDemand: true}})[0])
	if pod.RuntimeClass != "b" || pod.NodeSelector != nil {
		t.Errorf("the last attempt gets %+v", pod)
	}
}

func TestALargeDiskOnNodesThatTakeOnlyHyperdiskNeedsItsStorageClass(t *testing.T) {
	t.Parallel()
	const (
		b200    = "resources: {accelerator: 'b200:8', cpu: 8, memory: 4Gi, disk: 500Gi}"
		large   = "resources: {disk: 500Gi}\ngke: {nodeSelector: "
		premium = "storageClass: premium-rwo"
	)
	for _, tc := range []struct {
		settings, fields string
		refused          bool
		warnings         int
	}{
		{premium, b200, true, 0},
		{premium, "resources: {accelerator: v6e-4, disk: 11Gi}", true, 0},
		{premium, large + "{cloud.google.com/machine-family: n4}}", true, 0},
		{premium, large + "{node.kubernetes.io/instance-type: c4-standard-8}}", true, 0},
		{premium, large + "{cloud.google.com/machine-family: n2}}", false, 0},
		{premium, "resources: {accelerator: v6e-4, cpu: 8, memory: 4Gi, disk: 10Gi}", false, 0},
		{premium + ", nodeClasses: [{name: a, storageClass: hyperdisk}]", b200, false, 0},
		{"namespace: jobs", b200 + "\nretry: {maxMemory: 8Gi}", false, 1},
	} {
		spec, err := resolveScript(t, clusterWith(tc.settings), tc.fields)
		named := strings.Contains(fmt.Sprint(err, spec.Warnings), "set `storageClass`")
		if (err != nil) != tc.refused || len(spec.Warnings) != tc.warnings || named != (tc.refused || tc.warnings > 0) {
			t.Errorf("%s with %s: got %v and the warnings %q", tc.fields, tc.settings, err, spec.Warnings)
		}
	}
}

func TestOnlyAJobThatUsesANewerSettingOfGKENeedsFormat2(t *testing.T) {
	t.Parallel()
	for _, tc := range []struct {
		settings, fields string
		want             int
	}{
		{"schedulerName: volcano, storageClass: a, nodeClasses: [{name: a, accelerators: [l4]}]",
			"resources: {accelerator: l4, spot: true}\nretry: {onDemand: true}\nroles: {worker: {}}", 1},
		{"kueueQueue: a", "", 2},
		{"nodeClasses: [{name: a, storageClass: a}]", "", 2},
		{"namespace: jobs", "roles: {worker: {restartAlone: true}}", 2},
	} {
		spec, err := resolveScript(t, clusterWith(tc.settings), tc.fields)
		if got := (&job.Record{Spec: &spec}).Format(); err != nil || got != tc.want {
			t.Errorf("%s %s: format %d (%v), want %d", tc.settings, tc.fields, got, err, tc.want)
		}
	}
}

func TestAnAcceleratorCanAskForSpot(t *testing.T) {
	t.Parallel()
	machine, _, err := resolvePod(t, plainCluster, `resources: {accelerator: "l4:spot"}`)
	if err != nil || !machine.Spot || machine.Accelerator.Type != "l4" {
		t.Errorf("got %+v (%v), want an l4 on Spot", machine.Resources, err)
	}
}
