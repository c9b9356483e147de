package batch

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"cloud.google.com/go/batch/apiv1/batchpb"
	"github.com/dustin/go-humanize"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/chutejobs/chute/internal/backend/container"
	"github.com/chutejobs/chute/internal/gcp"
	"github.com/chutejobs/chute/internal/job"
	"github.com/chutejobs/chute/internal/spec/catalog"
)

// The labels by which Chute knows its own jobs.
const (
	jobLabel          = "chute-job"
	attemptLabel      = "chute-attempt"
	installationLabel = "chute-installation"
	slotLabel         = "chute-slot"
)

// hostsFile lists the machines of a multi-node job, in the order of their ranks.
const hostsFile = "/etc/cloudbatch-taskgroup-hosts"

// gcloudPython is a variable that Batch sets to the machine's Python, which an image need not have.
// When it is empty, gcloud finds the image's own.
const gcloudPython = "CLOUDSDK_PYTHON"

func platformOf(machine job.Machine) container.Platform {
	return container.Platform{
		TaskIndex:    "$BATCH_TASK_INDEX",
		ReplicaIndex: "${BATCH_NODE_INDEX:-$BATCH_TASK_INDEX}",
		HostsFile:    "$BATCH_HOSTS_FILE",
		IsArm:        catalog.IsArm(VMOf(machine).Type),
	}
}

// Build returns the Batch job for an attempt.
func Build(run job.Run, settings gcp.Settings) *batchpb.Job {
	return &batchpb.Job{
		Labels:           labels(run, settings.Installation),
		TaskGroups:       []*batchpb.TaskGroup{taskGroup(run)},
		AllocationPolicy: allocation(run, settings),
		LogsPolicy:       &batchpb.LogsPolicy{Destination: batchpb.LogsPolicy_CLOUD_LOGGING},
		Notifications:    notifications(run, settings.TopicName(gcp.Batch)),
	}
}

func notifications(run job.Run, topic string) []*batchpb.JobNotification {
	wanted := []*batchpb.JobNotification{
		{PubsubTopic: topic, Message: &batchpb.JobNotification_Message{Type: batchpb.JobNotification_JOB_STATE_CHANGED}},
	}
	if !run.Spec.IsGroup() {
		return wanted
	}
	// The failure of one replica does not change the job's state, while the others wait for it.
	return append(wanted, &batchpb.JobNotification{PubsubTopic: topic, Message: &batchpb.JobNotification_Message{
		Type: batchpb.JobNotification_TASK_STATE_CHANGED, NewTaskState: batchpb.TaskStatus_FAILED,
	}})
}

func taskGroup(run job.Run) *batchpb.TaskGroup {
	group := &batchpb.TaskGroup{TaskSpec: taskSpec(run), TaskCount: 1}
	switch {
	case run.Spec.Array != nil:
		group.TaskCount = int64(run.Indexes.Len())
		group.Parallelism = int64(run.Spec.AtOnce(0, run.Indexes.Len()))
		retryFaults(group.GetTaskSpec(), run.Spec.Retry.Preemptions)
		if !sharesMachines(run) {
			group.TaskCountPerNode = 1
		}
	case run.Spec.IsGroup():
		replicas := int64(run.Spec.Roles[0].Replicas)
		group.TaskCount, group.Parallelism, group.TaskCountPerNode, group.RequireHostsFile = replicas, replicas, 1, true
	}
	return group
}

// retryFaults has Batch run a task again that lost its machine, while the other tasks go on.
func retryFaults(spec *batchpb.TaskSpec, budget int) {
	const mostRetries = 10
	if budget == 0 {
		return
	}
	codes := []int32{exitPreempted}
	for code := range infrastructureFaults {
		codes = append(codes, int32(code))
	}
	slices.Sort(codes)
	spec.MaxRetryCount = int32(min(budget, mostRetries))
	spec.LifecyclePolicies = []*batchpb.LifecyclePolicy{{
		Action: batchpb.LifecyclePolicy_RETRY_TASK, ActionCondition: &batchpb.LifecyclePolicy_ActionCondition{ExitCodes: codes},
	}}
}

func taskSpec(run job.Run) *batchpb.TaskSpec {
	c, machine := container.For(run, 0, platformOf(run.Machines[0])), run.Machines[0]
	memory := catalog.Units(machine.Memory, humanize.MiByte)
	// PyTorch's loaders need more shared memory than Docker's 64 MiB.
	options := []string{fmt.Sprintf("--shm-size=%dm", memory), fmt.Sprintf("--memory=%dm", memoryLimitMiB(run))}
	if _, isSecret := run.Target.Secrets[gcloudPython]; !isSecret {
		c.SetDefault(gcloudPython, "")
	}
	runnable := &batchpb.Runnable_Container{ImageUri: c.Image, Commands: c.Args}
	if len(c.Command) > 0 {
		// Batch's entrypoint is one word.
		runnable.Entrypoint, runnable.Commands = c.Command[0], slices.Concat(c.Command[1:], c.Args)
	}
	spec := &batchpb.TaskSpec{
		Runnables:       []*batchpb.Runnable{{Executable: &batchpb.Runnable_Container_{Container: runnable}}},
		ComputeResource: &batchpb.ComputeResource{CpuMilli: machine.MilliCPU, MemoryMib: memory},
		MaxRunDuration:  durationpb.New(run.Spec.Timeout),
		Environment:     &batchpb.Environment{Variables: c.Env, SecretVariables: run.Target.Secrets},
	}
	if vm := VMOf(machine); vm.ScratchGB == 0 && vm.Template == "" {
		spec.ComputeResource.BootDiskMib = catalog.Units(machine.Disk, humanize.MiByte)
	}
	var extra []string
	for _, mount := range c.Mounts {
		volume := bucketVolume(mount)
		for _, option := range TargetOf(run.Target).MountOptions {
			volume.MountOptions = append(volume.MountOptions, "--"+option)
		}
		spec.Volumes = append(spec.Volumes, volume)
	}
	if VMOf(machine).ScratchGB > 0 {
		device := &batchpb.Volume_DeviceName{DeviceName: scratchDevice}
		spec.Volumes = append(spec.Volumes, &batchpb.Volume{Source: device, MountPath: scratchPath})
		extra = append(extra, scratchPath+":/tmp")
	}
	if run.Spec.IsGroup() {
		options = append(options, "--network=host")
		extra = append(extra, hostsFile+":"+hostsFile+":ro")
		// Batch starts each task as its own machine comes up, and the frameworks wait only minutes for their peers.
		allUp := &batchpb.Runnable{Executable: &batchpb.Runnable_Barrier_{Barrier: &batchpb.Runnable_Barrier{Name: "start"}}}
		spec.Runnables = slices.Insert(spec.Runnables, 0, allUp)
	}
	runnable.Volumes = containerVolumes(c.Mounts, extra)
	runnable.Options = strings.TrimSpace(strings.Join(append(options, TargetOf(run.Target).ContainerOptions), " "))
	return spec
}

// labels returns Chute's own labels, and copies of the user's that are made to fit Batch's rules.
func labels(run job.Run, installation string) map[string]string {
	all := map[string]string{
		jobLabel: run.JobID, attemptLabel: strconv.Itoa(run.Attempt.Number), installationLabel: installation,
		slotLabel: strconv.Itoa(int(job.SlotOf(run.JobID))),
	}
	for _, original := range slices.Sorted(maps.Keys(run.Labels)) {
		key := container.FitLabel(original)
		if key == "" || key[0] < 'a' || key[0] > 'z' || isReserved(key) {
			key = container.FitLabel("x-" + key)
		}
		if _, taken := all[key]; !taken {
			all[key] = container.FitLabel(run.Labels[original])
		}
	}
	return all
}

func isReserved(key string) bool {
	prefixes := []string{"batch-", "goog-", "google-", "chute-"}
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(key, prefix) })
}
