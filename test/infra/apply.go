// Package infra applies the Terraform module to a mock provider, and tells Go
// tests what it would create.
package infra

import (
	"bytes"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"testing"

	"github.com/chutejobs/chute/test/expect"
	"github.com/chutejobs/chute/test/harness"
)

// Repository returns the path of the checkout.
func Repository() string {
	_, file, _, _ := runtime.Caller(0)
	return filepath.Join(filepath.Dir(file), "..", "..")
}

// Variables are the module's inputs.
type Variables struct {
	Project string `json:"project"`
	// Config is the text of chute.yaml.
	Config        string `json:"config"`
	SourceArchive string `json:"source_archive"`
	Inbox         string `json:"inbox,omitempty"`
}

// State is what an apply has left.
type State struct {
	Outputs struct {
		Environment struct{ Value map[string]string }
	}
	RootModule Module `json:"root_module"`
}

// Module is the part of a state that one module has made.
type Module struct {
	Resources []Resource
	Children  []Module `json:"child_modules"`
}

// Resource is one instance of a resource or a data source.
type Resource struct {
	Mode, Type, Name, Index string
	Values                  json.RawMessage
}

// All returns the resources of the module and of those that it calls.
func (m Module) All() []Resource {
	all := slices.Clone(m.Resources)
	for _, child := range m.Children {
		all = append(all, child.All()...)
	}
	return all
}

const mockedApply = `
mock_provider "google" {
  mock_data "google_storage_project_service_account" {
    defaults = { member = "serviceAccount:service-1@gs-project-accounts.iam.gserviceaccount.com" }
  }
}
run "apply" {}
`

// Tofu returns the path of OpenTofu. Where that is not installed it skips the test, except in CI.
func Tofu(tb testing.TB) string {
	tb.Helper()
	tools := filepath.Join(Repository(), ".tools")
	if _, err := os.Stat(filepath.Join(tools, "providers")); err != nil && os.Getenv("CI") != "true" {
		tb.Skip("OpenTofu is not installed: run scripts/tools.sh")
	}
	return filepath.Join(tools, "bin", "tofu")
}

// initialized copies the module, and returns the copy's folder and a function that runs OpenTofu there, offline.
func initialized(tb testing.TB) (dir string, tofu func(args ...string) []byte) {
	tb.Helper()
	program, source := Tofu(tb), filepath.Join(Repository(), "infra")
	dir = tb.TempDir()
	expect.NoError(tb, os.CopyFS(filepath.Join(dir, "functions"), os.DirFS(filepath.Join(source, "functions"))))
	entries, err := os.ReadDir(source)
	expect.NoError(tb, err)
	for _, entry := range entries {
		if !entry.IsDir() {
			content, err := os.ReadFile(filepath.Join(source, entry.Name()))
			expect.NoError(tb, err)
			expect.NoError(tb, os.WriteFile(filepath.Join(dir, entry.Name()), content, 0o600))
		}
	}
	tofu = func(args ...string) []byte {
		return Run(tb, dir, []string{"TF_CLI_CONFIG_FILE=" + os.DevNull}, program, args...)
	}
	tofu("init", "-plugin-dir="+filepath.Join(Repository(), ".tools", "providers"))
	return dir, tofu
}

// Graph returns the order in which OpenTofu makes the module's resources, in the DOT language.
func Graph(tb testing.TB) string {
	tb.Helper()
	_, tofu := initialized(tb)
	return string(tofu("graph"))
}

// Apply applies the module to the mock provider.
func Apply(tb testing.TB, variables Variables) State {
	tb.Helper()
	dir, tofu := initialized(tb)
	values, err := json.Marshal(variables)
	expect.NoError(tb, err)
	expect.NoError(tb, os.WriteFile(filepath.Join(dir, "terraform.tfvars.json"), values, 0o600))
	expect.NoError(tb, os.WriteFile(filepath.Join(dir, "apply.tftest.hcl"), []byte(mockedApply), 0o600))
	for line := range bytes.Lines(tofu("test", "-json", "-verbose")) {
		var message struct {
			State *struct{ Values State } `json:"test_state"`
		}
		expect.NoError(tb, json.Unmarshal(line, &message))
		if message.State != nil {
			return message.State.Values
		}
	}
	tb.Fatal("tofu test printed no state")
	return State{}
}

// Resources returns the instances of a resource by their keys. One without for_each has the key "".
func Resources[T any](tb testing.TB, state State, kind, name string) map[string]T {
	tb.Helper()
	found := map[string]T{}
	for _, resource := range state.RootModule.All() {
		if resource.Type == kind && resource.Name == name {
			found[resource.Index] = harness.Decode[T](tb, string(resource.Values))
		}
	}
	if len(found) == 0 {
		tb.Fatalf("the module has no %s.%s", kind, name)
	}
	return found
}

// Run runs a program that must succeed, with further variables, and returns its standard output.
func Run(tb testing.TB, dir string, env []string, program string, args ...string) []byte {
	tb.Helper()
	var stderr bytes.Buffer
	cmd := exec.CommandContext(tb.Context(), program, args...)
	cmd.Dir, cmd.Stderr = dir, &stderr
	cmd.Env = append(cmd.Environ(), env...)
	out, err := cmd.Output()
	if err != nil {
		tb.Fatalf("%s: %v\n%s%s", cmd, err, out, &stderr)
	}
	return out
}

// Function is a google_cloudfunctions2_function.
type Function struct {
	Name  string
	Build [1]struct {
		Runtime     string
		EntryPoint  string            `json:"entry_point"`
		Environment map[string]string `json:"environment_variables"`
	} `json:"build_config"`
	Service [1]struct {
		Environment map[string]string `json:"environment_variables"`
		Timeout     int               `json:"timeout_seconds"`
		Volumes     []struct {
			MountPath string `json:"mount_path"`
			Versions  [1]struct{ Path string }
		} `json:"secret_volumes"`
	} `json:"service_config"`
}

// Functions returns the functions, by the topic that is pushed to each.
func (s State) Functions(tb testing.TB) map[string]Function {
	tb.Helper()
	return Resources[Function](tb, s, "google_cloudfunctions2_function", "this")
}
