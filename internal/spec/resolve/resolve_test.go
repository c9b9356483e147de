package resolve_test

import (
	"math"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/backend/batch"
	"github.com/chutejobs/chute/internal/job"
	"github.com/chutejobs/chute/internal/spec/config"
	"github.com/chutejobs/chute/internal/spec/request"
	"github.com/chutejobs/chute/internal/spec/resolve"
)

const twoTargets = `targets:
  - {name: us, batch: {region: us-central1}}
  - {name: eu, batch: {region: europe-west4}}
`

// resolveFields resolves a request that has an image on its first line, and then the fields.
func resolveFields(t *testing.T, configuration, fields string, origin job.Origin) (job.Spec, error) {
	t.Helper()
	cfg, err := config.Parse("chute.yaml", []byte(configuration))
	if err != nil {
		t.Fatal(err)
	}
	req, err := request.Parse("a.job.yaml", []byte("image: alpine\n"+fields))
	if err != nil {
		t.Fatal(err)
	}
	return resolve.Resolve(req, cfg, origin)
}

func target(name, region string, machine job.Machine) job.Target {
	shape := job.Shape{Machines: []job.Machine{machine}}
	return job.Target{Name: name, Settings: &batch.Target{Region: region}, Shapes: []job.Shape{shape}}
}

func inInbox(name string) *api.Location { return &api.Location{Bucket: "inbox", Name: name} }

func TestResolve(t *testing.T) {
	t.Parallel()
	small := job.Machine{
		Resources:  job.Resources{MilliCPU: 1000, Memory: 2 << 30},
		Settings:   &batch.VM{Type: "n1-standard-1"},
		HourlyCost: 0.0475,
	}
	for name, tc := range map[string]struct {
		fields string
		origin job.Origin
		change func(*job.Spec)
	}{
		"fills in the defaults": {change: func(*job.Spec) {}},
		"keeps the command": {
			fields: "command: [a]\nargs: [b]\nenv: {C: d}\ntimeout: 1h",
			change: func(s *job.Spec) {
				s.Roles[0].Program = job.Program{Image: "alpine", Command: []string{"a"}, Args: []string{"b"}, Env: map[string]string{"C": "d"}}
				s.Timeout = time.Hour
			},
		},
		"keeps the script": {fields: "script: a", change: func(s *job.Spec) { s.Roles[0].Script = "a" }},
		"orders targets as the request does": {
			fields: "targets: [eu, us]",
			change: func(s *job.Spec) { s.Targets[0], s.Targets[1] = s.Targets[1], s.Targets[0] },
		},
		"defaults each resource by itself": {
			fields: "targets: [eu]\nresources: {cpu: 2}",
			change: func(s *job.Spec) {
				s.Targets = []job.Target{target("eu", "europe-west4", job.Machine{
					Resources: job.Resources{MilliCPU: 2000, Memory: 2 << 30}, Settings: &batch.VM{Type: "e2-highcpu-2"}, HourlyCost: 0.0495,
				})}
			},
		},
		"finds relative paths in the job file's folder": {
			fields: "inputs: {A: ./a.txt, ALL: ., B: 'gs://data/b/'}\noutputs: {OUT: out/}",
			origin: job.Origin{Payload: inInbox("run/"), Folder: inInbox("run/")},
			change: func(s *job.Spec) {
				s.Inputs = map[string]api.Location{"A": *inInbox("run/a.txt"), "ALL": *inInbox("run/"), "B": {Bucket: "data", Name: "b/"}}
				s.Outputs = map[string]api.Location{"OUT": *inInbox("run/out/")}
			},
		},
		"finds relative paths at the bucket's root": {
			fields: "inputs: {A: a.txt}",
			origin: job.Origin{Folder: inInbox("")},
			change: func(s *job.Spec) { s.Inputs = map[string]api.Location{"A": *inInbox("a.txt")} },
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			want := job.Spec{
				Roles:   []job.Role{{Replicas: 1, Program: job.Program{Image: "alpine"}}},
				Targets: []job.Target{target("us", "us-central1", small), target("eu", "europe-west4", small)},
				Origin:  tc.origin,
				Queue:   "default",
				Timeout: 24 * time.Hour,
				Retry:   job.Retry{Preemptions: 3},
			}
			tc.change(&want)
			got, err := resolveFields(t, twoTargets, tc.fields, tc.origin)
			if diff := cmp.Diff(want, got); err != nil || diff != "" {
				t.Errorf("Resolve(%q): error %v, (-want +got):\n%s", tc.fields, err, diff)
			}
		})
	}
}

func TestResolveRefuses(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct {
		configuration, fields string
		origin                job.Origin
		want                  []string
	}{
		"a configuration without targets": {want: []string{"targets: the configuration has no target"}},
		"every fault at once": {
			configuration: twoTargets, fields: "targets: [usa]\ninputs: {A: a.txt}",
			want: []string{"a.job.yaml:2: targets[0]: there is no target `usa`; did you mean `us`?", "a.job.yaml:3: inputs.A: `a.txt` must start with gs://"},
		},
		"an upload outside its mount point": {
			configuration: twoTargets, origin: job.Origin{Payload: inInbox("a/../b")},
			want: []string{"the upload `gs://inbox/a/../b` cannot be mounted"},
		},
		"a path too long with its folder": {
			configuration: twoTargets, fields: "outputs: {OUT: out/}", origin: job.Origin{Folder: inInbox(strings.Repeat("a/", 511))},
			want: []string{"a.job.yaml:2: outputs.OUT: the path has 1026 bytes"},
		},
	} {
		_, err := resolveFields(t, tc.configuration, tc.fields, tc.origin)
		for _, want := range tc.want {
			if err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("%s: Resolve = %v, want an error with %q", name, err, want)
			}
		}
	}
}

func TestAPodIsPricedByWhatItRequests(t *testing.T) {
	t.Parallel()
	spec, err := resolveFields(
		t, "targets: [{name: main, gke: {inCluster: true}}]", "resources: {cpu: 8, memory: 32Gi}", job.Origin{},
	)
	if err != nil {
		t.Fatal(err)
	}
	if got, want := spec.Targets[0].Shapes[0].Machines[0].HourlyCost, 8*.02181+32*.00292; math.Abs(got-want) > 0.001 {
		t.Errorf("the pod costs %v for an hour, want %v", got, want)
	}
}
