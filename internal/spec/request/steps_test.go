package request_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/spec/request"
	"github.com/chutejobs/chute/test/expect"
)

func TestAStepInheritsWhatItLeavesOut(t *testing.T) {
	pipeline, err := request.Parse("p.yaml", []byte(`
name: run
key: k
image: alpine
command: [wc]
args: [-c]
pack: {}
env: {A: a, ID: "{{item.value}}"}
each: {values: [x]}
steps:
  a: {needs: [z], image: debian, script: "true", env: {A: own, B: b}}
  b: {needs: [a], once: true, array: {count: 2}}
  z: {args: [-l]}
`))
	expect.NoError(t, err)
	var got []string
	for _, step := range pipeline.OrderedSteps() {
		got = append(got, step.Name+" "+string(step.Template.JSON()))
	}
	expect.Equal(t, "steps", got, []string{
		`z {"image":"alpine","command":["wc"],"args":["-l"],"env":{"A":"a","ID":"{{item.value}}"},"pack":{}}`,
		`a {"image":"debian","script":"true","env":{"A":"own","B":"b","ID":"{{item.value}}"},"pack":{}}`,
		`b {"image":"alpine","command":["wc"],"args":["-c"],"env":{"A":"a"},"array":{"count":2}}`,
	})
	again, err := request.Parse("", pipeline.JSON())
	expect.NoError(t, err)
	expect.Equal(t, "the request as stored", again.Request, pipeline.Request)
}

func TestAFaultyPipelineIsRefusedWithItsLine(t *testing.T) {
	var many strings.Builder
	for i := range request.MaxSteps + 1 {
		fmt.Fprintf(&many, "s%d: {}, ", i)
	}
	const values = "each: {values: [x]}\n"
	for text, want := range map[string]string{
		"steps: {}":                              "p.yaml:2: steps: is empty",
		"steps: {" + many.String() + "}":         "p.yaml:2: steps: has 21 steps; the limit is 20",
		"steps: {a b: {}}":                       "is not a step's name",
		"steps: {a: {needs: [a]}}":               "makes a cycle, so none of these can start: a needs a",
		"steps: {align: {needs: [qcc]}, qc: {}}": "steps.align.needs[0]: there is no step `qcc`; did you mean `qc`?",
		"steps:\n a: {needs: [c]}\n c: {needs: [d]}\n d: {needs: [c]}": "p.yaml:4: steps.c.needs: makes a cycle, " +
			"so none of these can start: c needs d needs c",
		"steps: {a: {key: k}}":                       "steps.a.key: belongs to the whole pipeline",
		"steps: {a: {steps: {b: {}}}}":               "steps.a.steps: belongs to the whole pipeline",
		"steps: {a: {timeout: 9d, pack: {}}}":        "steps.a.timeout: can be at most 3d",
		`steps: {a: {env: {A: "{{item.x}}"}}}`:       "steps.a.env.A: uses an item, but the pipeline has no `each`",
		"each: {}":                                   "needs exactly one of",
		"each: {rows: a.csv, values: [x]}":           "needs exactly one of",
		"each: {rows: gs://acme/runs/}":              "must name a file",
		"each: {files: gs://acme/runs/}":             "write `gs://acme/runs/*`",
		`each: {files: "gs://acme/{name:*}"}`:        "captures name, which every file has already",
		`each: {files: "gs://acme/{id:*}", key: di}`: "each.key: an item has no value `di`",

		"args: [--delete]\nsteps: {a: {args: []}}":                         "p.yaml:3: steps.a.args: is empty, which cannot take away the pipeline's `args`",
		"command: [x]\nroles: {w: {replicas: 2}}\nsteps: {a: {roles: {}}}": "steps.a.roles: is empty",
		"retry: {failures: 1}\nsteps: {a: {retry: {exitCodes: []}}}":       "steps.a.retry: is empty",

		`each: {files: "s3://acme/*.fq"}`: "each.files: `s3://acme/*.fq` is neither gs://",
		`each: {files: "/data/*.fq"}`:     "each.files: `/data/*.fq` is neither gs://",
		`each: {files: "~/*.fq"}`:         "each.files: `~/*.fq` is neither gs://",

		values + `outputs: {A: "gs://acme/{{item.value}/"}`:                "outputs.A: {{item. lacks its closing }}",
		values + `command: [awk, -F, ",", '$1=="{{item.value}}"']`:         "command[3]: cannot hold a template",
		values + `env: {A: "{{item.valeu}}"}`:                              "did you mean `value`?",
		values + `env: {A: "{{object.name}}"}`:                             "there is no variable `object.name`",
		values + `script: "echo {{item.value}}"`:                           "p.yaml:3: script: cannot hold a template",
		values + `command: [sh, -c, "{{item.value}}"]`:                     "command[2]: cannot hold a template",
		values + "args: [\"{{item.value}}\"]\nsteps: {a: {command: [sh]}}": "steps.a.args[0]: cannot hold a template",
		values + `inputs: {A: "{{item.value}}"}`:                           "would otherwise choose the bucket",
		values + `inputs: {A: "gs://acme-{{item.value}}/a"}`:               "would otherwise choose the bucket",
		"each: {rows: s.csv}\n" + `inputs: {A: "{{item.uri}}"}`:            "would otherwise choose the bucket",
		values + `steps: {a: {once: true, env: {A: "{{item.value}}"}}}`:    "a step that runs once has none",
	} {
		start := "image: alpine\n"
		if strings.Contains(text, "pack") {
			text += "\nscript: x"
		}
		_, err := request.Parse("p.yaml", []byte(start+text))
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s\n got: %v\nwant: %s", text, err, want)
		}
	}
}

func TestAnEmptyFieldThatTakesNothingAwayIsAccepted(t *testing.T) {
	const pipeline = "{image: alpine, command: [x], args: [y], env: {A: a}, steps: {a: {script: z, args: [], env: {}, targets: []}}}"
	if _, err := request.Parse("", []byte(pipeline)); err != nil {
		t.Error(err)
	}
}

func TestAPipelinesOwnLabelsAreThoseWithoutAnItem(t *testing.T) {
	pipeline := request.Request{Request: api.Request{
		Each:   &api.Each{Values: []string{"x"}},
		Labels: map[string]string{"team": `a{{"{{"}}b`, "id": "{{item.value}}"},
	}}
	expect.Equal(t, "labels", pipeline.OwnLabels(), map[string]string{"team": "a{{b"})
}
