// Package staging runs single jobs under the real agent: on the local Batch, and on a real Kubernetes control plane.
package staging

import (
	"errors"
	"os"
	"testing"

	"cloud.google.com/go/storage"
	"google.golang.org/api/iterator"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/job"
	"github.com/chutejobs/chute/test/cluster"
	"github.com/chutejobs/chute/test/expect"
	"github.com/chutejobs/chute/test/harness"
)

func TestMain(m *testing.M) { os.Exit(cluster.Main(m)) }

func onGKE(t *testing.T) *harness.Chute {
	k := cluster.Shared(t)
	access := k.Join(t)
	c := harness.Start(t, "targets:\n"+access.Target("only"))
	k.UseStorage(access.Namespace, c.Cloud)
	return c
}

// onBoth runs a test once for each backend.
func onBoth(t *testing.T, test func(*testing.T, *harness.Chute)) {
	t.Parallel()
	t.Run("batch", func(t *testing.T) {
		t.Parallel()
		test(t, harness.Start(t, ""))
	})
	t.Run("gke", func(t *testing.T) {
		t.Parallel()
		test(t, onGKE(t))
	})
}

// script is a request that runs one line of shell.
func script(line string) string { return "image: alpine\nscript: |\n  " + line + "\n" }

func copying(line string) string { return script(line) + "staging: copy\n" }

func succeed(c *harness.Chute, id string) job.Record {
	return c.AwaitEnd(id, api.Succeeded, api.ReasonCompleted)
}

// names lists the objects of a bucket that have a prefix.
func names(t *testing.T, c *harness.Chute, bucket, prefix string) (found []string) {
	t.Helper()
	objects := c.Cloud.Storage.Bucket(bucket).Objects(t.Context(), &storage.Query{Prefix: prefix})
	for {
		object, err := objects.Next()
		if errors.Is(err, iterator.Done) {
			return found
		}
		expect.NoError(t, err)
		found = append(found, object.Name)
	}
}
