package e2e

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/creack/pty"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/gcp"
	"github.com/chutejobs/chute/internal/gcp/store"
	"github.com/chutejobs/chute/internal/job"
	"github.com/chutejobs/chute/internal/ui/cli"
	"github.com/chutejobs/chute/test/expect"
	"github.com/chutejobs/chute/test/harness"
)

// brokenUntil returns a request that fails until repair is called.
func brokenUntil(t *testing.T) (request string, repair func()) {
	flag := filepath.Join(t.TempDir(), "repaired")
	return script("test -e '" + flag + "'"), func() { expect.NoError(t, os.WriteFile(flag, nil, 0o600)) }
}

func after(name string, ids ...string) string {
	return script("true") + "name: " + name + "\nlabels: {run: a}\nafter: [" + strings.Join(ids, ", ") + "]"
}

func get(t *testing.T, c *harness.Chute, id string) api.Job {
	t.Helper()
	return harness.Decode[api.Job](t, c.Run("get", id, "-o", "json"))
}

func TestRetryDownstreamRunsWhatFailedBecauseOfAJobInOrder(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, "")
	broken, repair := brokenUntil(t)
	root, fine, other := c.Submit(broken), c.Submit(script("true")), c.Submit(script("false"))
	left, right := c.Submit(after("left", root, fine)), c.Submit(after("right", root))
	last, unrelated := c.Submit(after("last", left, right)), c.Submit(after("unrelated", other, fine))
	c.Try(1, "wait", fine, other, left, right, last, unrelated)
	before := c.AwaitEnd(root, api.Failed, api.ReasonExitCode)

	// The dependents name the first job, and are found from its retry too.
	second := c.AwaitEnd(c.Run("retry", root), api.Failed, api.ReasonExitCode).ID
	repair()
	ids := strings.Fields(c.Run("retry", second, "--downstream", "--wait"))
	retryOf := func(id string) string { return get(t, c, id).RetriedAs }
	want := []string{retryOf(second), retryOf(left), retryOf(right), retryOf(last)}
	expect.Equal(t, "new jobs", slices.Sorted(slices.Values(ids)), slices.Sorted(slices.Values(want)))
	expect.Equal(t, "after", c.AwaitEnd(want[1], api.Succeeded, api.ReasonCompleted).Spec.After, []string{want[0], fine})
	expect.Equal(t, "after", c.AwaitEnd(want[3], api.Succeeded, api.ReasonCompleted).Spec.After, want[1:3])

	harness.Contains(t, c.Run("get", root), "Retried as:", second)
	expect.Equal(t, "the stored event", c.AwaitEnd(root, api.Failed, api.ReasonExitCode).Event, before.Event)
	expect.Equal(t, "jobs after one that succeeded", len(strings.Fields(c.Run("retry", fine, "--downstream"))), 1)
}

func TestSelectorsRetryAChainOnceAndWaitForItsRetries(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, "")
	broken, repair := brokenUntil(t)
	// The dependents are the older jobs, so their age does not give the order.
	c.Submit(after("last", api.JobID("middle", "k")))
	c.Submit(after("middle", api.JobID("first", "k")) + "\nkey: k")
	c.Submit(broken + "name: first\nkey: k\nlabels: {run: a}")
	c.Submit(script("true") + "labels: {run: a}")
	c.Submit("labels: {run: b}")
	harness.Contains(t, c.Try(1, "wait", "-l", "run=a").Stderr, "3 of 4 jobs did not succeed")

	repair()
	expect.Equal(t, "new jobs", len(strings.Fields(c.Run("retry", "-l", "run=a"))), 3)
	expect.Equal(t, "jobs waited for", len(harness.Decode[[]api.Job](t, c.Run("wait", "-l", "run=a", "-o", "json"))), 4)
	expect.Equal(t, "a second retry", c.Run("retry", "--state", "failed"), "")
	harness.Contains(t, c.Try(0, "retry", "-l", "run=b").Stderr, "correct the request")
	harness.Contains(t, c.Try(1, "wait", "-l", "run=typo").Stderr, "no job matches")
	c.Try(2, "retry", api.JobID("first", "k"), "--state", "failed")
	c.Try(2, "wait")
}

func TestASelectorAsksBeforeItRetriesManyJobs(t *testing.T) {
	t.Parallel()
	const many = 11
	c := harness.Start(t, "")
	for range many {
		c.Submit(script("true") + "inputs: {IN: gs://chute-inbox/absent}")
	}
	c.AwaitJobs(store.Filter{States: []api.State{api.Failed}}, many)
	harness.Contains(t, c.Try(2, "retry", "--state", "failed").Stderr, "run 11 jobs again", "not a terminal", "--yes")

	answer := func(text string) int {
		keyboard, terminal, err := pty.Open()
		expect.NoError(t, err)
		defer keyboard.Close()
		defer terminal.Close()
		_, err = io.WriteString(keyboard, text)
		expect.NoError(t, err)
		var stderr harness.Buffer
		code := cli.Run(t.Context(), []string{"retry", "--state", "failed"},
			cli.Terminal{In: terminal, Out: io.Discard, Err: &stderr, Env: c.Env})
		harness.Contains(t, stderr.String(), "[y/N]")
		return code
	}
	expect.Equal(t, "exit code after no", answer("\n"), 1)
	expectJobs(t, c, many)
	expect.Equal(t, "exit code after yes", answer("y\n"), 0)
	c.AwaitJobs(store.Filter{States: []api.State{api.Failed}}, 2*many)
	c.Run("retry", "--state", "failed", "--yes")
	expectJobs(t, c, 3*many)
}

func TestThoseWhoRetryTheSameRecordAtOnceGetOneJob(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, "")
	failed := c.AwaitEnd(c.Submit(script("false")), api.Failed, api.ReasonExitCode)
	var callers sync.WaitGroup
	for range 4 {
		callers.Go(func() {
			if _, err := c.RetryRecord(t.Context(), failed, false); err != nil {
				t.Error(err)
			}
		})
	}
	callers.Wait()
	expectJobs(t, c, 2)
	c.Run("retry", failed.ID) // Naming it once more is a new wish.
	expectJobs(t, c, 3)
}

func TestACorrectedRuleRunsOnTheObjectsThatItFailedOn(t *testing.T) {
	t.Parallel()
	const rules = `rules: [{name: r, match: "*.txt", job: {image: alpine, script: %q}}]`
	c := harness.Start(t, fmt.Sprintf(rules, `grep -q fine "$CHUTE_PAYLOAD"`))
	c.AwaitConfig()
	drop := func(code int, name string) string {
		return strings.TrimSpace(c.Try(code, "drop", harness.WriteFile(t, name, name), inbox, "--wait").Stdout)
	}
	drop(0, "fine.txt")
	one, other := drop(1, "one.txt"), drop(1, "other.txt")

	c = c.Restart(fmt.Sprintf(rules, `test -s "$CHUTE_PAYLOAD"`))
	plain := strings.TrimSpace(c.Try(1, "retry", one, "--wait").Stdout)
	c.Run("retry", plain, "--current-rule", "--wait")
	harness.Contains(t, c.Try(0, "backfill", inbox, "--redo", "failed", "--dry-run").Stderr, "would start 1 job;")
	harness.Contains(t, c.Try(2, "backfill", inbox, "--redo", "").Stderr, "--redo is empty")
	redone := c.Run("backfill", inbox, "--redo", "failed,rejected")
	expect.Equal(t, "retryOf", c.AwaitEnd(redone, api.Succeeded, api.ReasonCompleted).RetryOf, other)
	expect.Equal(t, "a second redo", c.Run("backfill", inbox, "--redo", "failed,rejected"), "")
	c.Run("wait", "--rule", "r")
	expectJobs(t, c, 6)

	harness.Contains(t, c.Try(2, "backfill", inbox, "--redo", "running").Stderr, "--redo", "Failed")
	byMessage := c.AwaitEnd(c.Submit(script("false")), api.Failed, api.ReasonExitCode).ID
	harness.Contains(t, c.Try(1, "retry", byMessage, "--current-rule").Stderr, "no rule started it")
}

func TestCancelEndsEverySelectedJobAsCancelled(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, "")
	// Each job is submitted before the one that it waits for, so the list begins with the root.
	const length = 20
	key := func(i int) string { return fmt.Sprint("k", i) }
	var selected []string
	for i := length; i > 0; i-- {
		request := after("link", api.JobID("link", key(i-1))) + "\nkey: " + key(i)
		if i == length/2 {
			c.Submit(strings.Replace(request, "run: a", "run: b", 1))
		} else {
			selected = append(selected, c.Submit(request))
		}
	}
	selected = append(selected, c.Submit(after("link", api.JobID("absent", "k"))+"\nkey: "+key(0)))
	c.Run("cancel", "-l", "run=a")
	for _, id := range selected {
		c.AwaitEnd(id, api.Cancelled, api.ReasonCancelled)
	}
}

func TestAnInterruptedSubmitSaysWhichFilesWereSent(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, "")
	args := []string{"submit"}
	for i := range 200 {
		args = append(args, harness.WriteFile(t, "a.yaml", after("a", api.JobID("absent", "k"))+fmt.Sprint("\nkey: k", i)))
	}
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	var stderr harness.Buffer
	code := make(chan int)
	go func() { code <- cli.Run(ctx, args, cli.Terminal{Out: io.Discard, Err: &stderr, Env: c.Env}) }()
	c.Await(api.JobID("a", "k0"), func(job.Record) bool { return true })
	interrupt()
	expect.Equal(t, "exit code", <-code, 130)

	said := map[string]string{}
	for line := range strings.Lines(stderr.String()) {
		file, fate, _ := strings.Cut(strings.TrimSpace(line), " ")
		said[file] = strings.TrimSpace(fate)
	}
	c.AwaitQuiet(gcp.Requests)
	for i, file := range args[1:] {
		id := api.JobID("a", fmt.Sprint("k", i))
		_, err := c.Get(t.Context(), id)
		isTrue := map[string]bool{"sent as " + id: err == nil, "not sent": err != nil}[said[file]]
		if !isTrue && !strings.HasPrefix(said[file], "perhaps sent; `chute get "+id) {
			t.Errorf("of file %d it said %q, and reading its job gives the error %v", i, said[file], err)
		}
	}
	expect.Equal(t, "the last file", said[args[len(args)-1]], "not sent")
}
