package packs

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/job"
	"github.com/chutejobs/chute/internal/local/dev"
	"github.com/chutejobs/chute/internal/local/runner"
	"github.com/chutejobs/chute/internal/local/runner/containertest"
	"github.com/chutejobs/chute/test/expect"
	"github.com/chutejobs/chute/test/harness"
)

// importEcho makes the image $2 in the folder $1, of a static BusyBox that its name turns into echo. It lists the image's files.
const importEcho = `cd "$1"
mkdir bin
cp "$(command -v busybox)" bin/echo
tar -cf image.tar bin
podman import --quiet image.tar "$2" >/dev/null
podman export "$(podman create "$2" /bin/echo)" | tar -tf -`

func TestAPackRunsInAnImageWithNoShellAndNoCertificates(t *testing.T) {
	t.Parallel()
	const image, size = "localhost/chute-test/echo:1", 3
	_, variables := containertest.Setup(t)
	env := append(os.Environ(), variables...)
	build := exec.CommandContext(t.Context(), "sh", "-ec", importEcho, "sh", t.TempDir(), image)
	build.Env, build.Stderr = env, t.Output()
	files, err := build.Output()
	expect.NoError(t, err)
	expect.Equal(t, "the image's files, without /bin/sh", strings.Fields(string(files)), []string{"bin/", "bin/echo"})

	containers, err := runner.NewContainer(t.Context(), env)
	expect.NoError(t, err)
	c := harness.Start(t, "", func(o *dev.Options) { o.Runner = containers })
	const request = "image: %s\nresources: {cpu: 100m, memory: 128Mi}\npack: {size: %d, wait: 1h, parallel: 2}\n" +
		"command: [/bin/echo, job %d]"
	var ids []string
	for i := range size {
		ids = append(ids, c.Submit(fmt.Sprintf(request, image, size, i)))
	}
	var records []job.Record
	for i, id := range ids {
		records = append(records, c.AwaitEnd(id, api.Succeeded, api.ReasonCompleted))
		expect.Equal(t, "log", strings.TrimSpace(c.Run("logs", id)), fmt.Sprint("job ", i))
	}
	expect.Equal(t, "packs", len(packsOf(records)), 1)
	c.AwaitEnd(packOf(records[0]), api.Succeeded, api.ReasonCompleted)
}
