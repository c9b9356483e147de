package config_test

import (
	"strings"
	"testing"

	"github.com/chutejobs/chute/internal/spec/config"
)

func TestAFaultyScheduleIsRefused(t *testing.T) {
	for fields, want := range map[string]string{
		`job: {image: a}`:                                                               "cron: is required",
		`cron: "0 2 * *", job: {image: a}`:                                              "exactly 5 fields",
		`cron: "0 2 30 2 *", job: {image: a}`:                                           "never comes",
		`cron: "@every 5m", job: {image: a}`:                                            "not an interval",
		`cron: "TZ=UTC", job: {image: a}`:                                               "use `timeZone`",
		`cron: "@daily", timeZone: Local, job: {image: a}`:                              "not a time zone",
		`cron: "@daily", overlap: queue, job: {image: a}`:                               "`skip` or `allow`",
		`cron: "@daily", job: {image: a, key: k}`:                                       "each tick is a job of its own",
		`cron: "@daily", job: {image: a, queue: q}`:                                     "there is no queue",
		`cron: "@daily", job: {image: a, steps: {a: {queue: q}}}`:                       "steps.a.queue: there is no queue",
		`cron: "@daily", job: {image: a, script: "echo {{schedule.date}}"}`:             "put the template in `env`",
		`cron: "@daily", job: {image: a, env: {A: "{{schedule.day}}"}}`:                 "there is no variable",
		`cron: "@daily", job: {image: a, outputs: {A: "gs://b-{{schedule.date}}/out"}}`: "a bucket's name",
	} {
		_, err := config.Parse("chute.yaml", []byte("schedules: [{name: s, "+fields+"}]"))
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", fields, err, want)
		}
	}
}

func TestAStepMayUseATargetThatOnlyItsOwnQueueHas(t *testing.T) {
	const text = `
targets: [{name: us, batch: {region: us-central1}}, {name: eu, batch: {region: europe-west4}}]
queues: {default: {targets: [us]}, big: {targets: [eu]}}
schedules: [{name: s, cron: "@daily", job: {image: a, targets: [eu], steps: {a: {queue: big}}}}]
`
	if _, err := config.Parse("chute.yaml", []byte(text)); err != nil {
		t.Error(err)
	}
}
