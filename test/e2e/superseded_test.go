package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/test/expect"
	"github.com/chutejobs/chute/test/harness"
)

func TestASelectorRetriesOnlyTheLatestVersionOfARejectedRequest(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, "policy: {max: {cpu: 1}}")
	for _, version := range []string{"old", "new"} {
		request := script("echo "+version) + "name: a\nkey: k\nlabels: {run: a}\nresources: {cpu: 2}"
		c.AwaitEnd(c.Submit(request), api.Rejected, api.ReasonDenied)
	}
	c = c.Restart("")
	id := c.Run("retry", "-l", "run=a", "--wait")
	expect.Equal(t, "the new job", id, api.JobID("a", "k"))
	expect.Equal(t, "its log", c.Run("logs", id), "new")
	c.Run("wait", "-l", "run=a")
	expect.Equal(t, "a second retry", c.Run("retry", "-l", "run=a"), "")
}

func TestASelectorRunsAnObjectThatWasUploadedTwiceOnce(t *testing.T) {
	t.Parallel()
	const rules = `rules: [{name: r, match: "*.txt", job: {image: alpine, script: %q}}]`
	c := harness.Start(t, fmt.Sprintf(rules, "false"))
	c.AwaitConfig()
	for range 2 {
		c.Try(1, "drop", harness.WriteFile(t, "a.txt", "text"), inbox, "--wait")
	}
	c = c.Restart(fmt.Sprintf(rules, "true"))
	expect.Equal(t, "new jobs", len(strings.Fields(c.Run("retry", "--rule", "r", "--current-rule"))), 1)
	c.Run("wait", "--rule", "r")
	expect.Equal(t, "a second retry", c.Run("retry", "--rule", "r", "--current-rule"), "")
}

func TestASelectorPassesOverAFailureThatALaterUploadHasCorrected(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, `rules: [{name: r, match: "*.txt", job: {image: alpine, script: 'grep good "$CHUTE_PAYLOAD"'}}]`)
	c.AwaitConfig()
	c.Try(1, "drop", harness.WriteFile(t, "a.txt", "bad"), inbox, "--wait")
	c.Run("drop", harness.WriteFile(t, "a.txt", "good"), inbox, "--wait")
	expect.Equal(t, "new jobs", c.Run("retry", "--rule", "r"), "")
	c.Run("wait", "--rule", "r")
}

func TestAnEmptyFlagDoesNotWidenASelectionOrDropADependency(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, "")
	for _, args := range [][]string{
		{"cancel", "--state", "running", "--rule", ""},
		{"cancel", "--queue", "default", "--state", ""},
		{"retry", "--step", "align", "--pipeline", ""},
		{"run", "--image", "alpine", "--script", "true", "--after", ""},
	} {
		harness.Contains(t, c.Try(2, args...).Stderr, args[len(args)-2]+" is empty")
	}
}

func TestDownstreamFindsWhatFailedForARejectionThatWasCorrected(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, "")
	const identity = "name: up\nkey: k\n"
	up := c.Submit(script("true") + identity + "targets: [typo]")
	down := c.AwaitEnd(c.Submit(after("down", up)), api.Failed, api.ReasonDependencyFailed).ID
	c.AwaitEnd(c.Submit(script("true")+identity), api.Succeeded, api.ReasonCompleted)
	c.Run("retry", up, "--downstream", "--wait")
	c.AwaitEnd(get(t, c, down).RetriedAs, api.Succeeded, api.ReasonCompleted)
}
