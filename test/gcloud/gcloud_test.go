// Package gcloud tests the local services with Google's own command line.
package gcloud

import (
	"bytes"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/gcp/store"
	"github.com/chutejobs/chute/test/expect"
	"github.com/chutejobs/chute/test/harness"
)

// shell is a user's shell that has read .chute/env.
type shell struct {
	*harness.Chute
	t *testing.T
	// home is the user's home folder, and the shell's working folder.
	home string
}

func start(t *testing.T) shell {
	t.Helper()
	if _, err := exec.LookPath("gcloud"); err != nil {
		t.Skip("needs gcloud, from the Google Cloud CLI")
	}
	t.Parallel()
	return shell{harness.Start(t, ""), t, t.TempDir()}
}

// try runs a command line, and returns its standard output and error.
func (s shell) try(line string) (stdout, stderr string, err error) {
	cmd := exec.CommandContext(s.t.Context(), "sh", "-ec", `. "$0"; `+line, filepath.Join(s.Dir, "env"))
	cmd.Dir = s.home
	cmd.Env = []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + s.home, "CLOUDSDK_CORE_DISABLE_PROMPTS=true",
		"CLOUDSDK_STORAGE_PROCESS_COUNT=1", // Each further process takes seconds to start.
		// Where its checksum program is missing, gcloud would download it.
		"CLOUDSDK_STORAGE_USE_GCLOUD_CRC32C=false", "CLOUDSDK_STORAGE_CHECK_HASHES=always",
	}
	var out, complaints strings.Builder
	cmd.Stdout, cmd.Stderr = &out, &complaints
	err = cmd.Run()
	return out.String(), complaints.String(), err
}

func (s shell) run(line string) string {
	s.t.Helper()
	stdout, stderr, err := s.try(line)
	if err != nil {
		s.t.Fatalf("%s: %v\n%s", line, err, stderr)
	}
	return stdout
}

func (s shell) write(name string, content []byte) {
	s.t.Helper()
	path := filepath.Join(s.home, name)
	expect.NoError(s.t, os.MkdirAll(filepath.Dir(path), 0o700))
	expect.NoError(s.t, os.WriteFile(path, content, 0o600))
}

func TestEachKindOfUploadComesBackWhole(t *testing.T) {
	s := start(t)
	sizes := map[string]int{"empty": 0, "simple a+b é": 1000, "resumable": 600 << 10, "composite": 2 << 20}
	contents := map[string][]byte{}
	for name, size := range sizes {
		contents[name] = make([]byte, size)
		_, _ = rand.NewChaCha8([32]byte{}).Read(contents[name]) // It never fails.
		s.write("up/"+name, contents[name])
	}
	s.run(`export CLOUDSDK_STORAGE_RESUMABLE_THRESHOLD=100Ki CLOUDSDK_STORAGE_UPLOAD_CHUNK_SIZE=256Ki \
			CLOUDSDK_STORAGE_PARALLEL_COMPOSITE_UPLOAD_ENABLED=true \
			CLOUDSDK_STORAGE_PARALLEL_COMPOSITE_UPLOAD_THRESHOLD=1Mi \
			CLOUDSDK_STORAGE_PARALLEL_COMPOSITE_UPLOAD_COMPONENT_SIZE=512Ki
		gcloud storage cp -r up gs://chute-results/
		mkdir down
		gcloud storage cp 'gs://chute-results/up/*' down/`)
	for name, want := range contents {
		got, err := os.ReadFile(filepath.Join(s.home, "down", name))
		expect.NoError(t, err)
		expect.Equal(t, name+" is the same", bytes.Equal(got, want), true)
	}
	composite, err := s.Cloud.Storage.Bucket("chute-results").Object("up/composite").Attrs(t.Context())
	expect.NoError(t, err)
	expect.Equal(t, "components", composite.ComponentCount, 4)
}

func TestANewBucketIsSyncedListedReadAndRemoved(t *testing.T) {
	s := start(t)
	s.run("gcloud storage buckets create gs://data")
	s.Upload("gs://data/stale", "gone after the sync")
	s.write("tree/a.txt", []byte("A"))
	s.write("tree/sub/b.txt", []byte("B"))
	s.run("gcloud storage rsync -r --delete-unmatched-destination-objects tree gs://data")
	expect.Equal(t, "ls", s.run("gcloud storage ls gs://data"), "gs://data/a.txt\ngs://data/sub/\n")
	expect.Equal(t, "cat", s.run("gcloud storage cat 'gs://data/**.txt'"), "AB")
	s.run("gcloud storage rm -r gs://data")
	if _, err := os.Stat(filepath.Join(s.Dir, "buckets", "data")); !os.IsNotExist(err) {
		t.Errorf("looking for the bucket's folder after rm: %v, want it absent", err)
	}
}

func TestAPublishedRequestRunsAndTheUsersConfigurationIsLeftAlone(t *testing.T) {
	s := start(t)
	s.write(".config/gcloud/configurations/config_default", []byte("[core]\nproject = production\n"))
	s.run(`gcloud pubsub topics publish "$CHUTE_REQUESTS_TOPIC" \
		--message '{"name": "published", "image": "alpine", "script": "echo ran"}'`)
	id := s.AwaitJobs(store.Filter{}, 1)[0].ID
	expect.Equal(t, "name", s.AwaitEnd(id, api.Succeeded, api.ReasonCompleted).Name, "published")
	own, err := os.ReadDir(filepath.Join(s.home, ".config", "gcloud"))
	expect.NoError(t, err)
	expect.Equal(t, "entries in the user's own gcloud folder", len(own), 1)

	_, complaint, err := s.try("gcloud pubsub topics publish absent --message x")
	expect.Equal(t, "publishing to an absent topic fails", err != nil, true)
	harness.Contains(t, complaint, "NOT_FOUND", "projects/chute-local/topics/absent")
}
