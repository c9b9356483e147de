package batch

import (
	"os"
	"testing"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/local/dev"
	"github.com/chutejobs/chute/internal/local/runner"
	"github.com/chutejobs/chute/internal/local/runner/containertest"
	"github.com/chutejobs/chute/test/expect"
	"github.com/chutejobs/chute/test/harness"
)

func TestInRealContainers(t *testing.T) {
	t.Parallel()
	image, variables := containertest.Setup(t)
	containers, err := runner.NewContainer(t.Context(), append(os.Environ(), variables...))
	expect.NoError(t, err)
	installation := harness.Start(t, "", func(o *dev.Options) { o.Runner = containers })
	request := func(line string) string { return "image: " + image + "\nscript: |\n  " + line + "\n" }
	// The program holds one block of 96 MiB.
	hungry := request("dd if=/dev/zero of=/dev/null bs=96M count=1") + "resources: {memory: 64Mi}\n"

	t.Run("a job that is killed for memory succeeds with twice as much", func(t *testing.T) {
		c := installation.For(t)
		record := c.AwaitEnd(c.Submit(hungry+"retry: {maxMemory: 1Gi}"), api.Succeeded, api.ReasonCompleted)
		expect.Equal(
			t, "restarts", restarts(record),
			[]string{"killed for using more than its 64 MiB of memory; trying local with 128 MiB"},
		)
		expect.Equal(t, "attempts in the event", len(completion(t, c, record.ID).Attempts), 2)
	})
	t.Run("memory stops at its maximum", func(t *testing.T) {
		c := installation.For(t)
		record := c.AwaitEnd(c.Submit(hungry+"retry: {maxMemory: 80Mi}"), api.Failed, api.ReasonOutOfMemory)
		expect.Equal(t, "message", record.Message, "killed for using more than its 80 MiB of memory")
		if os.Remove("oom") == nil {
			t.Error("the container engine left a file in the working folder")
		}
	})
	t.Run("an image that cannot be pulled is not the program's failure", func(t *testing.T) {
		c := installation.For(t)
		record := c.AwaitEnd(
			c.Submit("image: localhost/chute-test/absent:1\nretry: {failures: 3}"),
			api.Failed,
			api.ReasonImagePull,
		)
		harness.Contains(t, record.Message, "cannot pull localhost/chute-test/absent:1")
		expect.Equal(t, "attempts", len(record.Attempts), 1)
	})
	t.Run("scratch is at /tmp, and shared memory is as large as memory", func(t *testing.T) {
		c := installation.For(t)
		id := c.Submit(request(`grep -q ' /tmp ' /proc/mounts; df -m /dev/shm | awk 'END {print $2}' >"$RESULT"`) +
			"resources: {memory: 256Mi}\nbatch: {scratch: {type: local-ssd}}\noutputs: {RESULT: gs://chute-results/shm}")
		expect.Equal(t, "MiB of shared memory", string(c.AwaitEnd(id, api.Succeeded, api.ReasonCompleted).Result), "256")
	})
}
