// Package conformance holds every driver to the same behaviour: Batch's against the local
// Batch server, GKE's against a real control plane, and a third that exists only here.
package conformance

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/chutejobs/chute/test/cluster"
	"github.com/chutejobs/chute/test/expect"
	"github.com/chutejobs/chute/test/harness"
)

func TestMain(m *testing.M) { os.Exit(cluster.Main(m)) }

const (
	secrets = "secrets: {token: {batch: projects/acme/secrets/token/versions/latest, gke: token/value, process: token}}\n"
	secret  = `s3cret $(HOME) $$`
	forever = "sleep 3000"
)

// subject is an installation with one target.
type subject struct {
	*harness.Chute
	config string
}

func onBatch(t *testing.T) subject {
	config := "targets: [{name: only, batch: {region: us-central1}}]\n" + secrets
	c := harness.Start(t, config)
	expect.NoError(t, os.MkdirAll(filepath.Join(c.Dir, "secrets"), 0o700))
	expect.NoError(t, os.WriteFile(filepath.Join(c.Dir, "secrets", "token"), []byte(secret), 0o600))
	return subject{c, config}
}

func onGKE(t *testing.T) subject {
	k := cluster.Shared(t)
	access := k.Join(t)
	config := "targets:\n" + access.Target("only") + secrets
	c := harness.Start(t, config)
	k.UseStorage(access.Namespace, c.Cloud)
	_, err := k.Core.Secrets(access.Namespace).Create(t.Context(), &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Name: "token"}, StringData: map[string]string{"value": secret},
	}, metav1.CreateOptions{})
	expect.NoError(t, err)
	return subject{c, config}
}

func onProcesses(t *testing.T) subject {
	dir := startHost(t)
	expect.NoError(t, os.WriteFile(filepath.Join(dir, "token"), []byte(secret), 0o600))
	config := fmt.Sprintf("targets: [{name: only, process: {dir: %q}}]\n", dir) + secrets
	return subject{harness.Start(t, config), config}
}

var subjects = map[string]func(*testing.T) subject{"batch": onBatch, "gke": onGKE, "process": onProcesses}

// onEachBackend runs a test once for each backend.
func onEachBackend(t *testing.T, test func(*testing.T, subject)) {
	t.Parallel()
	for name, start := range subjects {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, start(t))
		})
	}
}

// script is a request that runs one line of shell.
func script(line string) string { return "image: alpine\nscript: |\n  " + line + "\n" }
