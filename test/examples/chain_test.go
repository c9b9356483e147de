package examples_test

import (
	"os"
	"strings"
	"testing"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/gcp"
	"github.com/chutejobs/chute/internal/gcp/store"
	"github.com/chutejobs/chute/internal/local/dev"
	"github.com/chutejobs/chute/internal/spec/rule"
	"github.com/chutejobs/chute/test/expect"
	"github.com/chutejobs/chute/test/harness"
)

func TestAFailedFirstStageOfTheChainStartsNoSecond(t *testing.T) {
	t.Parallel()
	config, err := os.ReadFile(root + "/examples/chain/chute.yaml")
	expect.NoError(t, err)
	c := harness.Start(t, strings.Replace(string(config), "{print $2}", "{print $2; exit 1}", 1))
	expect.Equal(t, "warnings", rule.ChainWarnings(c.Local.Config(), dev.Inbox), nil)

	c.Upload("gs://chute-inbox/logs/shop.log", "POST /pay 502\nGET /search 500\n")
	c.AwaitEnd(c.AwaitJobs(store.Filter{}, 1)[0].ID, api.Failed, api.ReasonExitCode)
	expect.Equal(t, "partial output", c.Read("gs://chute-results/errors/shop/paths.txt"), "/pay\n")
	c.AwaitQuiet(gcp.Uploads)
	expect.Equal(t, "jobs", len(c.AwaitJobs(store.Filter{}, 1)), 1)
}
