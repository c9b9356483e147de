package batch

import (
	"fmt"
	"path"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/job"
	"github.com/chutejobs/chute/internal/spec/config"
	"github.com/chutejobs/chute/internal/spec/document"
	"github.com/chutejobs/chute/internal/spec/request"
)

var (
	machineForm  = request.LazyPattern(`^[a-z0-9*?\[\]^-]{1,63}$`)
	resourceForm = request.LazyPattern(`^(projects/[a-z0-9:.-]+/((global|regions/[a-z0-9-]+)/instanceTemplates|reservations)/)?` +
		`[a-z]([a-z0-9-]{0,61}[a-z0-9])?$`)
	cpuPlatformForm = request.LazyPattern(`^[A-Za-z0-9 ]{0,63}$`)
)

func (driver) CheckRequest(req request.Request, errs *document.Errors) {
	b, at := req.Batch, req.At.Field("batch")
	errs.Check(at.Field("machineType"), checkMachineType(b))
	if b.Scratch != nil {
		types := []string{"local-ssd", "pd-ssd", "pd-balanced", "pd-standard", "hyperdisk-balanced"}
		request.CheckChoice(b.Scratch.Type, types, at.Field("scratch").Field("type"), errs)
	}
	if !cpuPlatformForm().MatchString(b.MinCPUPlatform) {
		errs.Add(at.Field("minCpuPlatform"), "%s is not a platform such as `Intel Ice Lake`", document.Quote(b.MinCPUPlatform))
	}
	switch {
	case b.Reservation == "" || b.Reservation == "none":
	case !resourceForm().MatchString(b.Reservation):
		errs.Add(at.Field("reservation"), "%s is not the name of a reservation", document.Quote(b.Reservation))
	case b.FlexStart:
		errs.Add(at.Field("reservation"), "cannot be used with `flexStart`; keep one or the other")
	}
}

func checkMachineType(b api.Batch) error {
	if template, ok := b.Template(); ok {
		if !resourceForm().MatchString(template) {
			return fmt.Errorf("%s is not the name of an instance template", document.Quote(template))
		}
		return nil
	}
	for _, glob := range b.MachineTypes() {
		if _, err := path.Match(glob, ""); err != nil || !machineForm().MatchString(glob) {
			return fmt.Errorf("%s is neither a machine type nor a glob such as n2-*", document.Quote(glob))
		}
	}
	return nil
}

// Hardware implements config.TargetSettings.
func (*Config) Hardware(req request.Request, machine job.Machine) config.Hardware {
	asked, at, vm := req.Batch, req.At.Field("batch"), VMOf(machine)
	hardware := config.Hardware{
		MachineType:   asked.MachineType,
		MachineTypeAt: at.Field("machineType"),
		SizedByType:   asked.NamesMachines(),
		Disks:         []config.Disk{{Size: int64(asked.BootDisk), At: at.Field("bootDisk")}},
	}
	if asked.MachineType != "" && vm.Template == "" {
		hardware.MachineType = vm.Type
	}
	if asked.Scratch != nil {
		scratch := config.Disk{Size: int64(asked.Scratch.Size), At: at.Field("scratch").Field("size")}
		hardware.Disks = append(hardware.Disks, scratch)
	}
	return hardware
}
