package catalog

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"math"
	"path"
	"slices"
	"strings"

	"github.com/chutejobs/chute/internal/job"
)

// LocalSSDGB is the size of one local SSD.
const LocalSSDGB = 375

// What a local SSD costs for an hour.
var localSSDPrice = prices{onDemand: 0.08 * LocalSSDGB / 730, spot: 0.043 * LocalSSDGB / 730}

type prices struct{ onDemand, spot float64 }

func (p prices) of(spot bool) float64 {
	if spot {
		return p.spot
	}
	return p.onDemand
}

// Wish is what a machine must offer.
type Wish struct {
	job.Resources
	// Types are names or globs. None allows every type but those of the families that must be spelled out.
	Types     []string
	LocalSSDs int64
	// DiskType is a kind of network disk that it must take.
	DiskType string
	// MinCPUPlatform rules out the families whose processor cannot be chosen.
	MinCPUPlatform string
}

// Choice is a machine with what is attached to it.
type Choice struct {
	MachineType
	// LocalSSDs is the wish, rounded up to a number that the machine takes.
	LocalSSDs int64
	// HourlyPrice is for all of it, or 0 if unknown.
	HourlyPrice float64
}

// Cheapest returns the cheapest of the machines that meets the wish. An error names what rules out the last of them.
func Cheapest(machines []MachineType, wish Wish) (best Choice, _ error) {
	gpu, _ := LookUpGPU(wish.Accelerator.Type)
	needs := wish.needs(machines, gpu)
	for choice := range wish.choices(machines, gpu) {
		// The price comes first, since it rules out most machines at less cost than the needs.
		if best.Name != "" && !choice.isCheaperThan(best) {
			continue
		}
		if !slices.ContainsFunc(needs, func(n need) bool { return !n.metBy(choice) }) {
			best = choice
		}
	}
	if best.Name == "" {
		return Choice{}, wish.whyNone(slices.Collect(wish.choices(machines, gpu)), needs)
	}
	return best, nil
}

// isCheaperThan takes an unknown price for the highest, and breaks a tie by size and then by name.
func (c Choice) isCheaperThan(other Choice) bool {
	price, otherPrice := cmp.Or(c.HourlyPrice, math.Inf(1)), cmp.Or(other.HourlyPrice, math.Inf(1))
	if price != otherPrice {
		return price < otherPrice
	}
	return cmp.Or(cmp.Compare(c.MilliCPU, other.MilliCPU), cmp.Compare(c.Name, other.Name)) < 0
}

// choices yields the machines that the wish allows, each with what it asks to have attached.
func (w Wish) choices(machines []MachineType, gpu GPU) iter.Seq[Choice] {
	return func(yield func(Choice) bool) {
		for _, m := range machines {
			if w.allows(m) && !yield(w.equip(m, gpu)) {
				return
			}
		}
	}
}

// whyNone applies the needs in turn to choices of which none meets them all.
func (w Wish) whyNone(left []Choice, needs []need) error {
	among := "no machine type"
	if len(w.Types) > 0 {
		among += " in " + strings.Join(w.Types, ", ")
	}
	var met []string
	for _, need := range needs {
		if len(left) > 0 && !slices.ContainsFunc(left, need.metBy) {
			if len(met) > 0 {
				among += " with " + strings.Join(met, " and ")
			}
			return fmt.Errorf("%s has %s%s", among, need.text, need.most(left))
		}
		left = slices.DeleteFunc(left, func(c Choice) bool { return !need.metBy(c) })
		if !need.implicit {
			met = append(met, need.text)
		}
	}
	return errors.New(among + " is in the catalogue")
}

func (w Wish) allows(m MachineType) bool {
	if len(w.Types) == 0 {
		return !m.optIn
	}
	return slices.ContainsFunc(w.Types, func(glob string) bool {
		matches, _ := path.Match(glob, m.Name) // A broken glob matches nothing.
		return matches && (!m.optIn || family(glob) == family(m.Name))
	})
}

// carriers names the machine types that can have so many of a GPU.
func carriers(machines []MachineType, gpu GPU, count int64) string {
	if gpu.IsAttached() {
		return fmt.Sprintf("n1-* with up to %d CPUs", gpu.n1CPUs[count])
	}
	var names []string
	for _, m := range machines {
		if m.GPU == gpu.Name && m.GPUs == count {
			names = append(names, m.Name)
		}
	}
	slices.Sort(names)
	return cmp.Or(strings.Join(names, ", "), "none")
}

// equip adds the wished-for disks and GPUs to a machine, where it takes them.
func (w Wish) equip(m MachineType, gpu GPU) Choice {
	c := Choice{MachineType: m, HourlyPrice: prices{m.Price, m.SpotPrice}.of(w.Spot)}
	if i := slices.IndexFunc(m.LocalSSDs, func(n int64) bool { return n >= w.LocalSSDs }); i >= 0 && w.LocalSSDs > 0 {
		c.LocalSSDs = m.LocalSSDs[i]
	}
	if m.localSSDsUnknown {
		c.LocalSSDs = w.LocalSSDs
	}
	const mostSSDsWithT4 = 16
	if gpu.Name == "t4" && c.LocalSSDs > mostSSDsWithT4 {
		c.LocalSSDs = 0
	}
	extras := float64(c.LocalSSDs) * localSSDPrice.of(w.Spot)
	if count := w.Accelerator.Count; gpu.IsAttached() && family(m.Name) == "n1" && m.MilliCPU <= gpu.n1CPUs[count]*1000 {
		c.GPU, c.GPUs = gpu.Name, count
		extras += float64(count) * gpu.price.of(w.Spot)
	}
	if c.HourlyPrice > 0 {
		c.HourlyPrice += extras
	}
	return c
}

// need is one condition of a wish.
type need struct {
	text string
	// implicit is set on a condition that the user did not ask for.
	implicit bool
	metBy    func(Choice) bool
	// most says how near the given machines come.
	most func([]Choice) string
}

func (w Wish) needs(machines []MachineType, gpu GPU) []need {
	silent := func([]Choice) string { return "" }
	atLeast := func(amount int64, of func(Choice) int64, format func(int64) string, unit string) need {
		return need{
			text: format(amount) + unit,
			// A size that is not known is left for Batch to check.
			metBy: func(c Choice) bool { return of(c) >= amount || of(c) == 0 },
			most: func(left []Choice) string {
				largest := slices.MaxFunc(left, func(a, b Choice) int { return cmp.Compare(of(a), of(b)) })
				return "; the most is " + format(of(largest))
			},
		}
	}
	var needs []need
	switch {
	case gpu.Name != "":
		needs = append(needs, need{text: fmt.Sprintf("%d %s", w.Accelerator.Count, gpu.Name),
			most:  func([]Choice) string { return "; those that do: " + carriers(machines, gpu, w.Accelerator.Count) },
			metBy: func(c Choice) bool { return c.GPU == gpu.Name && c.GPUs == w.Accelerator.Count }})
	case len(w.Types) == 0:
		hasNoGPU := func(c Choice) bool { return c.GPUs == 0 }
		needs = append(needs, need{text: "no GPU", implicit: true, most: silent, metBy: hasNoGPU})
	}
	if w.MinCPUPlatform != "" {
		needs = append(needs, need{
			text:  "the processor " + w.MinCPUPlatform,
			most:  silent,
			metBy: func(c Choice) bool { return offers(c.Name, w.MinCPUPlatform) },
		})
	}
	if w.DiskType != "" {
		needs = append(needs, need{
			text:  "a disk of type " + w.DiskType,
			most:  silent,
			metBy: func(c Choice) bool { return takesDisk(c.Name, w.DiskType) },
		})
	}
	if w.LocalSSDs > 0 {
		needs = append(needs, need{
			text:  fmt.Sprintf("%d GB of local SSD", w.LocalSSDs*LocalSSDGB),
			most:  silent,
			metBy: func(c Choice) bool { return c.LocalSSDs > 0 },
		})
	}
	return append(needs,
		atLeast(w.MilliCPU, func(c Choice) int64 { return c.MilliCPU }, job.FormatCPU, " CPUs"),
		atLeast(w.Memory, func(c Choice) int64 { return c.Memory }, job.FormatBytes, " of memory"))
}

// Share returns the part of the machine's price that falls on one task, by the resource that it takes most of.
func (c Choice) Share(r job.Resources) float64 {
	if c.GPUs > 0 {
		return c.HourlyPrice
	}
	return c.HourlyPrice * max(float64(r.MilliCPU)/float64(c.MilliCPU), float64(r.Memory)/float64(c.Memory))
}
