package config_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/chutejobs/chute/internal/job"
	"github.com/chutejobs/chute/internal/job/quota"
	"github.com/chutejobs/chute/internal/spec/config"
	"github.com/chutejobs/chute/test/expect"
)

func TestZeroMeansZeroAlsoInTheCopyThatClientsRead(t *testing.T) {
	t.Parallel()
	parsed, err := config.Parse("chute.yaml", []byte(`
jobFiles: {maxPerHour: 0}
rules:
  - {name: closed, match: a, maxPerHour: 0, job: {image: alpine}}
  - {name: open, match: b, job: {image: alpine}}
queues:
  bare: {limits: {jobs: 0, cpu: 0, memory: 0, accelerators: {l4: 0}}}
  units: {limits: {cpu: 0m, memory: 0Gi}}
  some: {limits: {cpu: 0.5, memory: 0.5Gi}}`))
	expect.NoError(t, err)
	encoded, err := json.Marshal(parsed)
	expect.NoError(t, err)
	shared := new(config.Config)
	expect.NoError(t, json.Unmarshal(encoded, shared))
	for _, cfg := range []*config.Config{parsed, shared} {
		bounds := map[string]int64{job.JobFilesTrigger: 0, "closed": 0, "open": config.DefaultMaxPerHour}
		expect.Equal(t, "bounds", cfg.MaxPerHour(), bounds)
		expect.Equal(t, "bare", cfg.LimitsOf("bare"), quota.Limits{"jobs": 0, "cpu": 0, "memory": 0, "l4": 0})
		expect.Equal(t, "units", cfg.LimitsOf("units"), quota.Limits{"cpu": 0, "memory": 0})
		expect.Equal(t, "some", cfg.LimitsOf("some"), quota.Limits{"cpu": 500, "memory": 1 << 29})
	}
}

func TestAZeroThatCannotMeanZeroIsRefused(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]string{
		"policy: {max: {cpu: 0}}":                                    "policy.max.cpu: must be between",
		"policy: {max: {memory: 0Gi}}":                               "policy.max.memory: `0Gi` must be between",
		"policy: {max: {disk: 0Gi}}":                                 "policy.max.disk: `0Gi` must be between",
		"policy: {max: {timeout: 0s}}":                               "policy.max.timeout: must be between",
		"sizes: {s: {limits: {cpu: 0}}}":                             "sizes.s.limits.cpu: must be between",
		"rules: [{name: a, match: a, maxSize: 0B, job: {image: a}}]": "rules[0].maxSize: `0B` must be between",
	} {
		if _, err := config.Parse("chute.yaml", []byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("Parse(%s) = %v, want %q", text, err, want)
		}
	}
}
