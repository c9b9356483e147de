package batch_test

import (
	"fmt"
	"strings"
	"testing"

	"cloud.google.com/go/batch/apiv1/batchpb"
	"github.com/google/go-cmp/cmp"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/testing/protocmp"

	"github.com/chutejobs/chute/internal/backend/batch"
	"github.com/chutejobs/chute/internal/job"
	"github.com/chutejobs/chute/test/expect"
)

// equalJSON compares a message with one that is written as Batch's REST API spells it.
func equalJSON(t *testing.T, got proto.Message, text string, options ...cmp.Option) {
	t.Helper()
	want := got.ProtoReflect().New().Interface()
	expect.NoError(t, protojson.Unmarshal([]byte(text), want))
	if diff := cmp.Diff(want, got, append(options, protocmp.Transform())...); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func containerOf(built *batchpb.Job) *batchpb.Runnable_Container {
	runnables := built.GetTaskGroups()[0].GetTaskSpec().GetRunnables()
	return runnables[len(runnables)-1].GetContainer()
}

func TestTheMachineIsAskedForAsBatchSpellsIt(t *testing.T) {
	t.Parallel()
	for fields, want := range map[string]string{
		"": `{"policy": {"machineType": "n1-standard-1", "provisioningModel": "STANDARD"}}`,
		"resources: {accelerator: t4:2, spot: true}": `{"installGpuDrivers": true,
			"policy": {"machineType": "n1-standard-1", "provisioningModel": "SPOT", "accelerators": [{"type": "nvidia-tesla-t4", "count": 2}]}}`,
		"resources: {accelerator: l4}\nbatch: {installGpuDrivers: false}": `{"policy": {"machineType": "g2-standard-4", "provisioningModel": "STANDARD"}}`,
		"batch: {machineType: g2-standard-8}":                             `{"installGpuDrivers": true, "policy": {"machineType": "g2-standard-8", "provisioningModel": "STANDARD"}}`,
		"resources: {accelerator: h100}\nbatch: {flexStart: true}": `{"installGpuDrivers": true,
			"policy": {"machineType": "a3-highgpu-1g", "provisioningModel": "FLEX_START", "reservation": "NO_RESERVATION"}}`,
		"resources: {accelerator: b200:8}\nbatch: {reservation: ours}": `{"installGpuDrivers": true,
			"policy": {"machineType": "a4-highgpu-8g", "provisioningModel": "RESERVATION_BOUND", "reservation": "ours", "bootDisk": {"type": "hyperdisk-balanced"}}}`,
		"batch: {reservation: none, bootDisk: 100Gi, minCpuPlatform: Intel Ice Lake}": `{"policy": {"machineType": "n2-highcpu-2",
			"provisioningModel": "STANDARD", "reservation": "NO_RESERVATION", "bootDisk": {"type": "pd-balanced", "sizeGb": 100}, "minCpuPlatform": "Intel Ice Lake"}}`,
		"batch: {machineType: n2-standard-32, scratch: {type: local-ssd, size: 400Gi}}": `{"policy": {"machineType": "n2-standard-32",
			"provisioningModel": "STANDARD", "disks": [{"deviceName": "scratch", "newDisk": {"type": "local-ssd", "sizeGb": 1500}}]}}`,
		"resources: {disk: 50Gi}\nbatch: {machineType: n4-standard-8, scratch: {}}": `{"policy": {"machineType": "n4-standard-8", "bootDisk": {"type": "hyperdisk-balanced"},
			"provisioningModel": "STANDARD", "disks": [{"deviceName": "scratch", "newDisk": {"type": "hyperdisk-balanced", "sizeGb": 50}}]}}`,
		"resources: {accelerator: l4, spot: true}\nbatch: {machineType: 'template://gpu'}": `{"installGpuDrivers": true, "instanceTemplate": "gpu"}`,
	} {
		t.Run(fields, func(t *testing.T) {
			equalJSON(t, batch.Build(firstRun(t, fields), settings).GetAllocationPolicy().GetInstances()[0], want)
		})
	}
}

func TestATargetsSettingsReachTheJob(t *testing.T) {
	t.Parallel()
	built := batch.Build(firstRun(t, "targets: [private]\nsecrets: {TOKEN: token}\nresources: {memory: 8Gi, disk: 20Gi}"),
		settings)
	equalJSON(t, built.GetAllocationPolicy(), `{
		"location": {"allowedLocations": ["zones/us-central1-a", "zones/us-central1-f"]},
		"serviceAccount": {"email": "private@acme.iam.gserviceaccount.com"},
		"network": {"networkInterfaces": [{"network": "projects/host/global/networks/shared",
			"subnetwork": "projects/host/regions/us-central1/subnetworks/jobs", "noExternalIpAddress": true}]}}`,
		protocmp.IgnoreFields(&batchpb.AllocationPolicy{}, "instances", "labels"))
	equalJSON(t, built.GetTaskGroups()[0].GetTaskSpec(), `{
		"computeResource": {"cpuMilli": 1000, "memoryMib": 8192, "bootDiskMib": 20480}, "maxRunDuration": "86400s",
		"environment": {"secretVariables": {"TOKEN": "projects/acme/secrets/token/versions/latest"}}}`,
		protocmp.IgnoreFields(&batchpb.TaskSpec{}, "runnables"), protocmp.IgnoreFields(&batchpb.Environment{}, "variables"))
	if got := containerOf(built).GetOptions(); got != "--shm-size=8192m --memory=7424m --cap-add SYS_PTRACE" {
		t.Errorf("the container's options are %q", got)
	}
	byDefault := batch.Build(firstRun(t, ""), settings).GetAllocationPolicy()
	if got := byDefault.GetServiceAccount().GetEmail(); got != settings.WorkloadAccount {
		t.Errorf("a target without an account runs as %q", got)
	}
}

func TestAScratchDiskDoesNotHideTheBuckets(t *testing.T) {
	t.Parallel()
	built := batch.Build(firstRun(t, "inputs: {A: gs://data/a}\noutputs: {B: gs://results/b/}\nbatch: {scratch: {size: 50Gi}}"),
		settings)
	want := []string{
		"/mnt/disks/chute-in-0:/mnt/disks/chute-in-0:ro",
		"/mnt/disks/chute-out-1:/mnt/disks/chute-out-1:rw",
		"/mnt/disks/scratch:/tmp",
	}
	if diff := cmp.Diff(want, containerOf(built).GetVolumes()); diff != "" {
		t.Error(diff)
	}
}

func TestAnImageThatIsNotRootCanUseTheBuckets(t *testing.T) {
	t.Parallel()
	built := batch.Build(firstRun(t, "inputs: {A: gs://data/a}\noutputs: {B: gs://results/b/}"), settings)
	volumes := built.GetTaskGroups()[0].GetTaskSpec().GetVolumes()
	const forAnyone = `"-o allow_other", "--implicit-dirs", "--file-mode=777", "--dir-mode=777"`
	equalJSON(t, volumes[0],
		`{"gcs": {"remotePath": "data"}, "mountPath": "/mnt/disks/chute-in-0", "mountOptions": [`+forAnyone+`, "-o ro"]}`)
	equalJSON(t, volumes[1], `{"gcs": {"remotePath": "results/b"}, "mountPath": "/mnt/disks/chute-out-1",
		"mountOptions": [`+forAnyone+`, "--rename-dir-limit=200000"]}`)
}

func TestNoReplicaStartsBeforeAllHaveMachines(t *testing.T) {
	t.Parallel()
	built := batch.Build(firstRun(t, "roles: {worker: {replicas: 2}}"), settings)
	runnables := built.GetTaskGroups()[0].GetTaskSpec().GetRunnables()
	if len(runnables) != 2 || runnables[0].GetBarrier() == nil || runnables[1].GetContainer() == nil {
		t.Errorf("a replica runs %v, want a barrier and then its container", runnables)
	}
}

func TestLabelsAreMadeToFitTheJobAndItsMachines(t *testing.T) {
	t.Parallel()
	run := firstRun(t, "labels: {Order: ORD-2026/42, 9lives: é, goog-x: a, chute-job: mine, long: "+strings.Repeat("x", 70)+"}")
	want := map[string]string{
		"chute-job":          run.JobID,
		"chute-attempt":      "1",
		"chute-installation": "chute",
		"chute-slot":         fmt.Sprint(job.SlotOf(run.JobID)),
		"order":              "ord-2026-42",
		"x-9lives":           "",
		"x-goog-x":           "a",
		"x-chute-job":        "mine",
		"long":               strings.Repeat("x", 63),
	}
	built := batch.Build(run, settings)
	if diff := cmp.Diff(want, built.GetLabels()) + cmp.Diff(want, built.GetAllocationPolicy().GetLabels()); diff != "" {
		t.Error(diff)
	}
}

func TestThousandsOfTasksOrSeveralReplicasAreOneBatchJob(t *testing.T) {
	t.Parallel()
	for fields, want := range map[string]string{
		"array: {count: 100000}": `{"taskCount": 100000, "parallelism": 5000, "taskSpec": {"maxRetryCount": 3,
			"lifecyclePolicies": [{"action": "RETRY_TASK", "actionCondition": {"exitCodes": [50000, 50001, 50002, 50003, 50004, 50006]}}]}}`,
		"array: {count: 9, parallelism: 2}\nretry: {preemptions: 0}\nresources: {accelerator: l4}": `{"taskCount": 9, "parallelism": 2, "taskCountPerNode": 1, "taskSpec": {}}`,
		"roles: {worker: {replicas: 4}}": `{"taskCount": 4, "parallelism": 4, "taskCountPerNode": 1, "requireHostsFile": true, "taskSpec": {}}`,
	} {
		t.Run(fields, func(t *testing.T) {
			equalJSON(t, batch.Build(firstRun(t, fields), settings).GetTaskGroups()[0], want,
				protocmp.IgnoreFields(&batchpb.TaskSpec{}, "runnables", "compute_resource", "max_run_duration", "environment"))
		})
	}
}

func TestBothKindsOfNotificationLeadToTheirJob(t *testing.T) {
	t.Parallel()
	run := firstRun(t, "")
	name := "projects/1234/locations/us-central1/jobs/" + run.Attempt.BackendName
	for _, attributes := range []map[string]string{{"JobName": name}, {"TaskName": name + "/taskGroups/group0/tasks/3"}} {
		if hint, ok := batch.HintFrom(attributes); !ok || hint != (job.Hint{JobID: run.JobID, Attempt: 1}) {
			t.Errorf("HintFrom(%v) = %+v, %t", attributes, hint, ok)
		}
	}
	if hint, ok := batch.HintFrom(map[string]string{"JobName": parent + "/jobs/another-tool"}); ok {
		t.Errorf("another tool's job gives %+v", hint)
	}
}
