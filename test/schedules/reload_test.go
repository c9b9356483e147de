package schedules_test

import (
	"errors"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/gcp/logwriter"
	"github.com/chutejobs/chute/internal/gcp/store"
	"github.com/chutejobs/chute/internal/local/dev"
	"github.com/chutejobs/chute/internal/local/loopback"
	"github.com/chutejobs/chute/test/expect"
	"github.com/chutejobs/chute/test/harness"
)

func TestDevReloadsASoundConfigurationAndKeepsItsJobs(t *testing.T) {
	t.Parallel()
	log := new(harness.Buffer)
	c := harness.Start(t, "", func(opts *dev.Options) { opts.Log = logwriter.New(log) })
	save := func(text, want string) {
		expect.NoError(t, os.WriteFile(c.Local.Settings.ConfigFile+"~", []byte(text), 0o600))
		expect.NoError(t, os.Rename(c.Local.Settings.ConfigFile+"~", c.Local.Settings.ConfigFile))
		harness.Eventually(t, func() error {
			if !strings.Contains(log.String(), want) {
				return errors.New("the log lacks " + want)
			}
			return nil
		})
	}
	gate := filepath.Join(t.TempDir(), "gate")
	running := c.Submit("{image: alpine, env: {GATE: '" + gate + `'}, script: 'until [ -e "$GATE" ]; do sleep 0.1; done'}`)

	save(
		`rules: [{name: new, bucket: photos, match: "*.jpg", job: {image: alpine, script: "true"}}]`,
		"reloaded the configuration",
	)
	save("rulez: []", "rulez")
	save("installation: other", "without a restart")
	c.Upload("gs://photos/a.jpg", "a")
	c.AwaitJobs(store.Filter{Rule: "new"}, 1)

	expect.NoError(t, os.WriteFile(gate, nil, 0o600))
	expect.Equal(t, "attempts", len(c.AwaitEnd(running, api.Succeeded, api.ReasonCompleted).Attempts), 1)
}

func TestDevKeepsThePortsThatAreFree(t *testing.T) {
	first := harness.Start(t, "")
	expect.NoError(t, first.Local.Close())
	console, err := url.Parse(first.Local.URL)
	expect.NoError(t, err)
	port, err := strconv.Atoi(console.Port())
	expect.NoError(t, err)
	taken, err := loopback.ListenAt(port)
	expect.NoError(t, err)
	defer taken.Close()

	second := first.Restart("")
	expect.Equal(t, "the console has the port that was taken", second.Local.URL == first.Local.URL, false)
	// Any program on the machine may have got one of the ports in between, but hardly two.
	was, is := first.Local.Settings.Emulators, second.Local.Settings.Emulators
	moved := 0
	for before, after := range map[string]string{was.PubSub: is.PubSub, was.Storage: is.Storage, was.Batch: is.Batch} {
		if before != after {
			moved++
		}
	}
	if moved > 1 {
		t.Errorf("the services moved from %v to %v", was, is)
	}
}
