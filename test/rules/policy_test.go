package rules

import (
	"testing"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/gcp/store"
	"github.com/chutejobs/chute/test/harness"
)

func TestThePolicyHoldsOnEveryWayIn(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, `
policy: {images: ["acme.io/**"], buckets: [chute-results]}
queues: {small: {policy: {max: {cpu: 2}}}}
rules: [{name: stray, match: "*.txt", job: {image: busybox}}]
`)
	c.AwaitEnd(c.Submit("{image: acme.io/a, script: 'true', resources: {cpu: 4}}"), api.Succeeded, api.ReasonCompleted)
	c.Try(1, "submit", harness.WriteFile(t, "a.job.yaml", "{image: acme.io/a, queue: small, resources: {cpu: 4}}"))
	c.Upload(inbox+"b.job.yaml", "{image: acme.io/a, inputs: {IN: gs://payroll/all.csv}}")
	c.Upload(inbox+"c.txt", "x")

	cause := map[api.SourceType]string{api.FromMessage: "the queue small", api.FromJobFile: "payroll", api.FromRule: "busybox"}
	for _, record := range c.AwaitJobs(store.Filter{States: []api.State{api.Rejected}}, len(cause)) {
		harness.Contains(t, c.AwaitEnd(record.ID, api.Rejected, api.ReasonDenied).Message, cause[record.Source.Type])
		if events := c.Journal()[record.ID]; len(events) == 0 || events[0].Type != "chute.job.v1.rejected" {
			t.Errorf("%s was announced as %v", record.ID, events)
		}
	}
}
