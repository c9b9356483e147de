package batch

import (
	"testing"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/test/expect"
	"github.com/chutejobs/chute/test/harness"
)

func TestATaskThatFillsItsMachineIsOutOfMemoryAndDoesNotRunAgain(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, "")
	id := c.Submit(script("exit 137") + "resources: {cpu: 8, memory: 32Gi}")
	expect.Equal(t, "attempts", len(c.AwaitEnd(id, api.Failed, api.ReasonOutOfMemory).Attempts), 1)
}

func TestGcloudFindsTheImagesPythonUnlessTheRequestNamesOne(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, "")
	for env, want := range map[string]string{"": "<>", "env: {CLOUDSDK_PYTHON: /opt/python}": "</opt/python>"} {
		id := c.Submit(script(`echo "<$CLOUDSDK_PYTHON>"`) + env)
		c.AwaitEnd(id, api.Succeeded, api.ReasonCompleted)
		expect.Equal(t, "log", c.Run("logs", id), want)
	}
}
