package infra_test

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/caarlos0/env/v11"
	"go.yaml.in/yaml/v4"

	"github.com/chutejobs/chute/internal/ui/cli"
	"github.com/chutejobs/chute/test/expect"
	"github.com/chutejobs/chute/test/harness"
)

// asChute makes the test binary act as the chute command.
const asChute = "CHUTE_TEST_AS_COMMAND"

func TestMain(m *testing.M) {
	if os.Getenv(asChute) == "" {
		os.Exit(m.Run())
	}
	os.Exit(
		cli.Run(context.Background(), os.Args[1:], cli.Terminal{Out: os.Stdout, Err: os.Stderr, Env: env.ToMap(os.Environ())}),
	)
}

// checkout holds the real deploy script and the real `chute check`. Each program
// that would reach Google only notes its call, and no other is on the PATH.
type checkout struct {
	t   *testing.T
	dir string
}

func newCheckout(t *testing.T) checkout {
	c := checkout{t, t.TempDir()}
	const note = "#!/bin/sh\necho \"${0##*/} $*\" >>\"$CALLS\"\n"
	self, err := os.Executable()
	expect.NoError(t, err)
	c.write("scripts/deploy.sh", read(t, "scripts/deploy.sh"))
	c.write("dist/functions.zip", "")
	c.write("bin/tofu", note)
	c.write("bin/make", note)
	c.write("bin/sleep", note)
	c.write("bin/gcloud", note+`[ "$3" != describe ] || [ -n "$HAS_STATE" ]`)
	c.write("bin/chute", note+`[ "$1" != check ] || `+asChute+"=1 '"+self+`' "$@"`)
	dirname, err := exec.LookPath("dirname")
	expect.NoError(t, err)
	expect.NoError(t, os.Symlink(dirname, filepath.Join(c.dir, "bin/dirname")))
	return c
}

func (c checkout) write(name, text string) {
	path := filepath.Join(c.dir, name)
	expect.NoError(c.t, os.MkdirAll(filepath.Dir(path), 0o700))
	expect.NoError(c.t, os.WriteFile(path, []byte(text), 0o700))
}

// run returns a script's output, and the calls that it made.
func (c checkout) run(script string, variables ...string) (output, calls string, err error) {
	c.write("calls", "")
	cmd := exec.CommandContext(c.t.Context(), "/bin/sh", "-c", script)
	cmd.Dir, cmd.Env = c.dir, append(
		[]string{"PATH=" + filepath.Join(c.dir, "bin"), "CALLS=" + filepath.Join(c.dir, "calls")},
		variables...)
	out, err := cmd.CombinedOutput()
	noted, readErr := os.ReadFile(filepath.Join(c.dir, "calls"))
	expect.NoError(c.t, readErr)
	return string(out), string(noted), err
}

func inOrder(t *testing.T, text string, parts ...string) {
	t.Helper()
	rest, found := text, false
	for _, part := range parts {
		if _, rest, found = strings.Cut(rest, part); !found {
			t.Fatalf("want %q next in:\n%s", part, text)
		}
	}
}

func TestAnEmptyProjectNeedsOnlyItsID(t *testing.T) {
	c := newCheckout(t)
	output, calls, err := c.run("scripts/deploy.sh", "PROJECT=acme-prod")
	if err != nil || strings.Contains(calls, "auto-approve") {
		t.Fatalf("%v\n%s%s", err, output, calls)
	}
	inOrder(
		t, calls, "chute check dist/chute.yaml", "gcloud services enable", "buckets create gs://acme-prod-chute-state",
		"init", "prefix=chute", "apply -var project=acme-prod", "/dist/chute.yaml",
		"chute doctor --project acme-prod --installation chute", "--smoke",
	)
}

func TestABadConfigurationIsNotRolledOut(t *testing.T) {
	const target = "targets: [{name: a, batch: {region: us-central1}}]\n"
	for fault, config := range map[string]string{
		"chute.yaml:2":           target + "rulez: []",
		"a deployment needs one": "installation: lab",
		"has no kubeconfig":      "targets: [{name: a, gke: {kubeconfig: k}}]",
		"Secret Manager holds":   target + "#" + strings.Repeat("x", 64<<10),
		"again":                  target + `rules: [{name: again, match: "*.txt", job: {image: a, outputs: {OUT: "gs://acme-prod-chute-inbox/b.txt"}}}]`,
	} {
		c := newCheckout(t)
		c.write("chute.yaml", config)
		output, calls, err := c.run("scripts/deploy.sh", "PROJECT=acme-prod")
		harness.Contains(t, output, fault)
		if err == nil || strings.Count(calls, "\n") != 1 {
			t.Errorf("%s: got %v after:\n%s", fault, err, calls)
		}
	}
}

func TestAMissingSettingStopsTheDeployment(t *testing.T) {
	for fault, script := range map[string]string{
		"make deploy PROJECT=ID": "scripts/deploy.sh",
		"aply is not apply":      "PROJECT=acme-prod scripts/deploy.sh aply",
		"lab.yaml":               "PROJECT=acme-prod CONFIG=lab.yaml scripts/deploy.sh",
		"lab.tfvars":             "PROJECT=acme-prod VARS=lab.tfvars scripts/deploy.sh",
	} {
		output, calls, err := newCheckout(t).run(script)
		harness.Contains(t, output, fault)
		if err == nil || strings.Contains(calls, "gcloud") {
			t.Errorf("%s: got %v after:\n%s", script, err, calls)
		}
	}
}

func TestCloudBuildsScriptsDeployTheNamedInstallation(t *testing.T) {
	var build struct {
		Substitutions map[string]string
		Steps         []struct{ Script string }
		Options       struct {
			Env         []string
			MachineType string `yaml:"machineType"`
		}
	}
	expect.NoError(t, yaml.Unmarshal([]byte(read(t, "cloudbuild.yaml")), &build))
	if build.Options.MachineType != "" {
		t.Errorf("a new project may have no quota for %s", build.Options.MachineType)
	}
	build.Substitutions["PROJECT_ID"] = "acme-prod"
	variables := []string{"HAS_STATE=1"}
	for _, variable := range build.Options.Env {
		variables = append(variables, os.Expand(variable, func(name string) string { return build.Substitutions[name] }))
	}
	c, all := newCheckout(t), ""
	c.write("chute.yaml", "installation: lab\ntargets: [{name: a, batch: {region: us-central1}}]")
	for _, step := range build.Steps {
		output, calls, err := c.run(step.Script, variables...)
		if all += calls; err != nil {
			t.Fatalf("%s: %v\n%s", step.Script, err, output)
		}
	}
	inOrder(
		t, all, "make test", "make build package", "prefix=lab", "apply", "-auto-approve",
		"doctor --project acme-prod --installation lab", "--smoke",
	)
	if strings.Contains(all, "buckets create") || strings.Count(all, "doctor") != 1 {
		t.Errorf("a step did too much:\n%s", all)
	}
}
