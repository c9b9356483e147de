package batch

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/job"
	"github.com/chutejobs/chute/internal/spec/catalog"
	"github.com/chutejobs/chute/internal/spec/config"
	"github.com/chutejobs/chute/internal/spec/document"
)

const (
	// Batch ends a job that has run for this long.
	longestRun          = 14 * 24 * time.Hour
	longestFlexStartRun = 7 * 24 * time.Hour
	// The system and the image need room on the boot disk too.
	leastBootDiskGB = 30
	leastDiskGB     = 10
	mostDiskGB      = 65536
)

// resolver fits one request to one target.
type resolver struct{ config.Resolution }

// Resolve implements config.TargetSettings.
func (c *Config) Resolve(r config.Resolution) job.TargetSettings {
	_, isTemplate := r.Request.Batch.Template()
	if isTemplate && c.Network+c.Subnetwork != "" {
		r.Warn("on Batch, the instance template overrides the network settings of %s", r.Target)
	}
	if isTemplate && c.BootImage != "" {
		r.Warn("on Batch, the instance template overrides the boot image of %s", r.Target)
	}
	target := &Target{
		Region: c.Region, Network: c.Network, Subnetwork: c.Subnetwork, NoExternalAddress: c.NoExternalAddress,
		ServiceAccount: c.ServiceAccount, ContainerOptions: c.ContainerOptions,
		NetworkTags: c.NetworkTags, BootImage: c.BootImage, MountOptions: c.gcsfuseOptions(),
	}
	for _, location := range c.Locations {
		// Batch takes a region or its zones, not both, and the region is the default.
		if strings.TrimPrefix(location, "regions/") == c.Region {
			target.Locations = nil
			break
		}
		target.Locations = append(target.Locations, "zones/"+strings.TrimPrefix(location, "zones/"))
	}
	return target
}

// Machine implements config.TargetSettings.
func (*Config) Machine(r config.Resolution, role config.Role, _ api.Variant) (job.Machine, error) {
	machine, err := resolver{r}.describeVM(role)
	if err != nil {
		return job.Machine{}, err
	}
	resolver{r}.warnOfFoldersToMake()
	if role.RestartAlone {
		r.Warn("%s ignores `restartAlone`: on Batch, a lost replica restarts the whole group", r.Target)
	}
	usesGPUs := VMOf(machine).InstallDrivers || machine.Accelerator.Count > 0
	if usesGPUs && role.Script == "" && len(role.Command) == 0 {
		r.Warn("on Batch, a job with GPUs may skip its image's ENTRYPOINT; set `command` or `script`")
	}
	return machine, nil
}

func (r resolver) describeVM(role config.Role) (job.Machine, error) {
	asked, needs := r.Request.Batch, role.Needs
	if err := r.checkBatch(needs); err != nil {
		return job.Machine{}, err
	}
	if template, ok := asked.Template(); ok {
		r.warnOverridden(needs)
		vm := &VM{Template: template, InstallDrivers: r.installsDrivers(needs, "")}
		return job.Machine{Resources: needs, Settings: vm}, nil
	}
	vm := &VM{MinCPUPlatform: asked.MinCPUPlatform, FlexStart: asked.FlexStart, Reservation: asked.Reservation}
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
	vm.Type, vm.InstallDrivers = choice.Name, r.installsDrivers(needs, choice.Name)
	machine := job.Machine{Resources: needs, Settings: vm}
	if asked.NamesMachines() {
		r.takeMachine(&machine, role, choice.MachineType)
	}
	tasks := r.tasksOn(choice.MachineType, machine)
	machine.HourlyCost = choice.HourlyPrice / float64(tasks)
	if tasks > 1 {
		machine.SharedBy = tasks
	}
	return machine, r.checkProvisioning(needs, gpu)
}

// takeMachine gives the task the CPUs and memory of the machine type that it named, where the request states none.
// Policy and queues then count those.
func (r resolver) takeMachine(machine *job.Machine, role config.Role, named catalog.MachineType) {
	if r.sharesMachines(*machine) {
		if role.DefaultCPU && role.DefaultMemory {
			r.Warn("on Batch, the array's tasks share each %s, with the default %s each; "+
				"set resources.cpu and resources.memory for more", named.Name, config.DefaultResources())
		}
		return
	}
	if role.DefaultCPU {
		machine.MilliCPU = cmp.Or(named.MilliCPU, machine.MilliCPU)
	}
	switch {
	case !role.DefaultMemory, r.Request.Retry.MaxMemory > 0: // Memory that is to grow starts from the default.
	case named.Memory == 0:
		r.Warn("the catalogue lacks %s, so the task gets %s of its memory; set resources.memory",
			named.Name, job.FormatBytes(machine.Memory))
	default:
		machine.Memory = named.Memory / humanize.MiByte * humanize.MiByte // Batch counts whole MiB.
	}
}

func (r resolver) installsDrivers(needs job.Resources, machineType string) bool {
	return *cmp.Or(r.Request.Batch.InstallGPUDrivers, new(needs.Accelerator.Count > 0 || catalog.HasGPUs(machineType)))
}

func (r resolver) checkBatch(needs job.Resources) error {
	longest := longestRun
	if r.Request.Batch.FlexStart {
		longest = longestFlexStartRun
	}
	switch {
	case needs.Accelerator.Topology != "":
		return errors.New("TPUs are only on GKE, not on Batch")
	case len(r.Request.Roles) > 1:
		return errors.New("a Batch job has one role at most; several need GKE")
	case time.Duration(r.Request.Timeout) > longest:
		return fmt.Errorf("its timeout is longer than the %d days for which Batch runs such a job", longest/(24*time.Hour))
	}
	return nil
}

func (r resolver) checkProvisioning(needs job.Resources, gpu catalog.GPU) error {
	asked := r.Request.Batch
	reserved := asked.Reservation != "" && asked.Reservation != "none"
	scarce := gpu.Name != "" && (gpu.OnDemandFrom == 0 || needs.Accelerator.Count < gpu.OnDemandFrom)
	switch {
	case needs.Spot && (asked.FlexStart || reserved):
		return errors.New("resources.spot cannot be used with batch.flexStart or batch.reservation")
	case gpu.NeedsReservation && !reserved:
		return fmt.Errorf("%s is sold only by reservation; set batch.reservation", gpu.Name)
	case scarce && !needs.Spot && !asked.FlexStart && (!reserved || gpu.OnDemandFrom > 0):
		return fmt.Errorf("%d %s is not sold on demand; set resources.spot or batch.flexStart", needs.Accelerator.Count, gpu.Name)
	}
	return nil
}

func (r resolver) addDisks(vm *VM, needs job.Resources) error {
	gigabytes := func(bytes int64) int64 { return catalog.Units(bytes, humanize.GiByte) } // Compute Engine's GB is a GiB.
	if scratch := r.Request.Batch.Scratch; scratch != nil {
		vm.ScratchType = scratch.Type
		vm.ScratchGB = max(gigabytes(cmp.Or(int64(scratch.Size), needs.Disk)), leastDiskGB)
	}
	if boot := r.Request.Batch.BootDisk; boot > 0 {
		vm.BootDiskGB = max(gigabytes(int64(boot)), leastBootDiskGB)
	}
	if max(vm.BootDiskGB, vm.ScratchGB, gigabytes(needs.Disk)+leastBootDiskGB) > mostDiskGB {
		return errors.New("a disk on Batch has at most 64 TiB")
	}
	return nil
}

func (r resolver) chooseMachine(vm *VM, needs job.Resources) (catalog.Choice, error) {
	machines := r.Config.MachineTypes()
	wish := catalog.Wish{Resources: needs, Types: r.Request.Batch.MachineTypes(), MinCPUPlatform: vm.MinCPUPlatform}
	wish.Memory = catalog.Units(needs.Memory, humanize.MiByte) * humanize.MiByte // Batch counts whole MiB.
	if vm.ScratchType == "local-ssd" {
		wish.LocalSSDs = catalog.Units(vm.ScratchGB, catalog.LocalSSDGB)
	} else {
		wish.DiskType = vm.ScratchType
	}
	if r.Request.Batch.NamesMachines() && len(wish.Types) == 1 {
		if described, isListed := catalog.Describe(machines, wish.Types[0]); !isListed {
			// Its processors are not known, so Batch checks those.
			machines, wish.MinCPUPlatform = append(slices.Clone(machines), described), ""
		}
	}
	return catalog.Cheapest(machines, wish)
}

func (r resolver) sharesMachines(machine job.Machine) bool {
	return r.Request.Array != nil && machine.Accelerator.Count == 0 && VMOf(machine).ScratchGB == 0
}

// tasksOn returns how many of the job's tasks share a machine.
func (r resolver) tasksOn(machineType catalog.MachineType, machine job.Machine) int64 {
	if !r.sharesMachines(machine) {
		return 1
	}
	tasks := int64(r.Request.Array.Count + len(r.Request.Array.Tasks))
	atOnce := cmp.Or(int64(r.Request.Array.Parallelism), tasks)
	return max(1, min(machineType.TasksThatFit(machine.Resources), tasks, atOnce))
}

func (r resolver) warnOverridden(needs job.Resources) {
	asked := r.Request.Batch
	for _, setting := range []struct {
		name  string
		isSet bool
	}{
		{"resources.accelerator", needs.Accelerator.Count > 0},
		{"resources.spot", needs.Spot},
		{"resources.disk", needs.Disk > 0},
		{"batch.bootDisk", asked.BootDisk > 0},
		{"batch.scratch", asked.Scratch != nil},
		{"batch.minCpuPlatform", asked.MinCPUPlatform != ""},
		{"batch.flexStart", asked.FlexStart},
		{"batch.reservation", asked.Reservation != ""},
	} {
		if setting.isSet {
			r.Warn("on Batch, the instance template overrides %s", setting.name)
		}
	}
}

// warnOfFoldersToMake says what Batch needs of an image to write to a folder whose name is not plain.
// A script, an array and roles need a shell anyway.
func (r resolver) warnOfFoldersToMake() {
	if r.Request.Script != "" || r.Request.Array != nil || len(r.Request.Roles) > 0 || r.Request.Copies() {
		return
	}
	need := "the image needs /bin/sh and mkdir to make it"
	if len(r.Request.Command) == 0 {
		need = "the program must make it if it is new; with `command` or `script`, Chute does"
	}
	for _, name := range slices.Sorted(maps.Keys(r.Spec.Outputs)) {
		if _, rest := job.SplitPlain(r.Spec.Outputs[name].Folder()); rest != "" {
			r.Warn("output %s: Batch cannot mount the folder %s by that name, so %s", name, document.Quote(rest), need)
		}
	}
}
