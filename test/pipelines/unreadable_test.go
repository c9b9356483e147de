package pipelines

import (
	"testing"
	"time"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/job"
	"github.com/chutejobs/chute/test/expect"
	"github.com/chutejobs/chute/test/harness"
)

func TestARecordThatCannotBeDecodedHoldsAJobsID(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, "")
	// block returns a pipeline that waits, and the id of its last job, which a damaged record has.
	block := func(key string) (pipeline job.Record, held string) {
		held = api.StepJobID(api.JobID("blocked", key), "only", "b")
		_, err := c.Cloud.Firestore.Collection("jobs").Doc(held).Create(t.Context(), map[string]string{"record": "{"})
		expect.NoError(t, err)
		const rest = "image: alpine, script: 'true', each: {values: [a, b]}, steps: {only: {}}"
		id := c.Submit("{name: blocked, key: " + key + ", " + rest + "}")
		pipeline = c.AwaitState(id, api.Running, api.ReasonStorageUnavailable)
		harness.Contains(t, pipeline.Message, held)
		expect.Equal(t, "has a deadline", pipeline.Deadline.IsZero(), false)
		return pipeline, held
	}
	reconcile := func(id string, now time.Time) {
		later := *c.Local.App.Reconciler
		later.Now = func() time.Time { return now }
		expect.NoError(t, later.Reconcile(t.Context(), job.Hint{JobID: id}))
	}

	repaired, held := block("repaired")
	_, err := c.Cloud.Firestore.Collection("jobs").Doc(held).Delete(t.Context())
	expect.NoError(t, err)
	reconcile(repaired.ID, time.Now())
	c.AwaitEnd(repaired.ID, api.Succeeded, api.ReasonCompleted)

	left, held := block("left")
	reconcile(left.ID, left.Deadline)
	harness.Contains(t, c.AwaitEnd(left.ID, api.Failed, api.ReasonInfrastructure).Message, held)
}
