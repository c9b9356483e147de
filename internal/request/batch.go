package request

import (
	"fmt"
	"path"
	"strings"

	"github.com/chutejobs/chute/internal/document"
)

// Batch holds the settings that only Batch targets use.
type Batch struct {
	// The machine types to choose the cheapest from: names or globs with commas between, such as "n2-*,c2-*". Or template://NAME for an instance template.
	MachineType string `json:"machineType,omitempty"`
	// The size of the boot disk. By default it has room for resources.disk.
	BootDisk Bytes `json:"bootDisk,omitempty"`
	// A disk of its own for /tmp.
	Scratch *Scratch `json:"scratch,omitempty"`
	// The oldest processor that will do, such as "Intel Ice Lake".
	MinCPUPlatform string `json:"minCpuPlatform,omitempty"`
	// Waits for discounted capacity that runs for up to 7 days. It excludes Spot and reservations.
	FlexStart bool `json:"flexStart,omitempty"`
	// The reservation to use, or none. By default any that matches is used.
	Reservation string `json:"reservation,omitempty"`
	// Whether Batch installs GPU drivers. The default is true for a job with GPUs.
	InstallGPUDrivers *bool `json:"installGpuDrivers,omitempty"`
}

// Scratch is a disk for /tmp.
type Scratch struct {
	// local-ssd, pd-ssd, pd-balanced, pd-standard or hyperdisk-balanced. The default is the balanced kind that the machine takes.
	Type string `json:"type,omitempty"`
	// The default is resources.disk. Local SSD is rounded up to a size that the machine takes.
	Size Bytes `json:"size,omitempty"`
}

const templatePrefix = "template://"

var (
	machineForm     = lazily(`^[a-z0-9*?\[\]^-]{1,63}$`)
	resourceForm    = lazily(`^(projects/[a-z0-9:.-]+/((global|regions/[a-z0-9-]+)/instanceTemplates|reservations)/)?[a-z]([a-z0-9-]{0,61}[a-z0-9])?$`)
	cpuPlatformForm = lazily(`^[A-Za-z0-9 ]{0,63}$`)
)

// Template returns the instance template that MachineType names, if it names one.
func (b Batch) Template() (string, bool) { return strings.CutPrefix(b.MachineType, templatePrefix) }

// MachineTypes returns the names and globs in MachineType.
func (b Batch) MachineTypes() []string {
	return strings.FieldsFunc(strings.ToLower(b.MachineType), func(r rune) bool { return r == ',' || r == ' ' })
}

// NamesMachines reports whether MachineType has only exact names: no glob, and no template.
func (b Batch) NamesMachines() bool {
	_, isTemplate := b.Template()
	return !isTemplate && len(b.MachineTypes()) > 0 && !strings.ContainsAny(b.MachineType, "*?[")
}

func (b Batch) validate(at document.Place, errs *document.Errors) {
	errs.Check(at.Field("machineType"), b.checkMachineType())
	if b.Scratch != nil {
		CheckChoice(b.Scratch.Type, []string{"local-ssd", "pd-ssd", "pd-balanced", "pd-standard", "hyperdisk-balanced"}, at.Field("scratch").Field("type"), errs)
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

func (b Batch) checkMachineType() error {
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
