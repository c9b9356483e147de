package resolve

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/chutejobs/chute/internal/catalog"
	"github.com/chutejobs/chute/internal/config"
	"github.com/chutejobs/chute/internal/job"
)

const (
	// Batch ends a job that has run for this long.
	longestRun          = 14 * 24 * time.Hour
	longestFlexStartRun = 7 * 24 * time.Hour
	// The system and the image need room on the boot disk too.
	leastBootDiskGB = 30
	leastDiskGB     = 10
	mostDiskGB      = 65536
	// mostTasksOnVM is how many of an array's tasks Batch puts on one machine.
	mostTasksOnVM = 20
)

func (r *resolver) batchTarget(name string, from *config.Batch) *job.BatchTarget {
	if _, ok := r.req.Batch.Template(); ok && from.Network+from.Subnetwork != "" {
		r.warn("on Batch, the instance template overrides the network settings of %s", name)
	}
	target := &job.BatchTarget{
		Region: from.Region, Network: from.Network, Subnetwork: from.Subnetwork, NoExternalAddress: from.NoExternalAddress,
		ServiceAccount: from.ServiceAccount, ContainerOptions: from.ContainerOptions,
	}
	for _, location := range from.Locations {
		// Batch takes a region or its zones, not both, and the region is the default.
		if strings.TrimPrefix(location, "regions/") == from.Region {
			target.Locations = nil
			break
		}
		target.Locations = append(target.Locations, "zones/"+strings.TrimPrefix(location, "zones/"))
	}
	return target
}

func (r *resolver) vm(role role) (job.Machine, error) {
	asked, needs := r.req.Batch, role.needs
	if err := r.checkBatch(needs); err != nil {
		return job.Machine{}, err
	}
	if template, ok := asked.Template(); ok {
		r.warnOverridden(needs)
		return job.Machine{Resources: needs, VM: &job.VM{Template: template, InstallDrivers: r.installsDrivers(needs)}}, nil
	}
	vm := &job.VM{MinCPUPlatform: asked.MinCPUPlatform, FlexStart: asked.FlexStart, Reservation: asked.Reservation}
	if err := r.addDisks(vm, needs); err != nil {
		return job.Machine{}, err
	}
	choice, err := r.chooseMachine(vm, needs)
	if err != nil {
		return job.Machine{}, err
	}
	if choice.GPUs > 0 {
		// To name a machine type that has GPUs is to ask for them.
		needs.Accelerator = job.Accelerator{Type: choice.GPU, Count: choice.GPUs}
	}
	gpu, _ := catalog.LookUpGPU(needs.Accelerator.Type)
	if gpu.IsAttached() {
		vm.AttachedGPU = gpu.GoogleName
	}
	if choice.LocalSSDs > 0 {
		vm.ScratchGB = choice.LocalSSDs * catalog.LocalSSDGB
	}
	if vm.ScratchGB > 0 {
		vm.ScratchType = cmp.Or(vm.ScratchType, catalog.DefaultDisk(choice.Name))
	}
	vm.Type, vm.InstallDrivers = choice.Name, r.installsDrivers(needs)
	return job.Machine{Resources: needs, VM: vm, HourlyCost: choice.HourlyPrice / float64(r.tasksOn(choice, vm, needs))}, r.checkProvisioning(needs, gpu)
}

func (r *resolver) installsDrivers(needs job.Resources) bool {
	return *cmp.Or(r.req.Batch.InstallGPUDrivers, new(needs.Accelerator.Count > 0))
}

func (r *resolver) checkBatch(needs job.Resources) error {
	longest := longestRun
	if r.req.Batch.FlexStart {
		longest = longestFlexStartRun
	}
	switch {
	case needs.Accelerator.Topology != "":
		return errors.New("TPUs are only on GKE, not on Batch")
	case len(r.req.Roles) > 1:
		return errors.New("a Batch job has one role at most; several need GKE")
	case time.Duration(r.req.Timeout) > longest:
		return fmt.Errorf("its timeout is longer than the %d days for which Batch runs such a job", longest/(24*time.Hour))
	}
	return nil
}

func (r *resolver) checkProvisioning(needs job.Resources, gpu catalog.GPU) error {
	asked := r.req.Batch
	reserved := asked.Reservation != "" && asked.Reservation != "none"
	scarce := gpu.Name != "" && (gpu.OnDemandFrom == 0 || needs.Accelerator.Count < gpu.OnDemandFrom)
	switch {
	case needs.Spot && (asked.FlexStart || reserved):
		return errors.New("resources.spot cannot be used with batch.flexStart or batch.reservation")
	case scarce && !needs.Spot && !asked.FlexStart && (!reserved || gpu.OnDemandFrom > 0):
		return fmt.Errorf("%d %s is not sold on demand; set resources.spot or batch.flexStart", needs.Accelerator.Count, gpu.Name)
	}
	return nil
}

func (r *resolver) addDisks(vm *job.VM, needs job.Resources) error {
	gigabytes := func(bytes int64) int64 { return catalog.Units(bytes, humanize.GiByte) } // Compute Engine's GB is a GiB.
	if scratch := r.req.Batch.Scratch; scratch != nil {
		vm.ScratchType = scratch.Type
		vm.ScratchGB = max(gigabytes(cmp.Or(int64(scratch.Size), needs.Disk)), leastDiskGB)
	}
	if boot := r.req.Batch.BootDisk; boot > 0 {
		vm.BootDiskGB = max(gigabytes(int64(boot)), leastBootDiskGB)
	}
	if max(vm.BootDiskGB, vm.ScratchGB, gigabytes(needs.Disk)+leastBootDiskGB) > mostDiskGB {
		return errors.New("a disk on Batch has at most 64 TiB")
	}
	return nil
}

func (r *resolver) chooseMachine(vm *job.VM, needs job.Resources) (catalog.Choice, error) {
	machines := r.cfg.MachineTypes()
	wish := catalog.Wish{Resources: needs, Types: r.req.Batch.MachineTypes(), MinCPUPlatform: vm.MinCPUPlatform}
	wish.Memory = catalog.Units(needs.Memory, humanize.MiByte) * humanize.MiByte // Batch counts whole MiB.
	if vm.ScratchType == "local-ssd" {
		wish.LocalSSDs = catalog.Units(vm.ScratchGB, catalog.LocalSSDGB)
	} else {
		wish.DiskType = vm.ScratchType
	}
	isExact := len(wish.Types) == 1 && !strings.ContainsAny(wish.Types[0], "*?[")
	if isExact && !slices.ContainsFunc(machines, func(m catalog.MachineType) bool { return m.Name == wish.Types[0] }) {
		if gpu, ok := catalog.LookUpGPU(needs.Accelerator.Type); ok && !catalog.Carries(machines, wish.Types[0], gpu) {
			return catalog.Choice{}, fmt.Errorf("%s is not of a family that has %s; leave batch.machineType out, or add the type to the configuration", wish.Types[0], gpu.Name)
		}
		return catalog.Choice{MachineType: catalog.MachineType{Name: wish.Types[0]}, LocalSSDs: wish.LocalSSDs}, nil
	}
	return catalog.Cheapest(machines, wish)
}

// tasksOn returns how many of the job's tasks share a machine.
func (r *resolver) tasksOn(choice catalog.Choice, vm *job.VM, needs job.Resources) int64 {
	if r.req.Array == nil || choice.GPUs > 0 || vm.ScratchGB > 0 {
		return 1
	}
	tasks := int64(r.req.Array.Count + len(r.req.Array.Tasks))
	return max(1, min(choice.MilliCPU/needs.MilliCPU, choice.Memory/needs.Memory, mostTasksOnVM, tasks, int64(r.req.Array.AtOnce())))
}

func (r *resolver) warnOverridden(needs job.Resources) {
	asked := r.req.Batch
	for _, setting := range []struct {
		name  string
		isSet bool
	}{
		{"resources.accelerator", needs.Accelerator.Count > 0}, {"resources.spot", needs.Spot}, {"resources.disk", needs.Disk > 0},
		{"batch.bootDisk", asked.BootDisk > 0}, {"batch.scratch", asked.Scratch != nil}, {"batch.minCpuPlatform", asked.MinCPUPlatform != ""},
		{"batch.flexStart", asked.FlexStart}, {"batch.reservation", asked.Reservation != ""},
	} {
		if setting.isSet {
			r.warn("on Batch, the instance template overrides %s", setting.name)
		}
	}
}
