package cli

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/local/dev"
	"github.com/chutejobs/chute/test/expect"
	"github.com/chutejobs/chute/test/harness"
)

func TestTheNearestDevIsFoundFromASubfolder(t *testing.T) {
	top := t.TempDir()
	c := harness.Start(t, "", func(opts *dev.Options) { opts.Dir = filepath.Join(top, dev.DefaultDir) })
	expect.NoError(t, os.MkdirAll(top+"/a/b", 0o755))
	t.Chdir(top + "/a/b")
	out := harness.Command(t, nil, "run", "-d", "--image", "a", "--", "true")
	expect.Equal(t, "errors", out.Stderr, "")
	c.AwaitEnd(strings.TrimSpace(out.Stdout), api.Succeeded, api.ReasonCompleted)

	// A nearer one that has stopped is the one that is meant.
	expect.NoError(t, os.Mkdir(top+"/a/"+dev.DefaultDir, 0o755))
	harness.Contains(t, harness.Command(t, nil, "list").Stderr, "there is no installation")
}

func TestCheckSaysWhatItCheckedAndWarnsOfLocalBuckets(t *testing.T) {
	t.Parallel()
	config := harness.WriteFile(t, "chute.yaml", `targets: [{name: batch, batch: {region: us-central1}}] # Not gs://chute-work/.
rules:
  - {name: a, match: "a/*", job: {image: a, outputs: {OUT: "gs://chute-results/b/", OWN: "gs://chute-work-acme/b/"}}}
  - {name: b, bucket: chute-inbox, match: "b/*", job: {image: a}}
`)
	out := harness.Command(t, nil, "check", config, "--project", "acme")
	expect.Equal(t, "output", out.Stdout, "chute\n")
	harness.Contains(
		t,
		out.Stderr,
		"1 target, 1 queue and 2 rules",
		"chute.yaml:3: chute-results is",
		"chute.yaml:4: chute-inbox is",
	)
	expect.Equal(t, "warnings", strings.Count(out.Stderr, "warning:"), 2)
	local := harness.Command(t, nil, "check", config, "--project", dev.Project)
	expect.Equal(t, "warnings for the local project", strings.Count(local.Stderr, "warning:"), 0)
}
