// Package quota decides which waiting jobs a queue admits, and sums what the queue has in use. It does no I/O.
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
	inUse, limit := job.FormatAmount(name, held[name]), job.FormatAmount(name, l[name])
	return fmt.Sprintf("needs %s; %s of %s in use", need(name, claim[name]), inUse, limit)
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
// A job that waits for an accelerator blocks only the later jobs that need the same
// accelerator. A job that waits for CPU, memory or the limit on jobs blocks all later
// ones. So no job is held up without need, and none can starve.
type AdmissionPass struct {
	limits   Limits
	held     job.Amounts
	reserved []string
}

// NewAdmissionPass starts a pass over a queue, given what its live attempts hold.
func NewAdmissionPass(limits Limits, held job.Amounts) *AdmissionPass {
	p := &AdmissionPass{limits: limits, held: job.Amounts{}}
	p.held.Add(held, 1)
	return p
}

// Full reports whether no job at all could be admitted.
func (p *AdmissionPass) Full() bool {
	least := job.Amounts{job.ResourceJobs: 1, job.ResourceCPU: 1, job.ResourceMemory: 1}
	_, isShort := p.limits.short(least, p.held, least.Resources())
	return isShort
}

// Offer answers the next job of the line.
func (p *AdmissionPass) Offer(claim job.Amounts) Verdict {
	limited := slices.DeleteFunc(claim.Accelerators(), func(name string) bool {
		_, isLimited := p.limits[name]
		return !isLimited
	})
	_, lacksAccelerator := p.limits.short(claim, p.held, limited)
	_, lacksAny := p.limits.short(claim, p.held, claim.Resources())
	switch {
	case slices.ContainsFunc(limited, func(name string) bool { return p.limits[name] == 0 }):
		return HoldLane
	case p.limits.Excess(claim) != "":
		return Skip
	case lacksAccelerator || slices.ContainsFunc(limited, func(name string) bool { return slices.Contains(p.reserved, name) }):
		p.reserved = append(p.reserved, limited...)
		return HoldLane
	case lacksAny:
		return HoldAll
	}
	p.held.Add(claim, 1)
	return Admit
}

// Exchange gives a job that this pass has just admitted another claim, and reports whether that fits too.
// If it does not, the job keeps the first.
func (p *AdmissionPass) Exchange(admitted, other job.Amounts) bool {
	held := maps.Clone(p.held)
	held.Add(admitted, -1)
	_, isShort := p.limits.short(other, held, other.Resources())
	isReserved := func(name string) bool { return slices.Contains(p.reserved, name) }
	if isShort || slices.ContainsFunc(other.Accelerators(), isReserved) {
		return false
	}
	held.Add(other, 1)
	p.held = held
	return true
}
