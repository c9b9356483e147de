package doctor

import (
	"slices"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/control/intake"
	"github.com/chutejobs/chute/internal/job"
	"github.com/chutejobs/chute/internal/spec/config"
	"github.com/chutejobs/chute/internal/spec/rule"
)

// queueFor returns the queue for a target's smoke jobs, or else says why there is none.
func (d *Doctor) queueFor(target config.Target, image string) (queue, whyNone string) {
	queues := queuesOf(d.live.Config, target.Name)
	if len(queues) == 0 {
		return "", "no queue may use it"
	}
	if queues = slices.DeleteFunc(queues, d.isPaused); len(queues) == 0 {
		return "", "each queue that may use it is paused"
	}
	for _, name := range queues {
		if !d.isDenied(newRequest(target, name, image)) {
			return name, ""
		}
	}
	return queues[0], "" // The rejection will name what the policy denies.
}

// queuesOf returns the queues that may use the target: the default one first, and the restricted ones last.
func queuesOf(cfg *config.Config, target string) []string {
	isRestricted := func(name string) bool { return cfg.Queues[name].Restricted }
	open := slices.DeleteFunc(append([]string{api.DefaultQueue}, cfg.QueueNames()...), isRestricted)
	return slices.DeleteFunc(append(open, cfg.RestrictedQueues()...), func(name string) bool {
		allowed := cfg.Queues[name].Targets
		return len(allowed) > 0 && !slices.Contains(allowed, target)
	})
}

func (d *Doctor) isPaused(queue string) bool {
	var queued job.Record
	queued.Queue = queue
	return slices.ContainsFunc(d.paused, func(pause job.PauseOrder) bool { return pause.Covers(&queued) })
}

// isDenied judges the request in the form in which it will be sent, since the policy always allows a job file's own bucket.
func (d *Doctor) isDenied(request api.Request) bool {
	cfg := *d.live.Config
	cfg.Agent = d.Chute.AssumedAgent
	body := []byte(jobFileOf(request))
	submission := intake.FromJobFile(body, rule.Object{Bucket: d.live.Inbox, Name: idOf(request) + ".job.json"})
	if cfg.Queues[request.Queue].Restricted {
		submission = intake.Parse(smokeName, body, "")
	}
	return submission.Preview(&cfg).Reason == api.ReasonDenied
}
