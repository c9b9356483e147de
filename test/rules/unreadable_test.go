package rules

import (
	"testing"

	"cloud.google.com/go/firestore"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/gcp/store"
	"github.com/chutejobs/chute/test/expect"
	"github.com/chutejobs/chute/test/harness"
)

func TestABackfillPassesARecordThatCannotBeDecoded(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, limitedTo(10))
	c.Upload(inbox+"a.txt", "x")
	id := c.AwaitEnd(c.AwaitJobs(store.Filter{}, 1)[0].ID, api.Succeeded, api.ReasonCompleted).ID
	damage := []firestore.Update{{Path: "record", Value: "{"}}
	_, err := c.Cloud.Firestore.Collection("jobs").Doc(id).Update(t.Context(), damage)
	expect.NoError(t, err)
	out := c.Try(0, "backfill", inbox)
	harness.Contains(t, out.Stdout+out.Stderr, "1 existed already")
}
