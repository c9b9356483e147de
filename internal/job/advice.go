package job

import (
	"fmt"
	"slices"
	"time"

	"github.com/chutejobs/chute/api"
)

// PackAdviceSample is how many of a rule's latest jobs are enough for PackAdvice.
const PackAdviceSample = 30

// PackAdvice suggests `pack`, by rule, where jobs keep taking seconds on machines of their own. The records are the newest first.
func PackAdvice(records []Record) map[string]string {
	const (
		leastJobs = 10
		// short is well below the minute or more that a machine takes to start.
		short = 30 * time.Second
	)
	times, packed := map[string][]time.Duration{}, map[string]bool{}
	for i := range records {
		r, rule := &records[i], records[i].Source.Rule
		switch {
		case rule == "" || r.Spec == nil || r.IsPipeline() || packed[rule]:
		case r.IsMember():
			packed[rule] = true // Older jobs are from before the rule got its `pack`.
		case r.State == api.Succeeded && r.Spec.Array == nil && !r.Spec.IsGroup():
			_, ran := r.Current().Durations(r.FinishedAt)
			times[rule] = append(times[rule], ran)
		}
	}
	advice := map[string]string{}
	for rule, ran := range times {
		slices.Sort(ran)
		if len(ran) >= leastJobs && ran[len(ran)*9/10] < short {
			const format = "Recent jobs of the rule %s ran for about %s, each on a machine or pod of its own. " +
				"With `pack: {}` in the rule's job they would share machines, at a fraction of the cost."
			advice[rule] = fmt.Sprintf(format, rule, FormatDuration(max(ran[len(ran)/2].Round(time.Second), time.Second)))
		}
	}
	return advice
}

// MemoryAdvice says so if a job that succeeded used far less memory than it asked for, and is otherwise empty.
func (r *Record) MemoryAdvice() string {
	const (
		farLess = 4
		// worthSaying leaves out savings that would not change the machine.
		worthSaying = 1 << 30
	)
	if r.State != api.Succeeded || r.IsPipeline() || r.Current().Usage == nil || r.IsPack() || len(r.Spec.Roles) > 1 {
		return ""
	}
	peak, asked := r.Current().Usage.PeakMemory, r.Spec.JobMemory(r.Spec.Machines(r.Current().Placement)[0].Memory)
	if peak > asked/farLess || asked-peak < worthSaying {
		return ""
	}
	const format = "It used at most %s of its %s of memory. A lower `resources.memory` may cost less."
	return fmt.Sprintf(format, FormatBytes(peak), FormatBytes(asked))
}
