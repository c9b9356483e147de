package localbatch

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"cloud.google.com/go/batch/apiv1/batchpb"
	"google.golang.org/protobuf/proto"
)

var (
	parentName    = regexp.MustCompile(`^projects/[^/]+/locations/([^/]+)$`)
	jobID         = regexp.MustCompile(`^[a-z]([a-z0-9-]{0,61}[a-z0-9])?$`)
	labelKey      = regexp.MustCompile(`^[a-z][a-z0-9_-]{0,62}$`)
	labelValue    = regexp.MustCompile(`^[a-z0-9_-]{0,63}$`)
	reservedLabel = regexp.MustCompile(`^(batch|goog|google)-`)
	topicName     = regexp.MustCompile(`^projects/[^/]+/topics/[^/]+$`)
	secretVersion = regexp.MustCompile(`^projects/[^/]+/secrets/([\w-]+)/versions/[^/]+$`)
	networkURL    = regexp.MustCompile(`(^|/)global/networks/[^/]+$|^$`)
	subnetworkURL = regexp.MustCompile(`(^|/)regions/[^/]+/subnetworks/[^/]+$|^$`)
	mountOption   = regexp.MustCompile(`^[\w ./=-]+$`)
	networkTag    = regexp.MustCompile(`^[a-z]([a-z0-9-]{0,61}[a-z0-9])?$`)
	bootImage     = regexp.MustCompile(
		`^batch-(cos|debian|hpc-rocky)$|(^|/)projects/[^/]+/global/images/(family/)?[^/]+$|^$`)
)

// Validate returns each of Batch's documented rules that a create call breaks.
func Validate(req *batchpb.CreateJobRequest) error {
	var r rules
	job := req.GetJob()
	parent := parentName.FindStringSubmatch(req.GetParent())
	r.require(parent != nil, "the parent %q is not projects/P/locations/L", req.GetParent())
	r.require(jobID.MatchString(req.GetJobId()), "the job id %q does not match %s", req.GetJobId(), jobID)
	r.require(proto.Size(job) <= 1e6, "the job is larger than 1 MB")
	r.require(len(job.GetTaskGroups()) == 1, "a job has exactly one task group")
	if len(r) > 0 {
		return errors.Join(r...)
	}
	r.labels(job.GetLabels(), 63)
	for _, notification := range job.GetNotifications() {
		r.require(topicName.MatchString(notification.GetPubsubTopic()), "%q is not a topic's full name",
			notification.GetPubsubTopic())
	}
	r.group(job.GetTaskGroups()[0])
	r.task(job.GetTaskGroups()[0].GetTaskSpec())
	r.allocation(job.GetAllocationPolicy(), job.GetTaskGroups()[0].GetTaskSpec(), parent[1])
	return errors.Join(r...)
}

// rules collects the broken ones.
type rules []error

func (r *rules) require(holds bool, format string, args ...any) {
	if !holds {
		*r = append(*r, fmt.Errorf(format, args...))
	}
}

func (r *rules) labels(labels map[string]string, limit int) {
	r.require(len(labels) <= limit, "there are %d labels; the limit is %d", len(labels), limit)
	for key, value := range labels {
		r.require(labelKey.MatchString(key) && !reservedLabel.MatchString(key) && labelValue.MatchString(value),
			"the label %q=%q is invalid", key, value)
	}
}

func (r *rules) group(group *batchpb.TaskGroup) {
	r.require(group.GetTaskCount() >= 0 && group.GetTaskCount() <= 100_000, "taskCount is at most 100,000")
	r.require(group.GetParallelism() >= 0 && group.GetParallelism() <= 5000, "parallelism is at most 5,000")
	r.require(group.GetTaskCountPerNode() <= 20, "taskCountPerNode is at most 20")
	r.require(!group.GetRequireHostsFile() || group.GetTaskCount() <= 1000*max(group.GetTaskCountPerNode(), 1),
		"a hosts file lists at most 1,000 machines")
}

func (r *rules) task(spec *batchpb.TaskSpec) {
	r.require(len(spec.GetRunnables()) > 0, "a task needs a runnable")
	for _, runnable := range spec.GetRunnables() {
		r.require(runnable.GetContainer() == nil || runnable.GetContainer().GetImageUri() != "", "a container needs an image")
	}
	r.require(spec.GetMaxRetryCount() >= 0 && spec.GetMaxRetryCount() <= 10, "maxRetryCount is from 0 to 10")
	r.require(len(spec.GetLifecyclePolicies()) <= 1, "a task has at most one lifecycle policy")
	for _, policy := range spec.GetLifecyclePolicies() {
		r.require(len(policy.GetActionCondition().GetExitCodes()) > 0, "a lifecycle policy needs exit codes")
	}
	for name, version := range spec.GetEnvironment().GetSecretVariables() {
		r.require(secretVersion.MatchString(version), "the secret variable %s does not name a secret's version", name)
	}
	var paths []string
	for _, volume := range spec.GetVolumes() {
		at := volume.GetMountPath()
		r.require(strings.HasPrefix(at, "/mnt/disks/"),
			"the mount %q is not under /mnt/disks/, and the rest of the file system is read-only", at)
		r.require(!slices.Contains(paths, at), "two volumes are mounted at %q", at)
		paths = append(paths, at)
		for _, option := range volume.GetMountOptions() {
			r.require(mountOption.MatchString(option), "mount_option %s has potential shell injection", option)
		}
		if gcs := volume.GetGcs(); gcs != nil {
			r.require(gcs.GetRemotePath() != "" && !strings.HasPrefix(gcs.GetRemotePath(), "gs:"),
				"the remote path %q is not BUCKET or BUCKET/FOLDER", gcs.GetRemotePath())
		}
	}
}

func (r *rules) allocation(policy *batchpb.AllocationPolicy, task *batchpb.TaskSpec, region string) {
	r.labels(policy.GetLabels(), 61)
	r.require(len(policy.GetTags()) <= 64, "a machine has at most 64 network tags")
	for _, tag := range policy.GetTags() {
		r.require(networkTag.MatchString(tag), "the network tag %q does not comply with RFC 1035", tag)
	}
	locations := policy.GetLocation().GetAllowedLocations()
	r.require(len(locations) == 1 || !slices.Contains(locations, "regions/"+region), "the locations are one region, or zones")
	for _, location := range locations {
		r.require(location == "regions/"+region || strings.HasPrefix(location, "zones/"+region+"-"),
			"the location %q is not in %s", location, region)
	}
	for _, network := range policy.GetNetwork().GetNetworkInterfaces() {
		r.require(networkURL.MatchString(network.GetNetwork()) && subnetworkURL.MatchString(network.GetSubnetwork()),
			"a network and a subnetwork are given as URLs")
		r.require(!network.GetNoExternalIpAddress() || network.GetNetwork() != "" && network.GetSubnetwork() != "",
			"a machine without an external address needs a network and a subnetwork")
	}
	r.require(len(policy.GetInstances()) <= 1, "only instances[0] is supported")
	var devices []string
	for _, instance := range policy.GetInstances() {
		if instance.GetInstanceTemplate() != "" {
			return
		}
		r.instance(instance.GetPolicy(), task)
		for _, disk := range instance.GetPolicy().GetDisks() {
			devices = append(devices, disk.GetDeviceName())
		}
	}
	for _, volume := range task.GetVolumes() {
		r.require(volume.GetDeviceName() == "" || slices.Contains(devices, volume.GetDeviceName()),
			"no disk has the device name %q", volume.GetDeviceName())
	}
}

func (r *rules) instance(policy *batchpb.AllocationPolicy_InstancePolicy, task *batchpb.TaskSpec) {
	r.require(fits(task.GetComputeResource(), policy.GetMachineType()), "machine_type %q cannot satisfy compute_resource",
		policy.GetMachineType())
	r.require(policy.GetBootDisk().GetSizeGb() == 0 || policy.GetBootDisk().GetSizeGb() >= 30,
		"a boot disk is no smaller than its image of 30 GB")
	image := policy.GetBootDisk().GetImage()
	r.require(bootImage.MatchString(image), "%q is neither an image's URL nor one of Batch's images", image)
	r.hardware(policy)
	reserved := policy.GetReservation() != "" && policy.GetReservation() != "NO_RESERVATION"
	r.require(policy.GetProvisioningModel() != batchpb.AllocationPolicy_SPOT || !reserved,
		"Spot machines cannot use a reservation")
	r.require(policy.GetProvisioningModel() != batchpb.AllocationPolicy_FLEX_START || policy.GetReservation() == "NO_RESERVATION",
		"FLEX_START needs the reservation NO_RESERVATION")
	for _, accelerator := range policy.GetAccelerators() {
		r.require(strings.HasPrefix(accelerator.GetType(), "nvidia-") && accelerator.GetCount() > 0,
			"%q is not a GPU with a count", accelerator.GetType())
	}
	for _, disk := range policy.GetDisks() {
		fresh := disk.GetNewDisk()
		r.require(fresh.GetType() != "local-ssd" || fresh.GetSizeGb() > 0 && fresh.GetSizeGb()%375 == 0,
			"local SSD comes in multiples of 375 GB")
	}
}
