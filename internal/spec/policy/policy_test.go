package policy_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/control/intake"
	"github.com/chutejobs/chute/internal/job"
	"github.com/chutejobs/chute/internal/spec/config"
	"github.com/chutejobs/chute/internal/spec/rule"
)

const installation = `
targets:
  - {name: batch, batch: {region: us-central1}}
  - {name: gke, gke: {cluster: projects/acme/locations/us-central1/clusters/main, namespace: jobs}}
secrets: {open: {batch: projects/acme/secrets/a/versions/1}, closed: {batch: projects/acme/secrets/b/versions/1}}
policy:
  images: ["acme.io/team/**"]
  buckets: ["acme-*"]
  secrets: [open]
  max: {cpu: 8, memory: 32Gi, disk: 100Gi, accelerators: {nvidia-l4: 1, v5e: 4}, containers: 3, timeout: 2h}
queues:
  strict:
    policy: {images: ["acme.io/team/safe:*", alpine], secrets: [], max: {cpu: 2, timeout: 1h}}
`

func parse(t *testing.T, text string) *config.Config {
	t.Helper()
	cfg, err := config.Parse("", []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return cfg
}

func withAgent(cfg *config.Config) *config.Config {
	cfg.Agent = func() (job.Agent, error) { return job.Agent{Bucket: "work"}, nil }
	return cfg
}

func preview(cfg *config.Config, fields string) job.Record {
	if !strings.HasPrefix(fields, "image:") {
		fields = "image: acme.io/team/safe:1, " + fields
	}
	return intake.Parse("", []byte("{script: work, "+fields+"}"), "k").Preview(cfg)
}

func TestABreachIsDenied(t *testing.T) {
	t.Parallel()
	cfg := parse(t, installation)
	for fields, want := range map[string]string{
		`image: alpine`:                                             "image: the policy does not allow the image `alpine`; it allows acme.io/team/**",
		`image: acme.io/team-b/a`:                                   "does not allow the image",
		`image: evil.io/acme.io/team/a`:                             "does not allow the image",
		`roles: {worker: {replicas: 1, image: alpine}}`:             "roles.worker.image: the policy",
		`inputs: {A: "gs://other/acme-a"}`:                          "inputs.A: the policy does not allow the bucket `other`",
		`array: {tasks: [{}, {outputs: {A: "gs://other/a"}}]}`:      "array.tasks[1].outputs.A: the policy",
		`secrets: {A: closed}`:                                      "does not allow the secret `closed`; it allows open",
		`resources: {cpu: 9}`:                                       "resources.cpu: the policy allows at most 8, not 9",
		`resources: {size: large}`:                                  "at most 32 GiB, not 100 GiB",
		`retry: {maxMemory: 64Gi}`:                                  "retry.maxMemory: the policy allows at most 32 GiB",
		`resources: {disk: 101Gi}`:                                  "resources.disk",
		`batch: {bootDisk: 1Ti}`:                                    "batch.bootDisk",
		`batch: {scratch: {size: 1Ti}}`:                             "batch.scratch.size",
		`resources: {accelerator: "l4:2"}`:                          "at most 1 l4, not 2",
		`resources: {accelerator: t4}`:                              "at most 0 t4, not 1",
		`resources: {accelerator: v5e-16}`:                          "at most 3 at once, not 4 at once",
		`batch: {machineType: n2-standard-128}`:                     "machine type `n2-standard-128`; it allows none",
		`batch: {machineType: "template://big"}`:                    "machine type `template://big`",
		`array: {count: 4}`:                                         "array.parallelism",
		`roles: {worker: {replicas: 2}, ps: {replicas: 2}}`:         "roles: the policy allows at most 3",
		`roles: {worker: {replicas: 1, resources: {memory: 33Gi}}}`: "roles.worker.resources.memory",
		`timeout: 3h`:                                               "at most 2h, not 3h",
		`queue: strict, resources: {cpu: 3}`:                        "the policy of the queue strict allows at most 2",
		`queue: strict, secrets: {A: open}`:                         "it allows none",
		`image: alpine, queue: strict`:                              "the policy does not allow",
	} {
		if got := preview(cfg, fields); got.State != api.Rejected || got.Reason != api.ReasonDenied ||
			!strings.Contains(got.Message, want) {
			t.Errorf("%s: %s (%s): %s; want it denied with %q", fields, got.State, got.Reason, got.Message, want)
		}
	}
	if got := preview(cfg, "image: acme.io/team/../other/a"); got.State != api.Rejected {
		t.Error("an image climbed out of its registry's folder")
	}
}

func TestWhatIsWithinBoundsIsAccepted(t *testing.T) {
	t.Parallel()
	cfg := parse(t, installation)
	for fields, timeout := range map[string]time.Duration{
		`resources: {cpu: 8, memory: 32Gi, disk: 100Gi, accelerator: l4}, timeout: 2h`: 2 * time.Hour,
		`inputs: {A: "gs://acme-in/a"}, secrets: {B: open}, retry: {maxMemory: 32Gi}`:  2 * time.Hour,
		`array: {count: 100, parallelism: 3}`:                                          2 * time.Hour,
		`queue: strict`:                                                                time.Hour,
	} {
		if got := preview(cfg, fields); got.State != api.Queued || got.Spec.Timeout != timeout {
			t.Errorf("%s: %s: %s; want it queued with a timeout of %s", fields, got.State, got.Message, timeout)
		}
	}
}

func TestAMachineTypeIsCheckedByTheMachineThatItGives(t *testing.T) {
	t.Parallel()
	cfg := parse(t, `policy: {machineTypes: ["n2-*", "template://tested"]}`).WithLocalTarget()
	for asked, want := range map[string]api.State{"n2-standard-*": api.Queued, "template://tested": api.Queued, "c2-*": api.Rejected, "template://n2-a": api.Rejected} {
		if got := preview(cfg, fmt.Sprintf("batch: {machineType: %q}", asked)); got.State != want {
			t.Errorf("%s: %s: %s", asked, got.State, got.Message)
		}
	}
}

func TestAJobFileMayUseItsOwnBucket(t *testing.T) {
	t.Parallel()
	file := intake.FromJobFile(
		[]byte("{image: acme.io/team/a, inputs: {A: data.txt}, script: x, workdir: gs://inbox/code.tar.gz}"),
		rule.Object{Bucket: "inbox", Name: "run/a.job.yaml"},
	)
	if got := file.Preview(withAgent(parse(t, installation))); got.State != api.Queued {
		t.Error(got.Message)
	}
}

func TestAPolicyThatCannotMeanWhatItSaysIsRefused(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]string{
		`policy: {images: ["{alpine:3,busybox}"]}`:               "makes a capture",
		`policy: {buckets: ["gs://acme"]}`:                       "without gs://",
		`queues: {a: {policy: {max: {accelerators: {l44: 1}}}}}`: "is not a type of accelerator",
	} {
		if _, err := config.Parse("", []byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
}

// Privileges have no field, so no policy is needed to refuse them.
func TestARequestCannotAskForPrivileges(t *testing.T) {
	t.Parallel()
	cfg := parse(t, "").WithLocalTarget()
	for _, fields := range []string{
		`batch: {serviceAccount: a@b.iam.gserviceaccount.com}`, `batch: {containerOptions: --privileged}`, `gke: {serviceAccount: admin}`,
		`gke: {privileged: true}`, `inputs: {ROOT: /etc/}`, `outputs: {UP: "gs://acme-a/../../etc/"}`, `image: --privileged`, `image: "alpine --privileged"`,
	} {
		if got := preview(cfg, fields); got.State != api.Rejected {
			t.Errorf("%s was accepted", fields)
		}
	}
}

func TestAMaximumOfZeroContainersDeniesEveryJob(t *testing.T) {
	t.Parallel()
	cfg := parse(t, "{targets: [{name: batch, batch: {region: us-central1}}], policy: {max: {containers: 0}}}")
	if got := preview(cfg, ""); got.Reason != api.ReasonDenied || !strings.Contains(got.Message, "at most 0 at once") {
		t.Errorf("got %s: %s, want %s", got.Reason, got.Message, api.ReasonDenied)
	}
}

func TestTheMaximumChecksWhatATaskTakesFromItsMachine(t *testing.T) {
	t.Parallel()
	cfg := parse(t, `policy: {machineTypes: ["*"], max: {cpu: 8, memory: 32Gi, accelerators: {l4: 0}}}`).WithLocalTarget()
	for fields, want := range map[string]string{
		`batch: {machineType: n2-highcpu-16}`:     "batch.machineType: the policy allows at most 8, not 16",
		`batch: {machineType: n2-highmem-8}`:      "batch.machineType: the policy allows at most 32 GiB, not 64 GiB",
		`batch: {machineType: g2-custom-4-16384}`: "allows at most 0 l4, not 1",
	} {
		if got := preview(cfg, fields); got.State != api.Rejected || !strings.Contains(got.Message, want) {
			t.Errorf("%s: %s: %s", fields, got.State, got.Message)
		}
	}
	if got := preview(cfg, `batch: {machineType: n2-standard-8}`); got.State != api.Queued {
		t.Errorf("a machine within the maximum: %s: %s", got.State, got.Message)
	}
}

func TestAPacksRetriesAreBoundedByTheirWholeMachine(t *testing.T) {
	t.Parallel()
	cfg := withAgent(parse(t, installation))
	for maxMemory, want := range map[string]api.Reason{"8Gi": api.ReasonAccepted, "9Gi": api.ReasonDenied} {
		got := preview(cfg, "pack: {parallel: 4}, resources: {cpu: 1, memory: 1Gi}, retry: {maxMemory: "+maxMemory+"}")
		if got.Reason != want {
			t.Errorf("%s: %s: %s; want %s", maxMemory, got.Reason, got.Message, want)
		}
	}
}

func TestOnlyTheWorkBucketsOwnFoldersNeedNoMention(t *testing.T) {
	t.Parallel()
	cfg := withAgent(parse(t, installation))
	for fields, want := range map[string]api.Reason{
		`inputs: {A: "gs://work/code/a"}, outputs: {B: "gs://work/results/b/"}`: api.ReasonAccepted,
		`inputs: {A: "gs://work/manifests/a"}`:                                  api.ReasonDenied,
		`inputs: {A: "gs://other/code/a"}`:                                      api.ReasonDenied,
		`outputs: {A: "gs://work/code/a"}`:                                      api.ReasonDenied,
		`outputs: {A: "gs://work/reports/"}`:                                    api.ReasonDenied,
		`outputs: {A: "gs://other/results/"}`:                                   api.ReasonDenied,
	} {
		if got := preview(cfg, fields); got.Reason != want {
			t.Errorf("%s: %s: %s; want %s", fields, got.Reason, got.Message, want)
		}
	}
}
