package catalog

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/chutejobs/chute/internal/job"
	"github.com/chutejobs/chute/internal/spec/document"
)

// Accelerator is some GPUs or a TPU slice, as a user asks for them. The zero value is none.
type Accelerator struct {
	// Type, Count and Topology are as in job.Accelerator.
	Type     string
	Count    int64
	Topology string
	// Spot is set if the spelling asks for Spot machines too.
	Spot bool
}

// Hardware returns the GPUs or TPU chips of one replica or task.
func (a Accelerator) Hardware() job.Accelerator {
	return job.Accelerator{Type: a.Type, Count: a.Count, Topology: a.Topology}
}

const (
	spotSuffix = ":spot"
	// multiHostSuffix spreads a slice that would fit one large host over hosts of four chips.
	multiHostSuffix = "-multihost"
)

var (
	gpuPrefix = regexp.MustCompile(`^gpu[:-]`)
	tpuForm   = regexp.MustCompile(`^(?:tpu:)?(.+?)(?:[-:](\d+(?:x\d+)*))?(` + multiHostSuffix + `)?$`)
	gpuForm   = regexp.MustCompile(`^(.+?)(?: *[-:x] *(\d+))?$`)
)

// UnmarshalText reads forms such as l4, gpu:l4, nvidia-l4, L4:2, l4x2, h100-80gb-8, l4:spot, v5e-8 and v6e-4x4.
func (a *Accelerator) UnmarshalText(raw []byte) (err error) {
	text, spot := strings.CutSuffix(strings.ToLower(strings.TrimSpace(string(raw))), spotSuffix)
	if parts := tpuForm.FindStringSubmatch(text); parts != nil {
		if tpu, ok := LookUpTPU(parts[1]); ok {
			*a, err = tpu.slice(parts[2], parts[3] != "")
			a.Spot = spot
			return err
		}
	}
	name, count := splitGPU(gpuPrefix.ReplaceAllString(text, ""))
	gpu, ok := LookUpGPU(name)
	switch {
	case !ok:
		return fmt.Errorf("%s is not an accelerator such as l4:2 or v5e-8; %s",
			document.Quote(string(raw)), document.Suggest(name, AcceleratorTypes()))
	case !slices.Contains(gpu.Counts, count):
		counts := strings.Trim(strings.ReplaceAll(fmt.Sprint(gpu.Counts), " ", ", "), "[]")
		return fmt.Errorf("no machine has %d of %s; the counts are %s", count, gpu.Name, counts)
	}
	*a = Accelerator{Type: gpu.Name, Count: count, Spot: spot}
	return nil
}

// splitGPU tries the whole text as a name first, since rtx-pro-6000 ends in a number.
func splitGPU(text string) (name string, count int64) {
	parts := gpuForm.FindStringSubmatch(text)
	if _, isName := LookUpGPU(text); isName || parts == nil {
		return text, 1
	}
	count, _ = strconv.ParseInt(cmp.Or(parts[2], "1"), 10, 64) // Too many digits read as the largest number.
	return parts[1], count
}

// MarshalText writes the one spelling that stands for all the others.
func (a Accelerator) MarshalText() ([]byte, error) {
	text := fmt.Sprintf("%s:%d", a.Type, a.Count)
	if tpu, isTPU := LookUpTPU(a.Type); isTPU {
		text = a.Type + "-" + a.Topology
		if SliceHosts(a.Hardware()) != tpu.Hosts(a.Topology) {
			text += multiHostSuffix
		}
	}
	if a.Spot {
		text += spotSuffix
	}
	return []byte(text), nil
}

// AcceleratorTypes lists the short name of every GPU and TPU.
func AcceleratorTypes() (names []string) {
	for _, gpu := range gpus {
		names = append(names, gpu.Name)
	}
	for _, tpu := range TPUs() {
		names = append(names, tpu.Name)
	}
	return names
}

// AcceleratorType returns the short name for any spelling of a GPU's or TPU's.
func AcceleratorType(name string) (string, bool) {
	gpu, isGPU := LookUpGPU(strings.ToLower(name))
	tpu, isTPU := LookUpTPU(strings.ToLower(name))
	return gpu.Name + tpu.Name, isGPU || isTPU
}
