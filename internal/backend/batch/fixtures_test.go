package batch_test

import (
	"strings"
	"testing"
	"time"

	"github.com/chutejobs/chute/internal/control/intake"
	"github.com/chutejobs/chute/internal/gcp"
	"github.com/chutejobs/chute/internal/job"
	"github.com/chutejobs/chute/internal/spec/config"
	"github.com/chutejobs/chute/test/expect"
)

var (
	settings = gcp.Settings{Project: "acme", Installation: "chute", WorkloadAccount: "jobs@acme.iam.gserviceaccount.com"}
	epoch    = time.Date(2026, 10, 1, 12, 0, 0, 0, time.UTC)
	nonce    = strings.Repeat("a", job.NonceLength)
)

const (
	parent        = "projects/acme/locations/us-central1"
	configuration = `targets:
  - {name: plain, batch: {region: us-central1}}
  - name: private
    batch:
      region: us-central1
      locations: [us-central1-a, zones/us-central1-f]
      network: projects/host/global/networks/shared
      subnetwork: projects/host/regions/us-central1/subnetworks/jobs
      noExternalAddress: true
      serviceAccount: private@acme.iam.gserviceaccount.com
      containerOptions: --cap-add SYS_PTRACE
  - name: tuned
    batch:
      region: us-central1
      networkTags: [jobs, no-ingress]
      bootImage: projects/acme/global/images/family/hardened
      mountOptions: [metadata-cache-ttl-secs=600, --max-conns-per-host 20, --app-name]
secrets: {token: {batch: projects/acme/secrets/token/versions/latest}}`
)

// record takes in a request that has an image and a script, and then the fields.
func record(tb testing.TB, fields string) job.Record {
	tb.Helper()
	return intake.Parse("a.job.yaml", []byte("image: alpine\nscript: work\n"+fields), "key").Record(parseConfig(tb), nonce, epoch)
}

func parseConfig(tb testing.TB) *config.Config {
	tb.Helper()
	cfg, err := config.Parse("chute.yaml", []byte(configuration))
	expect.NoError(tb, err)
	return cfg
}

func firstRun(tb testing.TB, fields string) job.Run {
	tb.Helper()
	r := record(tb, fields)
	if r.Spec == nil {
		tb.Fatal(r.Message)
	}
	run, _ := r.FirstRun(r.Spec.Targets[0].Name)
	return run
}
