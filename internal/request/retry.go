package request

import "github.com/chutejobs/chute/internal/document"

// MaxRetries is the most further attempts that one kind of failure can earn.
const MaxRetries = 20

// Retry says which failures earn further attempts.
type Retry struct {
	// Further attempts after the program's own failures. The default is none.
	Failures int `json:"failures,omitempty"`
	// The only exit codes that count as such failures.
	ExitCodes []int `json:"exitCodes,omitempty"`
	// Further attempts after preemptions and infrastructure faults. The default is 3.
	Preemptions *int `json:"preemptions,omitempty"`
	// When those are spent, tries once more without Spot.
	OnDemand bool `json:"onDemand,omitempty"`
	// Multiplies memory after the program has run out of it. The default is 2.
	MemoryFactor float64 `json:"memoryFactor,omitempty"`
	// The most memory to try. Without it, memory does not grow.
	MaxMemory Bytes `json:"maxMemory,omitempty"`
	// Further exit codes by which the program says that it ran out of memory.
	MemoryExitCodes []int `json:"memoryExitCodes,omitempty"`
}

func (r Retry) validate(at document.Place, errs *document.Errors) {
	CheckRange(r.Failures, 0, MaxRetries, at.Field("failures"), errs)
	if r.Preemptions != nil {
		CheckRange(*r.Preemptions, 0, MaxRetries, at.Field("preemptions"), errs)
	}
	for i, code := range r.ExitCodes {
		CheckRange(code, 1, 255, at.Field("exitCodes").Index(i), errs)
	}
	for i, code := range r.MemoryExitCodes {
		CheckRange(code, 1, 255, at.Field("memoryExitCodes").Index(i), errs)
	}
	if len(r.ExitCodes) > 0 && r.Failures == 0 {
		errs.Add(at.Field("exitCodes"), "has no effect unless `failures` says how often to retry")
	}
	switch {
	case r.MemoryFactor == 0:
	case r.MemoryFactor < 1.1 || r.MemoryFactor > 16:
		errs.Add(at.Field("memoryFactor"), "must be from 1.1 to 16")
	case r.MaxMemory == 0:
		errs.Add(at.Field("memoryFactor"), "has no effect unless `maxMemory` says how far memory may grow")
	}
}
