package doctor

import (
	"context"
	"fmt"
	"time"
)

// schedules finds each schedule whose tick has long been neither run nor skipped.
func (d *Doctor) schedules(ctx context.Context) (findings []Finding) {
	if len(d.live.Config.Schedules) == 0 {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	all, err := d.Chute.Schedules(ctx, d.live.Config)
	if err != nil {
		return []Finding{newFinding("schedules", err, redeploy)}
	}
	for _, s := range all {
		var fault error
		if s.Overdue {
			fault = fmt.Errorf("it is overdue: its tick of %s has not run", s.Next.Format(time.RFC3339))
		}
		findings = append(findings, newFinding("schedule "+s.Name, fault,
			"See that the scheduler job "+d.Chute.Cloud.Settings.Installation+"-sweep is not paused, and read Sweep's log."))
	}
	return findings
}
