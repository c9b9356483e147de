package batch

import (
	"cmp"

	"cloud.google.com/go/batch/apiv1/batchpb"

	"github.com/chutejobs/chute/internal/gcp"
	"github.com/chutejobs/chute/internal/job"
	"github.com/chutejobs/chute/internal/spec/catalog"
)

const (
	scratchDevice = "scratch"
	scratchPath   = "/mnt/disks/" + scratchDevice
	noReservation = "NO_RESERVATION"
)

// allocation says what machines the job gets, and where.
func allocation(run job.Run, settings gcp.Settings) *batchpb.AllocationPolicy {
	target, machine := TargetOf(run.Target), run.Machines[0]
	instance := &batchpb.AllocationPolicy_InstancePolicyOrTemplate{InstallGpuDrivers: VMOf(machine).InstallDrivers}
	if template := VMOf(machine).Template; template != "" {
		instance.PolicyTemplate = &batchpb.AllocationPolicy_InstancePolicyOrTemplate_InstanceTemplate{InstanceTemplate: template}
	} else {
		instance.PolicyTemplate = &batchpb.AllocationPolicy_InstancePolicyOrTemplate_Policy{
			Policy: instancePolicy(machine, target.BootImage),
		}
	}
	policy := &batchpb.AllocationPolicy{
		Instances: []*batchpb.AllocationPolicy_InstancePolicyOrTemplate{instance},
		Labels:    labels(run, settings.Installation),
		Tags:      target.NetworkTags,
	}
	if len(target.Locations) > 0 {
		policy.Location = &batchpb.AllocationPolicy_LocationPolicy{AllowedLocations: target.Locations}
	}
	// Batch refuses a template that has another account, so a request cannot choose one that way.
	if account := cmp.Or(target.ServiceAccount, settings.WorkloadAccount); account != "" {
		policy.ServiceAccount = &batchpb.ServiceAccount{Email: account}
	}
	if target.Network+target.Subnetwork != "" && VMOf(machine).Template == "" {
		policy.Network = &batchpb.AllocationPolicy_NetworkPolicy{NetworkInterfaces: []*batchpb.AllocationPolicy_NetworkInterface{{
			Network: target.Network, Subnetwork: target.Subnetwork, NoExternalIpAddress: target.NoExternalAddress,
		}}}
	}
	return policy
}

func instancePolicy(machine job.Machine, bootImage string) *batchpb.AllocationPolicy_InstancePolicy {
	vm := VMOf(machine)
	policy := &batchpb.AllocationPolicy_InstancePolicy{
		MachineType:       vm.Type,
		MinCpuPlatform:    vm.MinCPUPlatform,
		ProvisioningModel: batchpb.AllocationPolicy_STANDARD,
		Reservation:       vm.Reservation,
	}
	gpu, hasGPU := catalog.LookUpGPU(machine.Accelerator.Type)
	switch {
	case machine.Spot:
		policy.ProvisioningModel = batchpb.AllocationPolicy_SPOT
	case vm.FlexStart:
		policy.ProvisioningModel = batchpb.AllocationPolicy_FLEX_START
	case hasGPU && gpu.OnDemandFrom == 0:
		policy.ProvisioningModel = batchpb.AllocationPolicy_RESERVATION_BOUND
	}
	if vm.FlexStart || vm.Reservation == "none" {
		policy.Reservation = noReservation
	}
	if vm.AttachedGPU != "" {
		policy.Accelerators = []*batchpb.AllocationPolicy_Accelerator{{Type: vm.AttachedGPU, Count: machine.Accelerator.Count}}
	}
	// Batch's own choice of boot disk is one that the newest families do not take.
	if kind := catalog.DefaultDisk(vm.Type); vm.BootDiskGB > 0 || kind != catalog.BalancedDisk || bootImage != "" {
		policy.BootDisk = &batchpb.AllocationPolicy_Disk{Type: kind, SizeGb: vm.BootDiskGB}
	}
	if bootImage != "" {
		policy.BootDisk.DataSource = &batchpb.AllocationPolicy_Disk_Image{Image: bootImage}
	}
	if vm.ScratchGB > 0 {
		disk := &batchpb.AllocationPolicy_Disk{Type: vm.ScratchType, SizeGb: vm.ScratchGB}
		policy.Disks = []*batchpb.AllocationPolicy_AttachedDisk{
			{DeviceName: scratchDevice, Attached: &batchpb.AllocationPolicy_AttachedDisk_NewDisk{NewDisk: disk}},
		}
	}
	return policy
}
