// Package costs tests costs, budgets and the retention on a whole installation.
package costs

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/gcp/store"
	"github.com/chutejobs/chute/internal/job"
	"github.com/chutejobs/chute/internal/spec/config"
	"github.com/chutejobs/chute/internal/ui/console"
	"github.com/chutejobs/chute/internal/ui/remote"
	"github.com/chutejobs/chute/test/expect"
	"github.com/chutejobs/chute/test/harness"
)

func groups(t *testing.T, c *harness.Chute, flags ...string) map[string]remote.CostGroup {
	t.Helper()
	all := map[string]remote.CostGroup{}
	for line := range strings.Lines(c.Run(append([]string{"cost", "-o", "json"}, flags...)...)) {
		group := harness.Decode[remote.CostGroup](t, line)
		all[group.Group] = group
	}
	return all
}

func TestTotalsCountPacksAndPipelinesOnce(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, `retention: 90d
rules:
  - name: run
    match: "runs/*"
    job:
      image: alpine
      labels: {team: "=lab"}
      each: {values: [a, b]}
      steps:
        count: {pack: {size: 2, wait: 1s}, script: "true"}
`)
	c.Upload("gs://chute-inbox/runs/1", "a run")
	failed := c.Submit("image: alpine\nscript: exit 1")
	unpriced := c.Submit("image: alpine\nscript: 'true'\nbatch: {machineType: 'template://mine'}")
	pipeline := c.AwaitEnd(c.AwaitJobs(store.Filter{Rule: "run"}, 1)[0].ID, api.Succeeded, api.ReasonCompleted)
	plain := c.AwaitEnd(failed, api.Failed, api.ReasonExitCode)
	c.AwaitEnd(unpriced, api.Succeeded, api.ReasonCompleted)
	c.AwaitConfig()
	for _, r := range append(c.AwaitJobs(store.Filter{Pipeline: pipeline.ID}, 2), plain) {
		r = c.Await(r.ID, func(r job.Record) bool { return !r.ExpireAt.IsZero() })
		expect.Equal(t, "days kept", int(r.ExpireAt.Sub(r.FinishedAt).Hours()/24), 90)
	}

	want := fmt.Sprintf("\nrun,2,0,%v,0", pipeline.EstimatedCost)
	harness.Contains(t, c.Run("cost", "--by", "rule", "-o", "csv"), "group,jobs,failures,costUsd,unpriced\n", want,
		fmt.Sprintf("\n,2,1,%v,1", plain.EstimatedCost))
	harness.Contains(t, c.Run("cost", "--by", "label:team", "-o", "csv"), "\n'=lab,2,0,")
	expect.Equal(t, "the rule's cost", groups(t, c, "--rule", "run")["default"].CostUSD, pipeline.EstimatedCost)
	expect.Equal(t, "groups of yesterday", len(groups(t, c, "--until", "1d")), 0)
	harness.Contains(t, c.Try(0, "cost").Stderr, "1 of the jobs ran on machines with no known price", "expired records")
	harness.Contains(t, c.Try(2, "cost", "--by", "label:").Stderr, "is not one of queue, rule, name and label:KEY")
	harness.Contains(t, c.Try(2, "cost", "--since", "1h", "--until", "2h").Stderr, "must be later than --since")

	page := httptest.NewRecorder()
	console.New(c.Client).ServeHTTP(page, httptest.NewRequest(http.MethodGet, "/costs?rule=run&by=name", nil))
	harness.Contains(t, page.Body.String(), "Cost totals: "+job.FormatCost(pipeline.EstimatedCost),
		`<td>count</td><td class="figure">2</td>`)
}

// awaitCounted returns an ended job once Sweep has added it to the ledger.
func awaitCounted(t *testing.T, c *harness.Chute, id string) (record job.Record) {
	t.Helper()
	harness.Eventually(t, func() (err error) {
		record, err = c.Get(t.Context(), id)
		if err == nil && !record.Counted {
			return fmt.Errorf("%s is not counted", id)
		}
		return err
	})
	return record
}

func TestRunningWorkSpendsABudgetAndRaisingItReleasesTheQueue(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, "queues: {web: {budget: {monthlyUsd: 0.0001}}}")
	running := c.Submit("image: alpine\nqueue: web\nscript: sleep 600")
	harness.Eventually(t, func() error {
		if holds, err := c.Store.Holds(t.Context()); err != nil || holds.OverBudget["web"] == "" {
			return fmt.Errorf("the queue is not held (%w)", err)
		}
		return nil
	})
	// A worker may go by the holds that it read a few seconds ago, which a new start forgets.
	c.Run("cancel", running)
	first := c.AwaitEnd(running, api.Cancelled, api.ReasonCancelled)
	c = c.Restart("queues: {web: {budget: {monthlyUsd: 0.0001}}}")
	held := c.Submit("image: alpine\nqueue: web\nscript: 'true'")
	harness.Contains(t, c.AwaitState(held, api.Queued, api.ReasonOverBudget).Message, "the queue web has spent its budget")
	elsewhere := c.Submit("{image: alpine, script: 'true', queue: web, steps: {a: {queue: default}}}")
	c.AwaitEnd(elsewhere, api.Succeeded, api.ReasonCompleted)

	c = c.Restart("queues: {web: {budget: {monthlyUsd: 500}}}")
	second := c.AwaitEnd(held, api.Succeeded, api.ReasonCompleted)
	counted := awaitCounted(t, c, first.ID)
	expect.NoError(t, c.Store.Save(t.Context(), &counted))
	awaitCounted(t, c, second.ID)
	for record, err := range c.Store.Uncounted(t.Context(), []string{"web"}) {
		t.Errorf("%s would be counted again (%v)", record.ID, err)
	}
	web := groups(t, c)["web"]
	expect.Equal(t, "budget", *web.Budget, remote.Budget{MonthlyUSD: 500, SpentUSD: web.CostUSD})
	harness.Contains(t, c.Run("cost"), "THIS MONTH'S BUDGET", "of $500.00")
}

func TestABacklogIsCountedOverSeveralPages(t *testing.T) {
	t.Parallel()
	const copies = 310
	c := harness.Start(t, "")
	model := c.AwaitEnd(c.Submit("image: alpine\nscript: 'true'"), api.Succeeded, api.ReasonCompleted)
	for i := range copies {
		record := model
		record.ID, record.Version = api.JobID("copy", fmt.Sprint(i)), time.Time{}
		expect.NoError(t, c.Store.Save(t.Context(), &record))
	}
	c = c.Restart("queues: {default: {budget: {monthlyUsd: 500}}}")
	harness.Eventually(t, func() error {
		ledger, err := c.Store.Ledger(t.Context())
		got, want := ledger.Spent("default", model.FinishedAt), (copies+1)*job.ToMicrodollars(model.EstimatedCost)
		if err != nil || got != want {
			return fmt.Errorf("spent %d, want %d (%w)", got, want, err)
		}
		return nil
	})
}

func TestFaultySettingsAreRefused(t *testing.T) {
	for text, want := range map[string]string{
		"retention: 6d":                              "must be at least 7d",
		"queues: {web: {budget: {}}}":                "is required",
		"queues: {web: {budget: {monthlyUsd: -1}}}":  "from 0 to a billion",
		"queues: {web: {budget: {monthlyUsd: NaN}}}": "monthlyUsd",
	} {
		_, err := config.Parse("chute.yaml", []byte(text))
		harness.Contains(t, fmt.Sprint(err), want)
	}
}
