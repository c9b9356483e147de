package config_test

import (
	"encoding/json"
	"errors"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/backend/batch"
	"github.com/chutejobs/chute/internal/spec/config"
	"github.com/chutejobs/chute/internal/spec/document"
	"github.com/chutejobs/chute/internal/spec/pattern"
	"github.com/chutejobs/chute/internal/spec/request"
)

const sample = `installation: lab
targets:
  - name: us
    batch: {region: us-central1}
rules:
  - name: thumbs
    match: "photos/**/*.{jpg,png}"
    job: &job
      image: thumbs:3
      env: {V: 1.10}
  - name: scans
    bucket: scans
    match: "*.tif"
    job:
      <<: *job
      targets: [us]
`

var ignorePositions = cmpopts.IgnoreTypes(document.Position{})

func glob(t *testing.T, text string) (g pattern.Glob) {
	t.Helper()
	if err := g.UnmarshalText([]byte(text)); err != nil {
		t.Fatal(err)
	}
	return g
}

func TestParseReads(t *testing.T) {
	t.Parallel()
	env := map[string]string{"V": "1.10"}
	full := &config.Config{
		Installation: "lab",
		Targets:      []config.Target{{Name: "us", Settings: &batch.Config{Region: "us-central1"}}},
		Rules: []config.Rule{
			{
				Name:  "thumbs",
				Match: glob(t, "photos/**/*.{jpg,png}"),
				Job:   request.Request{Request: api.Request{Image: "thumbs:3", Env: env}},
			},
			{
				Name:   "scans",
				Bucket: "scans",
				Match:  glob(t, "*.tif"),
				Job:    request.Request{Request: api.Request{Image: "thumbs:3", Env: env, Targets: []string{"us"}}},
			},
		},
	}
	for name, tc := range map[string]struct {
		text string
		want *config.Config
	}{
		"an empty file":           {"", &config.Config{Installation: "chute"}},
		"rules that share a job":  {sample, full},
		"a file saved on Windows": {"\ufeff---\r\n" + strings.ReplaceAll(sample, "\n", "\r\n"), full},
	} {
		got, err := config.Parse("chute.yaml", []byte(tc.text))
		if diff := cmp.Diff(tc.want, got, ignorePositions); err != nil || diff != "" {
			t.Errorf("%s: error %v, (-want +got):\n%s", name, err, diff)
		}
	}
}

func TestParseRefuses(t *testing.T) {
	t.Parallel()
	// Each case makes one change to the sample.
	for name, tc := range map[string]struct{ old, new, want string }{
		"a misspelt section":         {"rules:", "rulez:", "chute.yaml:5: rulez: unknown field; did you mean `rules`?"},
		"a bad installation":         {"lab", "My Lab", "chute.yaml:1: installation: `My Lab` must be up to 20 lower-case letters"},
		"a reserved installation":    {"lab", "google", "installation: must not start with `goog`"},
		"a target with no kind":      {"    batch: {region: us-central1}\n", "", "chute.yaml:3: targets[0]"},
		"a zone for a region":        {"us-central1", "us-central1-a", "chute.yaml:4: targets[0].batch.region: must be a region"},
		"a target name twice":        {"rules:", "  - {name: us, batch: {region: us-east1}}\nrules:", "chute.yaml:5: targets[1].name: `us` is used twice"},
		"a rule name twice":          {"name: scans", "name: thumbs", "chute.yaml:11: rules[1].name: `thumbs` is used twice"},
		"a rule without a name":      {"name: scans", "name:", "chute.yaml:11: rules[1].name: is required"},
		"a slash in a name":          {"name: scans", "name: a/b", "rules[1].name: `a/b` must be up to 63 letters"},
		"a URL as the bucket":        {"bucket: scans", "bucket: gs://scans", "chute.yaml:12: rules[1].bucket: `gs://scans` is not a bucket name"},
		"a rule without a glob":      {`"*.tif"`, "", "rules[1].match: is required"},
		"a URL as the glob":          {"*.tif", "gs://scans/*", "chute.yaml:13: rules[1].match: is matched against object names"},
		"a folder as the glob":       {"*.tif", "in/", "for the objects in it, write `in/**`"},
		"an unclosed brace":          {"*.tif", "*.{tif", "`*.{tif` is not a glob"},
		"an unquoted glob":           {`"*.tif"`, "*.tif", "chute.yaml:13: has a value that starts with a character that YAML reserves"},
		"a rule without a job":       {"    job:\n      <<: *job\n      targets: [us]\n", "", "chute.yaml:11: rules[1].job.image: is required"},
		"a fault in a rule's job":    {"targets: [us]", "timeout: 60", "chute.yaml:16: rules[1].job.timeout: `60` is not a duration"},
		"a key in a rule's job":      {"targets: [us]", "key: k", "rules[1].job.key: cannot be set in a rule"},
		"a relative output":          {"targets: [us]", "outputs: {OUT: out/}", "rules[1].job.outputs.OUT: must start with gs://"},
		"an unknown variable":        {"targets: [us]", "args: [\"{{object.nmae}}\"]", "rules[1].job.args[0]: there is no variable `object.nmae`; did you mean `object.name`?"},
		"an unknown capture":         {"targets: [us]", "labels: {a: \"{{match.run}}\"}", "there is no variable `match.run`"},
		"an open template":           {"targets: [us]", "name: \"{{object.stem}\"", "lacks its closing }}"},
		"a template in a script":     {"targets: [us]", "script: \"cat {{ object.name }}\"", "rules[1].job.script: cannot hold a template, since an object's name would then decide what runs; put the template in `env`"},
		"a template in an image":     {"targets: [us]", "image: \"{{object.stem}}\"", "rules[1].job.image: cannot hold a template"},
		"a template as the program":  {"targets: [us]", "command: [\"{{object.stem}}\"]", "command[0]: cannot hold a template"},
		"a template for a shell":     {"targets: [us]", "command: [env, /bin/bash, -o, pipefail, -c, -x, \"cat {{object.name}}\"]", "command[6]: cannot hold a template"},
		"one for the image's shell":  {"targets: [us]", "args: [-ec, \"cat {{object.name}}\"]", "args[1]: cannot hold a template"},
		"one for a role's shell":     {"targets: [us]", "command: [sh, -c]\n      roles: {a: {args: [\"{{object.name}}\"]}}", "roles.a.args[0]: cannot hold a template"},
		"a template as a bucket":     {"targets: [us]", "outputs: {OUT: \"gs://out{{object.dir}}/a\"}", "outputs.OUT: must start with gs:// and a bucket's name"},
		"a set with a free wildcard": {`match: "*.tif"`, "files: {A: \"{s:*}.a\", B: \"*/{s:*}.b\"}", "files.B: has a wildcard outside a capture"},
		"a set that captures apart":  {`match: "*.tif"`, "files: {A: \"{s:*}.a\", B: \"{t:*}.b\"}", "files: needs a file, not a folder, that has every capture (s, t)"},
		"a set that a folder names":  {`match: "*.tif"`, "files: {A: \"{r:*}/done\", B: \"{r:*}/{s:*}/\"}", "has every capture (r, s)"},
		"a set of folders":           {`match: "*.tif"`, "files: {A: \"{s:*}/\"}", "files: needs a file"},
		"a limit on an unknown GPU":  {"rules:", "queues: {q: {limits: {accelerators: {l44: 1}}}}\nrules:", "did you mean `l4`?"},
		"an unknown target":          {"[us]", "[usa]", "chute.yaml:16: rules[1].job.targets[0]: there is no target `usa`; did you mean `us`?"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			_, err := config.Parse("chute.yaml", []byte(strings.Replace(sample, tc.old, tc.new, 1)))
			errs, _ := errors.AsType[document.Errors](err)
			if len(errs) != 1 || !strings.Contains(err.Error(), tc.want) {
				t.Errorf("Parse with %q for %q = %v, want one error with %q", tc.new, tc.old, err, tc.want)
			}
		})
	}
}

func TestTheLocalTargetStandsInOnlyForNone(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]string{
		sample: "us",
		"rules: [{name: a, match: a, job: {image: a, targets: [local]}}]": "local",
	} {
		cfg, err := config.Parse("", []byte(text))
		if err != nil {
			t.Fatal(err)
		}
		before := len(cfg.Targets)
		if got := cfg.WithLocalTarget().Targets; len(got) != 1 || got[0].Name != want {
			t.Errorf("WithLocalTarget has %+v, want only %q", got, want)
		}
		if len(cfg.Targets) != before {
			t.Error("WithLocalTarget changed its receiver")
		}
	}
}

// emptyIsAbsent holds everywhere but in a policy, where an empty list allows nothing and an absent one everything.
var emptyIsAbsent = cmp.FilterPath(func(path cmp.Path) bool {
	return !slices.ContainsFunc(path, func(step cmp.PathStep) bool { return step.Type() == reflect.TypeFor[config.Policy]() })
}, cmpopts.EquateEmpty())

func FuzzConfigurationReadsBack(f *testing.F) {
	f.Add(sample)
	f.Add(`{"targets": [], "policy": {"images": []}}`)
	f.Add(`{"targets": [null], "rules": [{"job": {"outputs": {"O": "gs://out/"}}}]}`)
	f.Fuzz(func(t *testing.T, text string) {
		first, err := config.Parse("", []byte(text))
		if err != nil {
			return
		}
		written, err := json.Marshal(first)
		if err != nil {
			t.Fatal(err)
		}
		if len(written) > document.MaxSize {
			t.Skip("aliases and escapes took it past the limit")
		}
		second, err := config.Parse("", written)
		if diff := cmp.Diff(first, second, ignorePositions, emptyIsAbsent); err != nil || diff != "" {
			t.Errorf("Parse(%s): error %v, (-first +second):\n%s", written, err, diff)
		}
	})
}
