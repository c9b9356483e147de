package request

import (
	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/spec/document"
)

// MaxRetries is the most further attempts that one kind of failure can earn.
const MaxRetries = 20

func validateRetry(r api.Retry, at document.Position, errs *document.Errors) {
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
