package batch_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/chutejobs/chute/internal/job"
	"github.com/chutejobs/chute/internal/spec/config"
	"github.com/chutejobs/chute/internal/spec/request"
	"github.com/chutejobs/chute/internal/spec/resolve"
	"github.com/chutejobs/chute/test/expect"
)

const oneRegion = "targets: [{name: us, batch: {region: us-central1}}]\n"

// resolveFields resolves a request that has an image on its first line, and then the fields.
func resolveFields(t *testing.T, configuration, fields string) (job.Spec, error) {
	t.Helper()
	cfg, err := config.Parse("chute.yaml", []byte(configuration))
	if err != nil {
		t.Fatal(err)
	}
	req, err := request.Parse("a.job.yaml", []byte("image: alpine\n"+fields))
	if err != nil {
		t.Fatal(err)
	}
	return resolve.Resolve(req, cfg, job.Origin{})
}

func TestBatchRefusesBeforeAnyCall(t *testing.T) {
	t.Parallel()
	for fields, want := range map[string]string{
		"resources: {accelerator: v5e-8}":                                                   "TPUs are only on GKE",
		"resources: {accelerator: l4}\nbatch: {machineType: n2-standard-8}":                 "no machine type in n2-standard-8 has 1 l4",
		"resources: {accelerator: l4}\nbatch: {machineType: n4-standard-8}":                 "has 1 l4; those that do: g2-standard-12, g2-standard-16, g2-standard-32, g2-standard-4, g2-standard-8",
		"resources: {accelerator: t4}\nbatch: {machineType: n2-custom-2-8}":                 "has 1 t4; those that do: n1-* with up to 48 CPUs",
		"resources: {accelerator: l4:2}\nbatch: {machineType: g2-custom-8-49152}":           "has 2 l4; those that do: g2-standard-24",
		"resources: {memory: 49Gi}\nbatch: {machineType: g2-custom-8-49152}":                "the most is 48 GiB",
		"batch: {machineType: e2-custom-4-8192, scratch: {type: local-ssd}}":                "has 375 GB of local SSD",
		"batch: {machineType: c4d-standard-8, scratch: {type: local-ssd}}":                  "has 375 GB of local SSD",
		"batch: {machineType: c3-standard-4-lssd, scratch: {type: local-ssd, size: 400Gi}}": "has 750 GB of local SSD",
		"batch: {machineType: n4-custom-4-8192, scratch: {type: pd-ssd}}":                   "has a disk of type pd-ssd",
		"batch: {machineType: m3-megamem-64, scratch: {type: pd-standard}}":                 "has a disk of type pd-standard",
		"resources: {accelerator: gb200:4, spot: true}":                                     "gb200 is sold only by reservation",
		"resources: {accelerator: h100}":                                                    "1 h100 is not sold on demand",
		"batch: {machineType: a3-highgpu-2g}":                                               "2 h100 is not sold on demand",
		"resources: {spot: true}\nbatch: {flexStart: true}":                                 "resources.spot cannot be used with",
		"resources: {spot: true}\nbatch: {reservation: ours}":                               "resources.spot cannot be used with",
		"timeout: 8d\nbatch: {flexStart: true}":                                             "longer than the 7 days",
		"timeout: 15d":                                                                      "longer than the 14 days",
		"resources: {disk: 65Ti}":                                                           "at most 64 TiB",
		"script: a\nroles: {ps: {}, worker: {}}":                                            "one role at most",
		"resources: {memory: 8Gi}\nretry: {maxMemory: 4Gi}":                                 "retry.maxMemory: is below the 8.0 GiB",
		"secrets: {TOKEN: hunter2}":                                                         "secrets.TOKEN: must name a secret of the configuration",
	} {
		if _, err := resolveFields(t, oneRegion, fields); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("Resolve(%q) = %v, want an error with %q", fields, err, want)
		}
	}
}

func TestATargetThatCannotRunTheJobIsSkippedWithAWarning(t *testing.T) {
	t.Parallel()
	const both = "targets: [{name: us, batch: {region: us-central1}}, {name: main, gke: {inCluster: true}}]"
	spec, err := resolveFields(t, both, "targets: [us, main]\nresources: {accelerator: v5e-4}")
	if err != nil || len(spec.Targets) != 1 || spec.Targets[0].Name != "main" ||
		!slices.Contains(spec.Warnings, "us cannot run this job: TPUs are only on GKE, not on Batch") {
		t.Errorf("Resolve = %+v, %v", spec, err)
	}
}

func TestEachRetryHasItsMachineChosenAgain(t *testing.T) {
	t.Parallel()
	const ownMachines = oneRegion + `machines:
  e2-standard-2: {cpu: 2, memory: 8Gi, price: 9}
  z9-small: {cpu: 2, memory: 4Gi, price: 0.001}`
	for _, test := range []struct {
		configuration, fields string
		want                  []string
	}{
		{oneRegion, "resources: {cpu: 2, memory: 8Gi}\nretry: {maxMemory: 24Gi}", []string{"8: e2-standard-2", "16: e2-highmem-2", "24: e2-highmem-4"}},
		{oneRegion, "resources: {cpu: 2, memory: 8Gi}\nretry: {maxMemory: 1Ti, memoryFactor: 4}\nbatch: {machineType: 'e2-*'}", []string{"8: e2-standard-2", "32: e2-highmem-4", "128: e2-highmem-16"}},
		{oneRegion, "resources: {cpu: 8, memory: 32Gi, spot: true}\nretry: {onDemand: true}", []string{"32: n2d-standard-8 (Spot)", "32: e2-standard-8"}},
		{oneRegion, "resources: {accelerator: h100, spot: true}\nretry: {onDemand: true}", []string{"2: a3-highgpu-1g (Spot)"}},
		{oneRegion, "resources: {accelerator: t4}\nbatch: {machineType: custom-6-20480}", []string{"20: custom-6-20480 with 1 t4"}},
		// An n1-highcpu-4 has 3686.4 MiB, and Batch would be asked for 3687.
		{oneRegion, "resources: {cpu: 4, memory: 3686.3Mi}\nbatch: {machineType: 'n1-*'}", []string{"3: n1-standard-4"}},
		{ownMachines, "resources: {cpu: 2, memory: 4Gi}\nretry: {maxMemory: 8Gi}", []string{"4: z9-small", "8: n2d-standard-2"}},
	} {
		spec, err := resolveFields(t, test.configuration, test.fields)
		if err != nil {
			t.Fatalf("Resolve(%q): %v", test.fields, err)
		}
		var got []string
		for _, shape := range spec.Targets[0].Shapes {
			got = append(got, fmt.Sprintf("%d: %s", shape.Machines[0].Memory>>30, shape.Machines[0]))
		}
		if diff := cmp.Diff(test.want, got); diff != "" {
			t.Errorf("%q (-want +got):\n%s", test.fields, diff)
		}
	}
}

func TestTasksThatShareAMachineShareItsPrice(t *testing.T) {
	t.Parallel()
	for array, sharing := range map[string]float64{"{count: 100}": 8, "{count: 4}": 4, "{count: 100, parallelism: 2}": 2} {
		spec, err := resolveFields(t, oneRegion, "script: a\nbatch: {machineType: e2-standard-8}\narray: "+array)
		if err != nil {
			t.Fatal(err)
		}
		if got := spec.Targets[0].Shapes[0].Machines[0].HourlyCost; got != 0.2679/sharing {
			t.Errorf("%s: a task costs %v, want 0.2679 / %v", array, got, sharing)
		}
	}
}

func TestATemplateWarnsOfEachSettingThatItOverrides(t *testing.T) {
	t.Parallel()
	spec, err := resolveFields(
		t,
		"targets: [{name: us, batch: {region: us-central1, network: projects/p/global/networks/n, bootImage: batch-cos}}]",
		`resources: {cpu: 4, accelerator: l4, spot: true, disk: 20Gi}
script: work
batch: {machineType: "template://ours", bootDisk: 50Gi, scratch: {}, minCpuPlatform: AMD Milan, reservation: ours}`,
	)
	var want []string
	for _, setting := range []string{
		"the network settings of us", "the boot image of us",
		"resources.accelerator", "resources.spot", "resources.disk", "batch.bootDisk", "batch.scratch", "batch.minCpuPlatform", "batch.reservation",
	} {
		want = append(want, "on Batch, the instance template overrides "+setting)
	}
	if diff := cmp.Diff(want, spec.Warnings); err != nil || diff != "" {
		t.Errorf("error %v, (-want +got):\n%s", err, diff)
	}
}

func TestATaskGetsTheMachineThatItNames(t *testing.T) {
	t.Parallel()
	const highmem = "batch: {machineType: n2-highmem-16}\n"
	for fields, want := range map[string]string{
		highmem:                                                  "16 CPU, 128 GiB",
		highmem + "resources: {cpu: 4}":                          "4 CPU, 128 GiB",
		highmem + "resources: {memory: 2Gi}":                     "16 CPU, 2.0 GiB",
		highmem + "resources: {size: small}":                     "2 CPU, 4.0 GiB",
		highmem + "retry: {maxMemory: 64Gi}":                     "16 CPU, 2.0 GiB",
		highmem + "roles: {worker: {replicas: 2}}":               "16 CPU, 128 GiB",
		highmem + "array: {count: 9}":                            "1 CPU, 2.0 GiB",
		"batch: {machineType: g2-standard-8}\narray: {count: 9}": "8 CPU, 32 GiB, 1 l4",
		"batch: {machineType: 'n2-highmem-16,n2d-highmem-16'}":   "16 CPU, 128 GiB",
		"batch: {machineType: g2-custom-8-49152}":                "8 CPU, 48 GiB, 1 l4",
		"batch: {machineType: c3d-standard-8-lssd}":              "8 CPU, 32 GiB",
		"batch: {machineType: c4d-standard-8}":                   "8 CPU, 2.0 GiB",
		"batch: {machineType: 'n2-highmem-*'}":                   "1 CPU, 2.0 GiB",
	} {
		spec, err := resolveFields(t, oneRegion, "script: work\n"+fields)
		expect.NoError(t, err)
		expect.Equal(t, fields, spec.Targets[0].Shapes[0].Machines[0].Resources.String(), want)
	}
}

func TestAQueueChecksTheMachineThatATaskTakes(t *testing.T) {
	t.Parallel()
	const limited = oneRegion + "queues: {default: {limits: {cpu: 8}}}"
	_, err := resolveFields(t, limited, "batch: {machineType: n2-highmem-16}")
	if err == nil || !strings.Contains(err.Error(), "too large for the queue") {
		t.Errorf("Resolve = %v, want a refusal by the queue", err)
	}
}

func TestALikelyMistakeGetsAWarning(t *testing.T) {
	t.Parallel()
	for fields, want := range map[string]string{
		"script: a\nresources: {accelerator: l4}":                                      "the default 1 CPU, 2.0 GiB is little beside l4",
		"args: [a]\nresources: {size: small-gpu}":                                      "may skip its image's ENTRYPOINT",
		"batch: {machineType: g2-custom-8-49152}":                                      "may skip its image's ENTRYPOINT",
		"script: a\nbatch: {machineType: c4d-standard-8}":                              "the catalogue lacks c4d-standard-8, so the task gets 2.0 GiB",
		"script: a\nbatch: {machineType: e2-standard-8}\narray: {count: 9}":            "tasks share each e2-standard-8",
		"script: a\nresources: {cpu: 4, accelerator: p100}":                            "Google ended its support for p100",
		"command: [a]\nresources: {size: small-gpu}":                                   "",
		"script: a\nresources: {accelerator: l4}\nbatch: {machineType: g2-standard-8}": "",
	} {
		spec, err := resolveFields(t, oneRegion, fields)
		expect.NoError(t, err)
		if got := strings.Join(spec.Warnings, "\n"); !strings.Contains(got, want) || want == "" && got != "" {
			t.Errorf("%q: the warnings are %q, want %q", fields, got, want)
		}
	}
}

func TestOnlyATargetsTagsImageAndMountOptionsNeedFormat2(t *testing.T) {
	t.Parallel()
	for setting, want := range map[string]int{
		"networkTags: []": 1, "networkTags: [a]": 2, "bootImage: batch-debian": 2, "mountOptions: [uid=1000]": 2,
	} {
		configuration := "targets: [{name: us, batch: {region: us-central1, " + setting + "}}]"
		spec, err := resolveFields(t, configuration, "batch: {machineType: g2-custom-8-49152}")
		expect.NoError(t, err)
		expect.Equal(t, setting, (&job.Record{Spec: &spec}).Format(), want)
	}
}

func TestBatchWarnsThatNoReplicaRestartsAlone(t *testing.T) {
	t.Parallel()
	spec, err := resolveFields(t, "targets: [{name: batch, batch: {region: us-central1}}]",
		"script: train\nroles: {worker: {replicas: 2, restartAlone: true}}")
	if err != nil || !strings.Contains(fmt.Sprint(spec.Warnings), "batch ignores `restartAlone`") {
		t.Errorf("got the warnings %q (%v)", spec.Warnings, err)
	}
}
