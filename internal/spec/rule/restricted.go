package rule

import (
	"github.com/chutejobs/chute/internal/spec/config"
	"github.com/chutejobs/chute/internal/spec/document"
)

// AccessWarnings has a warning for each rule that lets the inbox, which every submitter writes to, feed a restricted queue.
func AccessWarnings(cfg *config.Config, inbox string) []document.Error {
	var warnings document.Errors
	for i, r := range cfg.Rules {
		if restricted := cfg.Restricted(r.Job.Queues()); len(restricted) > 0 && watched(r, inbox) == inbox {
			warnings.Add(cfg.At.Field("rules").Index(i),
				"rule %s watches the inbox, so any submitter can start its jobs in the restricted queue %s; "+
					"give it a `bucket` that only the queue's members can write to", document.Quote(r.Name), restricted[0])
		}
	}
	return warnings
}
