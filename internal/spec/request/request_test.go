package request_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"golang.org/x/text/encoding/unicode"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/spec/document"
	"github.com/chutejobs/chute/internal/spec/request"
)

const (
	clean = `name: café
image: alpine:3
script: |
  sort <"$IN" &&
  echo done
env: {V: 1.10, ASK: no, ID: 007}
inputs:
  IN: gs://data/a b.txt
resources: {cpu: 500m, memory: 1024Mi}
timeout: 90m
labels: {V: 1.10, ASK: no, ID: 007}
`
	// Duplicates are recognised by these bytes, so they must not change between versions.
	canonical = `{"name":"café","image":"alpine:3","script":"sort <\"$IN\" &&\necho done\n",` +
		`"env":{"ASK":"no","ID":"007","V":"1.10"},"inputs":{"IN":"gs://data/a b.txt"},` +
		`"resources":{"cpu":"0.5","memory":"1Gi"},"timeout":"1h30m0s","labels":{"ASK":"no","ID":"007","V":"1.10"}}`
)

var ignorePositions = cmpopts.IgnoreTypes(document.Position{})

func savedForms(tb testing.TB) map[string]string {
	tb.Helper()
	utf16 := func(order unicode.Endianness, text string) string {
		encoded, err := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(text)
		if err != nil {
			tb.Fatal(err)
		}
		return encoded
	}
	crlf := strings.ReplaceAll(clean, "\n", "\r\n")
	anchored := strings.Replace(clean, "env: {", "env: &env {", 1)
	const labels = "labels: {V: 1.10, ASK: no, ID: 007}"
	return map[string]string{
		"clean":              clean,
		"byte order mark":    "\ufeff" + clean,
		"CRLF":               crlf,
		"UTF-16LE with CRLF": utf16(unicode.LittleEndian, crlf),
		"UTF-16BE":           utf16(unicode.BigEndian, clean),
		"document markers":   "\ufeff---\n" + clean + "...\n",
		"comments":           "# A job.\n\n" + clean + "\n# The end.",
		"indented":           "  " + strings.ReplaceAll(clean, "\n", "\n  "),
		"alias":              strings.Replace(anchored, labels, "labels: *env", 1),
		"merge key":          strings.Replace(anchored, labels, "labels:\n  <<: *env\n  ID: 007", 1),
		"empty fields":       clean + "key:\nargs: []\noutputs: {}\n",
		"other units":        strings.NewReplacer("500m", ".5", "1024Mi", "1 GiB", "90m", "1.5h").Replace(clean),
		"JSON":               canonical,
		"JSON with tabs":     "\ufeff" + strings.ReplaceAll(canonical, `,"`, ",\r\n\t\""),
		"JSON with numbers":  strings.NewReplacer(`"1.10"`, "1.10", `"0.5"`, "0.5", "é", `\u00e9`).Replace(canonical),
		"JSON in UTF-16":     utf16(unicode.LittleEndian, canonical),
	}
}

func TestFilesAsPeopleSaveThemGiveOneRequest(t *testing.T) {
	t.Parallel()
	for name, text := range savedForms(t) {
		r, err := request.Parse("a.job.yaml", []byte(text))
		if got := string(r.JSON()); err != nil || got != canonical {
			t.Errorf("%s: Parse = %s, %v\nwant %s", name, got, err, canonical)
		}
	}
}

// entries returns a flow mapping of n variables with the same value.
func entries(n int, value string) string {
	var items []string
	for i := range n {
		items = append(items, fmt.Sprintf("V%d: %s", i, value))
	}
	return "{" + strings.Join(items, ", ") + "}"
}

func TestParseRefuses(t *testing.T) {
	t.Parallel()
	const image = "image: alpine\n"
	long := func(n int) string { return strings.Repeat("x", n) }
	for name, tc := range map[string]struct{ text, want string }{
		"a misspelt field":           {image + "resources:\n  memroy: 1Gi", "a.job.yaml:3: resources.memroy: unknown field; did you mean `memory`?"},
		"an empty file":              {"", "a.job.yaml: image: is required"},
		"no image":                   {"name: a", "a.job.yaml:1: image: is required"},
		"an unreadable image once":   {"image: [a]", "image: must be a single value"},
		"a URL as the image":         {"image: https://docker.io/alpine", "is not an image reference"},
		"a bare number of bytes":     {image + "resources: {memory: 512}", "a.job.yaml:2: resources.memory: `512` is ambiguous without a unit"},
		"a script with args":         {image + "args: [a]\nscript: b", "a.job.yaml:3: script: cannot be used with `command` or `args`"},
		"a line as the program":      {image + "command: [echo hi]", "command[0]: `echo hi` would be taken as the name of one program"},
		"an empty program":           {image + `command: [""]`, "command[0]: must name the program"},
		"a NUL in an argument":       {image + `args: [a, "\0"]`, "args[1]: contains a NUL byte"},
		"a long argument":            {image + "args: [" + long(128<<10) + "]", "args[0]: has 131072 bytes"},
		"a long script":              {image + "script: " + long(100<<10+1), "script: has 102401 bytes"},
		"a long variable":            {image + "env: {A: " + long(128<<10-2) + "}", "env.A: has 131070 bytes"},
		"a dash in a variable":       {image + "env: {MY-VAR: a}", "env.MY-VAR: is not a variable name"},
		"a reserved variable":        {image + "outputs: {CHUTE_OUT: a}", "outputs.CHUTE_OUT: is reserved"},
		"a variable set twice":       {image + "env: {A: a}\ninputs: {A: b}", "a.job.yaml:3: inputs.A: is also set in `env`"},
		"a bad path":                 {image + "inputs: {A: /etc/a}", "inputs.A: `/etc/a` is neither gs://BUCKET/PATH nor"},
		"too many inputs":            {image + "inputs: " + entries(request.MaxInputs+1, "a"), "inputs: has 65 entries"},
		"too many outputs":           {image + "outputs: " + entries(request.MaxOutputs+1, "a"), "outputs: has 33 entries"},
		"a target listed twice":      {image + "targets: [a, a]", "targets[1]: `a` is listed twice"},
		"a long name":                {image + "name: " + long(129), "name: has 129 bytes; the limit is 128"},
		"a line break in the key":    {image + `key: "a\nb"`, "key: must not contain control characters"},
		"a label without a key":      {image + `labels: {"": a}`, "a label needs a key"},
		"too many labels":            {image + "labels: " + entries(request.MaxLabels+1, "a"), "labels: has 33 labels; the limit is 32"},
		"labels too large in all":    {image + "labels: " + entries(9, long(1024)), "labels: together are larger than the limit of 8 KiB"},
		"an array of no tasks":       {image + "script: a\narray: {}", "array.count: must be from 1 to 100000"},
		"an array with no command":   {image + "array: {count: 2}", "array: needs `command` or `script`"},
		"a count beside tasks":       {image + "script: a\narray: {count: 1, tasks: [{}]}", "array.count: cannot be used with `tasks`"},
		"an array with roles":        {image + "script: a\narray: {count: 2}\nroles: {a: {}}", "array: cannot be used with `roles`"},
		"a task's variable twice":    {image + "script: a\nenv: {A: a}\narray: {tasks: [{inputs: {A: b}}]}", "array.tasks[0].inputs.A: is also set in `env`"},
		"no replicas":                {image + "script: a\nroles: {a: {replicas: 0}}", "roles.a.replicas: must be from 1 to 1000"},
		"too many retries":           {image + "retry: {preemptions: 21}", "retry.preemptions: must be from 0 to 20"},
		"exit codes alone":           {image + "retry: {exitCodes: [75]}", "retry.exitCodes: has no effect unless `failures`"},
		"a factor alone":             {image + "retry: {memoryFactor: 2}", "retry.memoryFactor: has no effect unless `maxMemory`"},
		"a factor that is no number": {image + "retry: {memoryFactor: NaN, maxMemory: 8Gi}", "retry.memoryFactor: "},
		"a broken glob":              {image + "batch: {machineType: 'n2-['}", "batch.machineType: `n2-[` is neither"},
		"a misspelt disk":            {image + "batch: {scratch: {type: localssd}}", "did you mean `local-ssd`?"},
		"a reserved flex-start":      {image + "batch: {flexStart: true, reservation: a}", "batch.reservation: cannot be used with `flexStart`"},
		"aliases past the limit":     {image + "args: [&a " + long(100<<10) + ", *a, *a]", "larger than the limit of 256 KiB once written out"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			_, err := request.Parse("a.job.yaml", []byte(tc.text))
			errs, _ := errors.AsType[document.Errors](err)
			if len(errs) != 1 || !strings.Contains(err.Error(), tc.want) {
				t.Errorf("Parse(%.80q) = %v, want one error with %q", tc.text, err, tc.want)
			}
		})
	}
}

func TestParseAccepts(t *testing.T) {
	t.Parallel()
	for name, text := range map[string]string{
		"an image by digest":         "image: localhost:5000/a/b@sha256:" + strings.Repeat("a", 64),
		"a program path with spaces": "image: a\ncommand: [/opt/my tool/run, two words]",
		"empty arguments and values": "image: a\nargs: ['']\nenv: {A: ''}\nlabels: {a: ''}",
		"the most labels":            "image: a\nlabels: " + entries(request.MaxLabels, "ORD-2026/42"),
	} {
		if _, err := request.Parse("", []byte(text)); err != nil {
			t.Errorf("%s: Parse = %v, want no error", name, err)
		}
	}
}

func TestARejectionKeepsOnlyTheValidIdentity(t *testing.T) {
	t.Parallel()
	const identity = "name: a\nkey: k\nlabels: {order: 1}\n"
	whole := request.Request{Request: api.Request{Name: "a", Key: "k", Labels: map[string]string{"order": "1"}}}
	for name, tc := range map[string]struct {
		text string
		want request.Request
	}{
		"beside a bad field":     {identity + "env: {TOKEN: private}\nimgae: a", whole},
		"beside a syntax error":  {"args: [\n" + identity, whole},
		"in an oversized file":   {identity + "script: " + strings.Repeat("x", request.MaxSize), whole},
		"in truncated JSON":      {`{"name": "a", "key": "k", "labels": {"order": 1}, "ima`, whole},
		"but no bad part of it":  {`{name: "a\tb", key: k, labels: {a: [], b: "\n", c: d}}`, request.Request{Request: api.Request{Key: "k", Labels: map[string]string{"c": "d"}}}},
		"but no mangled letters": {"{\"name\": \"a\", \"key\": \"caf\xe9\"}", request.Request{Request: api.Request{Name: "a"}}},
	} {
		got, err := request.Parse("", []byte(tc.text))
		if diff := cmp.Diff(tc.want, got, ignorePositions); err == nil || diff != "" {
			t.Errorf("%s: error %v, want one; (-want +got):\n%s", name, err, diff)
		}
	}
}

func FuzzCanonicalFormReadsBack(f *testing.F) {
	for _, text := range savedForms(f) {
		f.Add(text)
	}
	f.Add(
		"image: a\nkey: \"\\L\"\ncommand: [b, \"\\x7f\\N\\U0001F600\", ~]\noutputs: {O: ./o/}\ntargets: [t]\nlabels: {'<<': ''}",
	)
	f.Fuzz(func(t *testing.T, text string) {
		first, err := request.Parse("", []byte(text))
		if err != nil {
			if _, ok := errors.AsType[document.Errors](err); !ok {
				t.Errorf("Parse(%q) = %T, want document.Errors", text, err)
			}
			return
		}
		second, err := request.Parse("", first.JSON())
		if diff := cmp.Diff(first, second, ignorePositions, cmpopts.EquateEmpty()); err != nil || diff != "" {
			t.Errorf("Parse(%s): error %v, (-first +second):\n%s", first.JSON(), err, diff)
		}
	})
}
