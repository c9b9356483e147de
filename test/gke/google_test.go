package gke

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/oauth2"
	container "google.golang.org/api/container/v1"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/app"
	"github.com/chutejobs/chute/internal/backend/gke"
	"github.com/chutejobs/chute/internal/control/intake"
	"github.com/chutejobs/chute/internal/job"
	"github.com/chutejobs/chute/internal/spec/config"
	"github.com/chutejobs/chute/test/expect"
	"github.com/chutejobs/chute/test/harness"
)

const clusterName = "projects/acme/locations/us-central1/clusters/main"

// named returns a backend whose GKE API is a stand-in that describes the site's cluster, with these
// fields added. The API takes the site's token, and answers with each of the codes before any 200.
func (s *site) named(fields string, codes ...int) *gke.Backend {
	description := harness.Decode[container.Cluster](s.t, "{"+fields+"}")
	description.Name, description.Endpoint = "main", strings.TrimPrefix(s.access.Server, "https://")
	description.MasterAuth = &container.MasterAuth{ClusterCaCertificate: base64.StdEncoding.EncodeToString(s.access.CA)}
	answers := make(chan int, len(codes))
	for _, code := range codes {
		answers <- code
	}
	close(answers)
	api := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch code := cmp.Or(<-answers, http.StatusOK); {
		case r.Header.Get("Authorization") != "Bearer "+s.access.Token:
			w.WriteHeader(http.StatusUnauthorized)
		case r.URL.Path != "/v1/"+clusterName:
			w.WriteHeader(http.StatusNotFound)
		case code != http.StatusOK:
			w.WriteHeader(code)
		default:
			_ = json.NewEncoder(w).Encode(description)
		}
	}))
	s.t.Cleanup(api.Close)
	return gke.New("chute", gke.Google{Endpoint: api.URL, Tokens: func() (oauth2.TokenSource, error) {
		return oauth2.StaticTokenSource(&oauth2.Token{AccessToken: s.access.Token}), nil
	}})
}

func TestAClusterByNameAndItsNodePools(t *testing.T) {
	t.Parallel()
	const (
		pools = `"nodePools": [
			{"name": "cpu", "config": {"machineType": "n2-standard-8", "labels": {"tier": "slow"}}},
			{"name": "t4", "config": {"machineType": "n1-standard-8", "spot": true, "labels": {"tier": "slow"}, "accelerators": [{"acceleratorType": "nvidia-tesla-t4"}]}},
			{"name": "tpu", "config": {"machineType": "ct6e-standard-4t", "labels": {"tier": "slow"}}, "placementPolicy": {"tpuTopology": "4x8"}}]`
		h100  = "resources: {accelerator: h100}"
		label = "NoCapacity: no node pool of main has cloud.google.com/"
	)
	s := newSite(t)
	cfg, err := config.Parse("chute.yaml",
		fmt.Appendf(nil, "targets: [{name: gke, gke: {cluster: %s, namespace: %s}}]", clusterName, s.access.Namespace))
	expect.NoError(t, err)
	for name, tc := range map[string]struct {
		cluster, request string
		codes            []int
		// refusal is empty if the Job must be created.
		refusal string
	}{
		"no selector":                {cluster: pools},
		"a pool that matches":        {cluster: pools, request: "resources: {accelerator: t4, spot: true}"},
		"a slice that matches":       {cluster: pools, request: "resources: {accelerator: v6e-32}"},
		"a label that no pool names": {cluster: pools, request: "gke: {nodeSelector: {set-by: hand}}"},
		"no such GPU":                {cluster: pools, request: h100, refusal: label + "gke-accelerator=nvidia-h100-80gb"},
		"no such topology":           {cluster: pools, request: "resources: {accelerator: v6e-16}", refusal: "gke-tpu-topology=4x4"},
		"no such TPU":                {cluster: pools, request: "resources: {accelerator: v5e-32}", refusal: label + "gke-tpu-accelerator=tpu-v5-lite-podslice"},
		"not on Spot":                {cluster: pools, request: "resources: {accelerator: v6e-32, spot: true}", refusal: label + "gke-spot=true"},
		"another value in each pool": {cluster: pools, request: "gke: {nodeSelector: {tier: fast}}", refusal: "has tier=fast"},
		"Autopilot":                  {cluster: `"autopilot": {"enabled": true}`, request: h100},
		"auto-provisioning":          {cluster: pools + `, "autoscaling": {"enableNodeAutoprovisioning": true}`, request: h100},
		"a compute class":            {cluster: pools, request: h100 + "\ngke: {nodeSelector: {cloud.google.com/compute-class: gpus}}"},
		"the pools are denied":       {cluster: pools, request: h100, codes: []int{http.StatusOK, http.StatusForbidden}},
		"the cluster is denied":      {codes: []int{http.StatusForbidden}, refusal: "BackendRefused: Chute may not read " + clusterName + "; grant its service account roles/container.clusterViewer"},
		"there is no such cluster":   {codes: []int{http.StatusNotFound}, refusal: "BackendRefused: there is no cluster " + clusterName},
	} {
		record := intake.Parse("a.job.yaml", []byte(script("true")+tc.request), name).
			Record(cfg, strings.Repeat("0", job.NonceLength), app.Now())
		run, _ := record.FirstRun("gke")
		_, err := s.named(tc.cluster, tc.codes...).Launch(t.Context(), run)
		refusal, refused := errors.AsType[*job.Refusal](err)
		switch jobs := len(s.jobs(record.ID)); {
		case tc.refusal == "" && (err != nil || jobs != 1):
			t.Errorf("%s: %d Jobs (%v), want one", name, jobs, err)
		case tc.refusal != "" && (!refused || jobs > 0 || !strings.Contains(string(refusal.Reason)+": "+refusal.Message, tc.refusal)):
			t.Errorf("%s: %d Jobs (%v), want the refusal %q", name, jobs, err, tc.refusal)
		}
	}
}

func TestAKubeconfigFromGcloudGetsThePoolCheck(t *testing.T) {
	t.Parallel()
	const (
		fromGcloud = "gke_acme_us-central1_main"
		pools      = `"nodePools": [{"name": "cpu", "config": {"machineType": "n2-standard-8"}}]`
	)
	s := newSite(t)
	for name, tc := range map[string]struct {
		context, cluster string
		refused          bool
	}{
		"as-written":      {fromGcloud, fromGcloud, true},
		"renamed-context": {"prod", fromGcloud, true},
		"renamed-cluster": {fromGcloud, "prod", true},
		"not-gke":         {"kind", "kind", false},
		"unknown-to-gke":  {fromGcloud, "gke_acme_us-central1_other", false},
	} {
		file, err := clientcmd.LoadFromFile(s.access.Kubeconfig)
		expect.NoError(t, err)
		entry := file.Contexts[file.CurrentContext]
		file.Clusters[tc.cluster] = file.Clusters[entry.Cluster]
		entry.Cluster, file.Contexts[tc.context], file.CurrentContext = tc.cluster, entry, tc.context
		access := s.access
		access.Kubeconfig = filepath.Join(t.TempDir(), "kubeconfig")
		expect.NoError(t, clientcmd.WriteToFile(*file, access.Kubeconfig))

		run := firstRun(t, access.Target("gke"), script("true")+"resources: {accelerator: h100}\nname: "+name)
		_, err = s.named(pools).Launch(t.Context(), run)
		refusal, refused := errors.AsType[*job.Refusal](err)
		if refused != tc.refused || refused && refusal.Reason != api.ReasonNoCapacity || !refused && err != nil {
			t.Errorf("%s: got %v, want a refusal: %t", name, err, tc.refused)
		}
	}
}
