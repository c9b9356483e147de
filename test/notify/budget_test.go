package notify_test

import (
	"testing"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/gcp/store"
	"github.com/chutejobs/chute/test/harness"
)

func TestAScheduleSpendsARestrictedQueuesBudgetAndItsTeamHearsOfIt(t *testing.T) {
	t.Parallel()
	r := newReceiver(t)
	c := harness.Start(t, r.config(`
queues: {web: {restricted: true, budget: {monthlyUsd: 0.0001}}}
schedules: [{name: report, cron: "0 0 29 2 *", job: {image: alpine, script: "true", queue: web}}]
notify: [{name: money, on: [budget], url: "URL/money", format: slack}]`))
	c.AwaitConfig()
	c.Run("schedules", "run", "report")
	c.AwaitEnd(c.AwaitJobs(store.Filter{Queue: "web"}, 1)[0].ID, api.Succeeded, api.ReasonCompleted)
	harness.Contains(t, r.await(t, "/money", 1)[0], "web", "is spent, so new attempts wait")
}
