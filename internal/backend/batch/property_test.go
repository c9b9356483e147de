package batch_test

import (
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"cloud.google.com/go/batch/apiv1/batchpb"
	"pgregory.net/rapid"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/backend/batch"
	"github.com/chutejobs/chute/internal/control/intake"
	"github.com/chutejobs/chute/internal/local/localbatch"
	"github.com/chutejobs/chute/internal/spec/catalog"
)

// TestMain sets defaults that the command line can override.
func TestMain(m *testing.M) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "1500", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
	os.Exit(m.Run())
}

type fields = map[string]any

func oneOf[T any](values ...T) *rapid.Generator[any] { return rapid.SampledFrom(values).AsAny() }

// some draws a mapping that has about a third of the fields.
func some(all map[string]*rapid.Generator[any]) *rapid.Generator[any] {
	return rapid.Custom(func(t *rapid.T) any {
		drawn := fields{}
		for _, name := range slices.Sorted(maps.Keys(all)) {
			if rapid.SampledFrom([]bool{false, true, false}).Draw(t, "has "+name) {
				drawn[name] = all[name].Draw(t, name)
			}
		}
		return drawn
	})
}

// requests are mostly valid, with values at and past each of Batch's limits.
func requests() *rapid.Generator[any] {
	type choices = map[string]*rapid.Generator[any]
	text := rapid.OneOf(rapid.StringMatching(`(goog-|batch-|google-|[0-9_-])?[a-zA-Z0-9é/ ._-]{1,80}`),
		rapid.StringMatching(`\pL{1,9}`))
	paths := func(name string) *rapid.Generator[any] {
		return rapid.MapOfN(rapid.StringMatching(name+`[0-3]`), rapid.StringMatching(`gs://(data|more)/([a-c é]{1,2}x/){0,2}(f|d/)`), 0, 4).
			AsAny()
	}
	sizes := oneOf("1Gi", "200Gi", "375Gi", "376Gi", "3Ti", "9000Gi", "64Ti")
	var accelerators []string
	for _, gpu := range catalog.GPUs() {
		for _, count := range gpu.Counts {
			accelerators = append(accelerators, fmt.Sprintf("%s:%d", gpu.Name, count))
		}
	}
	return some(choices{
		"name":    text.AsAny(),
		"labels":  rapid.MapOfN(text, text, 0, 33).AsAny(),
		"targets": oneOf([]string{"private"}, []string{"tuned"}),
		"inputs":  paths("IN"),
		"outputs": paths("OUT"),
		"secrets": oneOf(fields{"TOKEN": "token"}),
		"timeout": oneOf("1s", "7d", "8d", "14d", "15d"),
		"resources": some(choices{
			"size":        oneOf("small", "large", "highmem", "small-gpu"),
			"cpu":         oneOf("100m", "1", "7.5", "30", "96", "224", "225"),
			"disk":        sizes,
			"spot":        oneOf(true),
			"memory":      oneOf("1Mi", "1.8Gi", "3.9Gi", "32G", "700Gi", "4Ti"),
			"accelerator": oneOf(append(accelerators, "v5e-8", "l4:3")...),
		}),
		"retry": some(choices{"preemptions": oneOf(0, 10, 20), "onDemand": oneOf(true), "maxMemory": oneOf("64Gi", "8Ti")}),
		"array": rapid.OneOf(
			rapid.Custom(func(t *rapid.T) any {
				return fields{
					"count":       oneOf(1, 21, 100_000, 100_001).Draw(t, "count"),
					"parallelism": oneOf(0, 3, 5000, 5001).Draw(t, "parallelism"),
				}
			}),
			rapid.Map(rapid.SliceOfN(some(choices{"inputs": paths("A"), "outputs": paths("B")}), 1, 5),
				func(tasks []any) any { return fields{"tasks": tasks} }),
		),
		"roles": rapid.MapOfN(rapid.SampledFrom([]string{"worker", "ps"}), some(choices{"replicas": oneOf(2, 1000, 1001)}), 0, 2).
			AsAny(),
		"batch": some(choices{
			"machineType": oneOf("*", "n2-*,c2-*", "n1-standard-8", "e2-*", "a3-*", "g2-standard-24", "c3-*",
				"n4-custom-80-163840", "template://ours", "n4-*,c4-*", "c3d-*", "t2d-*", "m3-*", "g2-custom-8-49152",
				"n2-custom-24-49152", "n2d-custom-96-98304", "e2-custom-4-8192", "c3-standard-44-lssd",
				"c4-highmem-32-lssd", "c4a-standard-8", "n1-highcpu-4"),
			"scratch": rapid.Custom(func(t *rapid.T) any {
				return fields{
					"type": oneOf("local-ssd", "", "pd-standard", "hyperdisk-balanced").Draw(t, "type"),
					"size": sizes.Draw(t, "size"),
				}
			}),
			"bootDisk":       sizes,
			"flexStart":      oneOf(true),
			"reservation":    oneOf("none", "ours"),
			"minCpuPlatform": oneOf("AMD Milan", "Intel Skylake"),
		}),
	})
}

func TestARequestIsRejectedOrGivesJobsThatBatchTakes(t *testing.T) {
	t.Parallel()
	cfg, generator, accepted, rejected := parseConfig(t), requests(), 0, 0
	rapid.Check(t, func(t *rapid.T) {
		request, _ := generator.Draw(t, "request").(fields)
		request["image"], request["script"] = "alpine", "work"
		body, _ := json.Marshal(request) // It holds only strings, numbers and their collections.
		record := intake.Parse("a.job.json", body, "key").Record(cfg, nonce, epoch)
		if record.State == api.Rejected {
			rejected++
			return
		}
		accepted++
		for _, target := range record.Spec.Targets {
			run, _ := record.FirstRun(target.Name)
			// Every retry's machine must do, too.
			for _, shape := range target.Shapes {
				run.Machines = shape.Machines
				built := batch.Build(run, settings)
				create := &batchpb.CreateJobRequest{Parent: parent, JobId: run.Attempt.BackendName, Job: built}
				if err := localbatch.Validate(create); err != nil {
					t.Fatalf("%s: %v", body, err)
				}
				for rule, holds := range laterRules(built) {
					if !holds {
						t.Fatalf("%s breaks the rule that %s:\n%v", body, rule, built.GetAllocationPolicy().GetInstances())
					}
				}
			}
		}
	})
	t.Logf("%d accepted, %d rejected", accepted, rejected)
	if accepted < rejected/4 {
		t.Error("too few requests are accepted to show anything")
	}
}

var hyperdiskOnly = regexp.MustCompile(`^(n4|c4a?|a4x?|g4|a3-ultragpu)-`)

// laterRules are those that Batch or Compute Engine enforce only once the job exists, or whose breach goes unreported.
func laterRules(built *batchpb.Job) map[string]bool {
	group, instance := built.GetTaskGroups()[0], built.GetAllocationPolicy().GetInstances()[0]
	task, policy := group.GetTaskSpec(), instance.GetPolicy()
	model, runTime := policy.GetProvisioningModel(), task.GetMaxRunDuration().AsDuration()
	rules := map[string]bool{
		"a job runs for 14 days at most":  runTime <= 14*24*time.Hour,
		"flex-start lasts 7 days at most": model != batchpb.AllocationPolicy_FLEX_START || runTime <= 7*24*time.Hour,
		"the newest families boot from Hyperdisk": !hyperdiskOnly.MatchString(policy.GetMachineType()) ||
			policy.GetBootDisk().GetType() == "hyperdisk-balanced",
		"logs need a destination": built.GetLogsPolicy().GetDestination() == batchpb.LogsPolicy_CLOUD_LOGGING,
		"notifications need a message": !slices.ContainsFunc(built.GetNotifications(),
			func(n *batchpb.JobNotification) bool { return n.GetMessage() == nil }),
		"only N1 takes attached GPUs": len(policy.GetAccelerators()) == 0 ||
			strings.HasPrefix(policy.GetMachineType(), "n1-"),
		"attached GPUs need drivers": len(policy.GetAccelerators()) == 0 || instance.GetInstallGpuDrivers(),
		"nodes need the host's network": !group.GetRequireHostsFile() ||
			group.GetTaskCountPerNode() == 1 && strings.Contains(containerOf(built).GetOptions(), "--network=host"),
	}
	listed := containerOf(built).GetVolumes()
	for _, volume := range task.GetVolumes() {
		rules["the container sees "+volume.GetMountPath()] = len(listed) == 0 ||
			slices.ContainsFunc(listed, func(v string) bool { return strings.HasPrefix(v, volume.GetMountPath()+":") })
	}
	for _, machine := range catalog.Machines(nil) {
		if machine.Name == policy.GetMachineType() {
			maps.Copy(rules, machineRules(machine, instance))
		}
	}
	return rules
}

func machineRules(machine catalog.MachineType, instance *batchpb.AllocationPolicy_InstancePolicyOrTemplate) map[string]bool {
	policy := instance.GetPolicy()
	scarce := machine.GPU == "h200" || machine.GPU == "b200" || machine.GPU == "h100" && machine.GPUs < 8
	rules := map[string]bool{
		"built-in GPUs need drivers":    machine.GPUs == 0 || instance.GetInstallGpuDrivers(),
		"scarce GPUs are not on demand": !scarce || policy.GetProvisioningModel() != batchpb.AllocationPolicy_STANDARD,
	}
	for _, attached := range policy.GetDisks() {
		disk := attached.GetNewDisk()
		rules["a disk has a type, and 10 GB to 64 TiB"] = disk.GetType() != "" && disk.GetSizeGb() >= 10 &&
			disk.GetSizeGb() <= 64<<10
		rules["the machine takes that many local SSDs"] = disk.GetType() != "local-ssd" ||
			slices.Contains(machine.LocalSSDs, disk.GetSizeGb()/375)
	}
	return rules
}
