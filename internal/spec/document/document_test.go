package document_test

import (
	"errors"
	"fmt"
	"net/netip"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/chutejobs/chute/internal/spec/document"
)

type sample struct {
	Embedded
	Name  string            `json:"name,omitempty"`
	Count int               `json:"count"`
	Ratio float64           `json:"ratio"`
	Spot  bool              `json:"spot"`
	Addr  netip.Addr        `json:"addr"`
	Args  []string          `json:"args"`
	Env   map[string]string `json:"env"`
	Main  *part             `json:"main"`
	Parts []part            `json:"parts"`
	At    document.Position `json:"-"`
}

type Embedded struct {
	Note string `json:"note"`
}

type part struct {
	Memory string            `json:"memory"`
	Disk   string            `json:"disk"`
	At     document.Position `json:"-"`
}

func decode(text string) (sample, error) {
	s, errs := document.Decode[sample]("a.yaml", []byte(text))
	return s, errs.Err()
}

func diff(want, got sample) string {
	return cmp.Diff(want, got, cmpopts.IgnoreTypes(document.Position{}), cmpopts.EquateComparable(netip.Addr{}))
}

func TestDecodeReads(t *testing.T) {
	t.Parallel()
	asTyped := []string{"1.10", "no", "007", "0x1F", "1e3", "1_000", "2026-01-02", "12:30", "~", "null", "True", ".inf", "<<"}
	for name, tc := range map[string]struct {
		text string
		want sample
	}{
		"an empty file as zero":   {"", sample{}},
		"only comments as zero":   {"---\n# nothing yet\n", sample{}},
		"a bare field as omitted": {"name:\nargs:\nmain: null\nenv: ~", sample{}},
		"every kind of field": {
			"note: n\ncount: 3\nratio: 1.5\nspot: Yes\naddr: 127.0.0.1\nmain: {disk: d}\nparts:\n- memory: m",
			sample{Embedded: Embedded{"n"}, Count: 3, Ratio: 1.5, Spot: true, Addr: netip.MustParseAddr("127.0.0.1"), Main: &part{Disk: "d"}, Parts: []part{{Memory: "m"}}},
		},
		"a leading zero as decimal": {"count: 010", sample{Count: 10}},
		"list items as typed":       {"args: [" + strings.Join(asTyped, ", ") + "]", sample{Args: asTyped}},
		"map entries as typed": {
			"env:\n  V: 1.10\n  no: no\n  007: 007\n  EMPTY:\n  N: null",
			sample{Env: map[string]string{"V": "1.10", "no": "no", "007": "007", "EMPTY": "", "N": "null"}},
		},
		"JSON scalars as typed":    {`{"args": [1.10, 1e3, true, 12345678901234567890]}`, sample{Args: []string{"1.10", "1e3", "true", "12345678901234567890"}}},
		"JSON's surrogate pairs":   {`{"name": "\ud83d\ude00\/"}`, sample{Name: "😀/"}},
		"a JSON null as omitted":   {`{"name": null}`, sample{}},
		"a standard tag":           {"name: !!str 1", sample{Name: "1"}},
		"a stray last ---":         {"name: a\n---\n", sample{Name: "a"}},
		"an unended last line":     {"name: |\n  a", sample{Name: "a\n"}},
		"an alias":                 {"name: &n a\nargs: [*n]", sample{Name: "a", Args: []string{"a"}}},
		"a quoted << as a key":     {`env: {"<<": a}`, sample{Env: map[string]string{"<<": "a"}}},
		"own keys over merged":     {"main: {disk: own, <<: {disk: d, memory: m}}", sample{Main: &part{Disk: "own", Memory: "m"}}},
		"earlier merges over late": {"env:\n  <<: [{A: 1}, {A: 2, B: 2}]", sample{Env: map[string]string{"A": "1", "B": "2"}}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			got, err := decode(tc.text)
			if d := diff(tc.want, got); err != nil || d != "" {
				t.Errorf("Decode(%q): error %v, (-want +got):\n%s", tc.text, err, d)
			}
		})
	}
}

func aliasBomb(format string) string {
	text := "a0: &a0 {x: y}\n"
	for i := 1; i < 10; i++ {
		text += fmt.Sprintf("a%d: &a%[1]d "+format+"\n", i, strings.Repeat(fmt.Sprintf("*a%d, ", i-1), 9))
	}
	return text
}

func nested(levels int) string { return strings.Repeat("[", levels) + strings.Repeat("]", levels) }

func TestDecodeRefuses(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct{ text, want string }{
		"a misspelt field":         {"name: a\nmain:\n  memroy: 1", "a.yaml:3: main.memroy: unknown field; did you mean `memory`?"},
		"a misspelt field in JSON": {"{\n\"parts\": [{},\n{\"memroy\": 1}]}", "a.yaml:3: parts[1].memroy: unknown field; did you mean `memory`?"},
		"a field in upper case":    {"NAME: a", "a.yaml:1: NAME: unknown field; did you mean `name`?"},
		"a field like no other":    {"main: {colour: red}", "main.colour: unknown field; expected one of disk, memory"},
		"a repeated key":           {"name: a\n\nname: b", "a.yaml:3: name: is already set on line 1"},
		"a repeated key in JSON":   {`{"env": {"A": 1, "A": 2}}`, "a.yaml:1: env.A: is already set on line 1"},
		"a fraction for a count":   {"count: 1.5", "count: must be a whole number, not `1.5`"},
		"a count that overflows":   {"count: 99999999999999999999", "count: is out of range"},
		"NaN":                      {"ratio: NaN", "ratio: must be a number"},
		"a word for a boolean":     {"spot: maybe", "spot: must be true or false, not `maybe`"},
		"text its type refuses":    {"\naddr: x", "a.yaml:2: addr: ParseAddr"},
		"words for a list":         {"args: echo hi", "args: must be a list with one item for each word, such as `[echo, hi]`"},
		"a mapping for a list":     {"parts: {disk: d}", "parts: must be a list, not a mapping"},
		"a list for a mapping":     {"env: [A=1]", "env: must be a mapping of `name: value` pairs, not a list"},
		"a mapping for a value":    {"args:\n- a\n- b: c", "a.yaml:3: args[1]: must be a single value, not a mapping"},
		"a JSON null for a value":  {`{"env": {"A": null}}`, "env.A: is null"},
		"a colon without a space":  {"env: {A:1}", `env["A:1"]: needs a space after the colon`},
		"a mapping as a key":       {"env: {{a}}", "env: has a mapping as a key"},
		"a merge of text":          {"env: {<<: a}", "env: must be a mapping"},
		"a tag":                    {"name: !secret a", "name: YAML reads `!secret` as a tag"},
		"a shell's negation":       {"name: ! grep x", "name: YAML reads `!` as a tag"},
		"a key lost to a tag":      {"env: {!A : b}", "YAML reads `!A` as a tag"},
		"a value lost to an &":     {"env:\n  PASSWORD: &abc", "a.yaml:2: env.PASSWORD: YAML reads a leading & as an anchor"},
		"a field lost to an &":     {"name: &abc", "name: YAML reads a leading & as an anchor"},
		"a list at the top":        {"- name: a", "a.yaml:1: must be a mapping"},
		"a second document":        {"name: a\n---\nname: b", "a.yaml:2: a second document starts here"},
		"a tab":                    {"env:\n\tA: 1", "a.yaml:2: is indented with a tab"},
		"a code fence":             {"```yaml\nname: a\n```", "a.yaml:1: has a Markdown code fence"},
		"a colon inside a value":   {"count: 1\nname: echo a: b", "a.yaml:2: has a colon and a space inside a value"},
		"an unquoted glob":         {"name: *.jpg", "a.yaml:1: has a value that starts with a character that YAML reserves"},
		"an unknown alias":         {"count: 1\nname: *nope", "a.yaml:2: "},
		"an unclosed bracket":      {"name: a\nargs: [a\ncount: 1", "from line 2"},
		"a control character":      {"count: 1\nname: a\x1bb", "a.yaml:2: "},
		"Latin-1":                  {"count: 1\nname: caf\xe9", "a.yaml:2: is not UTF-8 text"},

		"a file past the limit":   {"#" + strings.Repeat("x", document.MaxSize), "a.yaml: is larger than the limit of 256 KiB"},
		"deep JSON":               {nested(document.MaxDepth + 1), "a.yaml:1: nests deeper than the limit of 32 levels"},
		"deep YAML":               {"args: " + nested(document.MaxDepth), "a.yaml:1: nests deeper than the limit of 32 levels"},
		"brackets to the limit":   {strings.Repeat("[", document.MaxSize), "nests deeper than the limit"},
		"dashes to the limit":     {strings.Repeat("- ", document.MaxSize/2), "nests deeper than the limit"},
		"an alias to its parent":  {"args: &a [*a]", "nests deeper than the limit"},
		"a merge of its parent":   {"env: &a {<<: *a}", "nests deeper than the limit"},
		"an alias bomb":           {aliasBomb("[%s]"), "aliases expand past the limit of 1 MiB"},
		"a merge bomb":            {aliasBomb("{<<: [%s]}"), "aliases expand past the limit of 1 MiB"},
		"aliases to a long value": {"name: &n " + strings.Repeat("x", 200<<10) + "\nargs: [*n, *n, *n, *n, *n]", "a.yaml:2: aliases expand past"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			_, err := decode(tc.text)
			errs, _ := errors.AsType[document.Errors](err)
			if len(errs) != 1 || !strings.Contains(err.Error(), tc.want) {
				t.Errorf("Decode(%.80q) = %v, want one error with %q", tc.text, err, tc.want)
			}
		})
	}
}

func TestDocumentsAtTheLimitsAreRead(t *testing.T) {
	t.Parallel()
	if _, err := decode(strings.Repeat("#", document.MaxSize)); err != nil {
		t.Errorf("Decode(MaxSize bytes) = %v, want no error", err)
	}
	for _, text := range []string{nested(document.MaxDepth), "---\n" + nested(document.MaxDepth)} {
		if _, err := decode(text); err == nil || !strings.Contains(err.Error(), "must be a mapping") {
			t.Errorf("Decode(%q) = %v, want it to get as far as the type check", text, err)
		}
	}
}

func TestSoundFieldsOutliveABrokenDocument(t *testing.T) {
	t.Parallel()
	for name, text := range map[string]string{
		"a bad field":       "count: x\nname: a",
		"broken YAML":       "args: [\nname: a",
		"truncated JSON":    `{"name": "a", "note": "b`,
		"an oversized file": "name: a\nnote: " + strings.Repeat("x", document.MaxSize),
		"an alias bomb":     "name: a\n" + aliasBomb("[%s]"),
	} {
		got, err := decode(text)
		if d := diff(sample{Name: "a"}, got); err == nil || d != "" {
			t.Errorf("%s: error %v, want one; (-want +got):\n%s", name, err, d)
		}
	}
}

func TestLaterChecksNameLinesInOrder(t *testing.T) {
	t.Parallel()
	s, errs := document.Decode[sample]("a.yaml", []byte("name: a\nparts:\n- disk: d\n- disk: d\n  memory: m\nenv: 1"))
	errs.Add(s.At.Field("env").Field("A"), "is hidden by the fault around it")
	errs.Add(s.Parts[1].At.Field("memory"), "is too small")
	errs.Add(s.Parts[0].At.Field("memory"), "is required")
	errs.Check(s.At.Field("name"), nil)
	errs.Add(document.Position{}.Field("built"), "has no file")
	want := "built: has no file\n" +
		"a.yaml:3: parts[0].memory: is required\n" +
		"a.yaml:5: parts[1].memory: is too small\n" +
		"a.yaml:6: env: must be a mapping of `name: value` pairs, not `1`"
	if d := cmp.Diff(want, errs.Err().Error()); d != "" {
		t.Errorf("errors (-want +got):\n%s", d)
	}
}

func TestManyFaultsAreCutShort(t *testing.T) {
	t.Parallel()
	_, err := decode("args: [" + strings.Repeat("[], ", 100) + "]")
	lines := strings.Split(fmt.Sprint(err), "\n")
	if len(lines) != document.MaxErrors+1 || lines[document.MaxErrors] != "and more errors" {
		t.Errorf("Decode = %v, want %d errors and a note of more", err, document.MaxErrors)
	}
}

func TestSyntaxErrorsDoNotRepeatValues(t *testing.T) {
	t.Parallel()
	for _, text := range []string{"env:\n  TOKEN: hunter2: x", "env:\n  TOKEN: \"hunter2", "env:\n  TOKEN: @hunter2"} {
		if _, err := decode(text); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("Decode(%q) = %v, want an error without the value", text, err)
		}
	}
}

func FuzzErrorsAreShortPrintableLines(f *testing.F) {
	for _, seed := range []string{
		"name: &n a\nargs: [*n, 1.10]\nenv:\n  <<: {A: b}\nparts:\n- disk: |\n    d\n",
		`{"count": 1, "main": {"memroy": null}, "args": ["\ud83d\ude00"]}`,
		"\xff\xfen\x00:\x00", "\"a\\n\\e\": 1", "? [a]\n: !x b\n---\nc", strings.Repeat("é", 999) + ": 1", aliasBomb("[%s]"),
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		_, errs := document.Decode[sample]("a.yaml", []byte(text))
		for _, e := range errs {
			line := e.Error()
			if !strings.HasPrefix(line, "a.yaml:") || len(line) > 2048 || !utf8.ValidString(line) ||
				strings.ContainsAny(line, "\r\n\x1b") {
				t.Errorf("Decode(%q) gives the error %q", text, line)
			}
		}
	})
}
