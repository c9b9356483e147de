package console

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/backend"
	"github.com/chutejobs/chute/internal/backend/batch"
	"github.com/chutejobs/chute/internal/backend/gke"
	"github.com/chutejobs/chute/internal/gcp"
	"github.com/chutejobs/chute/internal/job"
)

func TestLinksToTheGoogleCloudConsole(t *testing.T) {
	const google = "https://console.cloud.google.com/"
	deployed := gcp.Settings{Project: "acme"}
	local := gcp.Settings{Project: "acme", Emulators: gcp.Emulators{PubSub: "127.0.0.1:1"}}
	attempt := func(target job.Target) []gcp.Link {
		spec := &job.Spec{Roles: []job.Role{{Name: "worker"}, {Name: "ps"}}}
		run := job.Run{Spec: spec, Target: target, Attempt: api.Attempt{BackendName: "a-1", BackendUID: "u"}}
		return backend.Links(run, deployed)
	}
	onCluster := func(c gke.Cluster) []gcp.Link { return attempt(job.Target{Settings: &gke.Target{Cluster: c}}) }
	for name, test := range map[string]struct{ got, want []gcp.Link }{
		"an object with an awkward name": {
			[]gcp.Link{storageLink(deployed, api.Location{Bucket: "in", Name: "a b/c#d?e;f%.txt"})},
			[]gcp.Link{{
				Text: "gs://in/a b/c#d?e;f%.txt",
				URL:  google + "storage/browser/_details/in/a%20b/c%23d%3Fe%3Bf%25.txt?project=acme",
			}},
		},
		"a folder": {
			[]gcp.Link{storageLink(deployed, api.Location{Bucket: "in", Name: "a/"})},
			[]gcp.Link{{Text: "gs://in/a/", URL: google + "storage/browser/in/a/?project=acme"}},
		},
		"a local object": {
			[]gcp.Link{storageLink(local, api.Location{Bucket: "in", Name: "a"})},
			[]gcp.Link{{Text: "gs://in/a"}},
		},
		"Batch": {
			attempt(job.Target{Settings: &batch.Target{Region: "us-east1"}}),
			[]gcp.Link{{Text: "a-1", URL: google + "batch/jobsDetail/regions/us-east1/jobs/a-1/details?project=acme"}},
		},
		"roles on a cluster of another project": {
			onCluster(gke.Cluster{Name: "projects/shared/locations/us-east1/clusters/main", Namespace: "jobs"}),
			[]gcp.Link{
				{Text: "a-1-worker", URL: google + "kubernetes/job/us-east1/main/jobs/a-1-worker/details?project=shared"},
				{Text: "a-1-ps", URL: google + "kubernetes/job/us-east1/main/jobs/a-1-ps/details?project=shared"},
			},
		},
		"a cluster that is not Google's": {
			onCluster(gke.Cluster{Kubeconfig: "/k"}),
			[]gcp.Link{{Text: "a-1-worker"}, {Text: "a-1-ps"}},
		},
	} {
		if diff := cmp.Diff(test.want, test.got); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}
