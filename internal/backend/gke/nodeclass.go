package gke

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/job"
)

// dimension is one resource by which node classes differ.
type dimension struct {
	name   string
	need   int64
	most   func(NodeClass) int64
	format func(int64) string
}

func (d dimension) fits(class NodeClass) bool {
	return d.most(class) == 0 || d.need <= d.most(class)
}

// chooseNodeClass returns the first class that is for such a pod, and fits it. Without classes, any node will do.
func chooseNodeClass(classes []NodeClass, needs job.Resources, variant api.Variant) (NodeClass, error) {
	if len(classes) == 0 {
		return NodeClass{}, nil
	}
	classes = slices.DeleteFunc(slices.Clone(classes), func(class NodeClass) bool {
		return !class.Takes(needs.Accelerator) || variant.OnDemand && SelectsSpot(class.NodeSelector)
	})
	if len(classes) == 0 {
		return NodeClass{}, fmt.Errorf("no node class lists %s in its `accelerators`",
			cmp.Or(needs.Accelerator.Type, "none"))
	}
	return firstThatFits(classes, needs)
}

func firstThatFits(classes []NodeClass, needs job.Resources) (NodeClass, error) {
	dimensions := []dimension{
		{"cpu", needs.MilliCPU, func(c NodeClass) int64 { return int64(c.Max.CPU) }, job.FormatCPU},
		{"memory", needs.Memory, func(c NodeClass) int64 { return int64(c.Max.Memory) }, job.FormatBytes},
		{"disk", needs.Disk, func(c NodeClass) int64 { return int64(c.Max.Disk) }, job.FormatBytes},
	}
	fitting := func(except string) []NodeClass {
		return slices.DeleteFunc(slices.Clone(classes), func(class NodeClass) bool {
			return slices.ContainsFunc(dimensions, func(d dimension) bool { return d.name != except && !d.fits(class) })
		})
	}
	if found := fitting(""); len(found) > 0 {
		return found[0], nil
	}
	var remedies, excesses []string
	for _, d := range dimensions {
		largest := func(among []NodeClass) NodeClass {
			return slices.MaxFunc(among, func(a, b NodeClass) int { return cmp.Compare(d.most(a), d.most(b)) })
		}
		if others := fitting(d.name); len(others) > 0 {
			remedies = append(remedies, fmt.Sprintf(
				"%s %s is too large: with the other resources as they are, the most is %s, in %s",
				d.name, d.format(d.need), d.format(d.most(largest(others))), largest(others).Name))
		} else if !slices.ContainsFunc(classes, d.fits) {
			excesses = append(excesses, fmt.Sprintf("%s %s is too large: the most is %s",
				d.name, d.format(d.need), d.format(d.most(largest(classes)))))
		}
	}
	return NodeClass{}, errors.New("no node class fits; " + cmp.Or(
		strings.Join(remedies, "; or "), strings.Join(excesses, "; and "), "none has that much cpu, memory and disk together"))
}
