// Package quota decides which waiting jobs a queue admits, and keeps its books. It does no I/O.
package quota

import (
	"fmt"
	"maps"
	"slices"

	"github.com/chutejobs/chute/internal/job"
)

// Limits bounds the resources that it names. The others have no limit.
type Limits job.Amounts

// Excess describes the first resource of which a claim needs more than the
// whole limit. It is empty if the claim fits an empty queue.
func (l Limits) Excess(claim job.Amounts) string {
	if name, found := l.short(claim, nil, claim.Resources()); found {
		return fmt.Sprintf("needs %s, and the limit is %s", need(name, claim[name]), job.FormatAmount(name, l[name]))
	}
	return ""
}

// Shortage says what a claim waits for, such as "needs 4 l4; 14 of 16 in use".
// It is empty if the claim fits beside what is held.
func (l Limits) Shortage(claim, held job.Amounts) string {
	if excess := l.zeros().Excess(claim); excess != "" {
		return excess + "; it waits until that is raised"
	}
	if excess := l.Excess(claim); excess != "" {
		return excess
	}
	name, found := l.short(claim, held, append(claim.Accelerators(), claim.Resources()...))
	if !found {
		return ""
	}
	return fmt.Sprintf(
		"needs %s; %s of %s in use",
		need(name, claim[name]),
		job.FormatAmount(name, held[name]),
		job.FormatAmount(name, l[name]),
	)
}

// AboveZero returns the limits by which a request can be too large. A limit of zero holds jobs instead.
func (l Limits) AboveZero() Limits {
	above := maps.Clone(l)
	maps.DeleteFunc(above, func(_ string, limit int64) bool { return limit == 0 })
	return above
}

func (l Limits) zeros() Limits {
	zeros := maps.Clone(l)
	maps.DeleteFunc(zeros, func(_ string, limit int64) bool { return limit != 0 })
	return zeros
}

func (l Limits) short(claim, held job.Amounts, among []string) (string, bool) {
	for _, name := range among {
		if limit, isLimited := l[name]; isLimited && held[name]+claim[name] > limit {
			return name, true
		}
	}
	return "", false
}

func need(resource string, amount int64) string {
	switch resource {
	case job.ResourceJobs:
		return "a place among the queue's jobs"
	case job.ResourceCPU:
		return job.FormatCPU(amount) + " CPU"
	case job.ResourceMemory:
		return job.FormatBytes(amount) + " of memory"
	default:
		return fmt.Sprint(amount, " ", resource)
	}
}

// Verdict is a queue's answer to one job.
type Verdict int

// The verdicts.
const (
	// Admit takes the job's claim from the queue.
	Admit Verdict = iota
	// Skip is for a job that is larger than a limit which has been lowered. It holds up nobody.
	Skip
	// HoldLane keeps the job waiting, and every later one that needs the same accelerators.
	HoldLane
	// HoldAll keeps the job waiting, and every later one.
	HoldAll
)

// AdmissionPass is one pass down a line, in the order of the jobs' ranks.
//
// A job that waits for an accelerator keeps later jobs off its accelerators and
// nothing else. Once those suffice, it can only lack what every job needs, and
// then nobody passes it. So others are not held up in vain, and it cannot starve.
type AdmissionPass struct {
	limits   Limits
	held     job.Amounts
	reserved []string
}

// NewAdmissionPass starts a pass over a queue of which so much is held.
func NewAdmissionPass(limits Limits, held job.Amounts) *AdmissionPass {
	t := &AdmissionPass{limits: limits, held: job.Amounts{}}
	t.held.Add(held, 1)
	return t
}

// Full reports whether no job at all could be admitted.
func (t *AdmissionPass) Full() bool {
	least := job.Amounts{job.ResourceJobs: 1, job.ResourceCPU: 1, job.ResourceMemory: 1}
	_, isShort := t.limits.short(least, t.held, least.Resources())
	return isShort
}

// Offer answers the next job of the line.
func (t *AdmissionPass) Offer(claim job.Amounts) Verdict {
	limited := slices.DeleteFunc(claim.Accelerators(), func(name string) bool {
		_, isLimited := t.limits[name]
		return !isLimited
	})
	_, lacksAccelerator := t.limits.short(claim, t.held, limited)
	_, lacksAny := t.limits.short(claim, t.held, claim.Resources())
	switch {
	case slices.ContainsFunc(limited, func(name string) bool { return t.limits[name] == 0 }):
		return HoldLane
	case t.limits.Excess(claim) != "":
		return Skip
	case lacksAccelerator || slices.ContainsFunc(limited, func(name string) bool { return slices.Contains(t.reserved, name) }):
		t.reserved = append(t.reserved, limited...)
		return HoldLane
	case lacksAny:
		return HoldAll
	}
	t.held.Add(claim, 1)
	return Admit
}
