package request_test

import (
	"errors"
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
	taskJob   = "image: alpine\nscript: work\n"
	taskTable = "--env SAMPLE\t--input READS\t--output-recursive OUT\n" +
		"007\tgs://data/a.fq\tgs://results/a\n" +
		"José 2\t\tgs://results/b/\n"
)

func savedTables(tb testing.TB) map[string]string {
	tb.Helper()
	swap := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(taskTable) }
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(swap("\n", "\r\n"))
	if err != nil {
		tb.Fatal(err)
	}
	return map[string]string{
		"clean":                     taskTable,
		"commas and a mark":         "\ufeff" + swap("\t", ",", "\n", "\r\n"),
		"semicolons":                swap("\t", ";"),
		"a note of the separator":   "sep=;\n" + swap("\t", ";"),
		"carriage returns":          swap("\n", "\r"),
		"UTF-16":                    utf16,
		"Windows-1252":              swap("é", "\xe9"),
		"all cells in quotes":       strings.TrimSuffix(`"`+swap("\t", `","`, "\n", "\"\n\""), `"`),
		"empty rows and columns":    "\n\t\t\n" + swap("\n", "\t\t\n") + "\t\t\n\n",
		"spaces around cells":       swap("\t", " \t "),
		"no final line break":       strings.TrimSuffix(taskTable, "\n"),
		"headings kept as text":     swap("--", "'--"),
		"headings made formulas":    swap("--", "=--"),
		"headings in capitals":      swap("env", "ENV", "input", "Input", "recursive", "RECURSIVE"),
		"a variable without a flag": swap("--env ", ""),
	}
}

func TestTaskFilesAsSpreadsheetsSaveThemGiveTheSameTasks(t *testing.T) {
	t.Parallel()
	type values = map[string]string
	want := &api.Array{Parallelism: 1, Tasks: []api.Task{
		{Env: values{"SAMPLE": "007"}, Inputs: values{"READS": "gs://data/a.fq"}, Outputs: values{"OUT": "gs://results/a/"}},
		{Env: values{"SAMPLE": "José 2"}, Outputs: values{"OUT": "gs://results/b/"}},
	}}
	for name, table := range savedTables(t) {
		got, err := parseWithTasks("a.yaml", []byte(taskJob+"array: {parallelism: 1}"), "t.tsv", []byte(table))
		if diff := cmp.Diff(want, got.Array, cmpopts.EquateEmpty()); err != nil || diff != "" {
			t.Errorf("%s: error %v, (-want +got):\n%s", name, err, diff)
		}
	}
}

func TestATabSeparatedFileIsReadAsDsubReadsIt(t *testing.T) {
	t.Parallel()
	type values = map[string]string
	// Python's csv.reader gives the cells on the right for those on the left.
	for cell, want := range map[string]string{
		`{"depth": 30, "tags": ["a"]}`: `{"depth": 30, "tags": ["a"]}`,
		`5" disk`:                      `5" disk`,
		`-R "@RG" -t 4`:                `-R "@RG" -t 4`,
		`"a b" c "d"`:                  `a b c "d"`,
		`"say ""hi""` + "\t" + `"`:     `say "hi"`,
		`a,b;c`:                        `a,b;c`,
	} {
		tasks, err := request.ParseTasks("t.tsv", []byte("--env A\t--env B\n"+cell+"\tx\nlast\ty\n"))
		wanted := []api.Task{{Env: values{"A": want, "B": "x"}}, {Env: values{"A": "last", "B": "y"}}}
		if diff := cmp.Diff(wanted, tasks, cmpopts.EquateEmpty()); err != nil || diff != "" {
			t.Errorf("%s: error %v, (-want +got):\n%s", cell, err, diff)
		}
	}
}

func TestLabelsUnnamedFilesAndARowWithoutFilesAreTakenAsInDsub(t *testing.T) {
	t.Parallel()
	type values = map[string]string
	const table = "--label study\t--label sample-id\t--input\t--input-recursive\t--output\n" +
		"asthma\ta\tgs://data/a\tgs://data/ref\tgs://results/a\n" +
		"asthma\tb\t\t\t\n"
	got, err := parseWithTasks("a.yaml", []byte(taskJob+"labels: {team: lab}"), "t.tsv", []byte(table))
	want := []api.Task{
		{
			Labels: values{"study": "asthma", "sample-id": "a"}, Outputs: values{"OUTPUT_0": "gs://results/a"},
			Inputs: values{"INPUT_0": "gs://data/a", "INPUT_1": "gs://data/ref/"},
		},
		{Labels: values{"study": "asthma", "sample-id": "b"}},
	}
	if err != nil {
		t.Fatal(err)
	}
	diff := cmp.Diff(
		want, got.Array.Tasks, cmpopts.EquateEmpty(),
	) + cmp.Diff(
		values{"team": "lab", "study": "asthma"},
		got.Labels,
	)
	if diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestABadTaskFileIsRefusedWithItsLine(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct{ fields, table, want string }{
		"nothing":              {"", "", "t.tsv: has no tasks"},
		"headings alone":       {"", "--env A\n", "t.tsv: has no tasks"},
		"an unknown heading":   {"", "--mount A\nx", "t.tsv:1: the heading `--mount A` is none of"},
		"a reserved heading":   {"", "--env CHUTE_A\nx", "t.tsv:1: the heading `--env CHUTE_A` is reserved"},
		"a variable twice":     {"", "--env A\t--input A\nx\ty", "t.tsv:1: two columns set `A`"},
		"a title of one word":  {"", "Samples\n--env A\nx", "t.tsv:2: has headings, but an earlier line"},
		"two files in one":     {"", taskTable + taskTable, "t.tsv:4: has headings"},
		"a total":              {"", "--env A,--input B\nx,gs://data/x\nTotal,\n", "t.tsv:3: has no input and no output"},
		"a short row":          {"", "--env A\t--env B\nx", "t.tsv:2: has no cell for B"},
		"a long row":           {"", "--env A\nx\ty", "t.tsv:2: the cell `y` has no heading"},
		"an open quote":        {"", "--env A\n\"x\ny\n", "t.tsv:2: extraneous or missing \""},
		"a wildcard folder":    {"", "--input A\ngs://data/*/a.bam", "t.tsv:2: A: a wildcard can only be in the last part"},
		"a workbook":           {"", "PK\x03\x04\x14\x00", "t.tsv: is not text, but an Excel workbook"},
		"too large a file":     {"", "--env A\n" + strings.Repeat("x", request.MaxTableSize), "t.tsv: is larger than the limit"},
		"too many rows":        {"", "--env A\n" + strings.Repeat("x\n", request.MaxTasks+1), "t.tsv:100002: is one row too many"},
		"too large a request":  {"", "--env A\n" + strings.Repeat("x\n", 20_000), "larger than the limit of 256 KiB once written out"},
		"tasks of its own":     {"array: {count: 2}", taskTable, "a.yaml:3: array: already says what its tasks are"},
		"a clash with the job": {"env: {READS: x}", taskTable, "inputs.READS: is also set in `env`"},
	} {
		_, err := parseWithTasks("a.yaml", []byte(taskJob+tc.fields), "t.tsv", []byte(tc.table))
		if err == nil || !strings.Contains(err.Error(), tc.want) {
			t.Errorf("%s: parseWithTasks = %v, want an error with %q", name, err, tc.want)
		}
	}
}

func FuzzATaskFileIsRefusedOrSurvivesBeingSent(f *testing.F) {
	for _, table := range savedTables(f) {
		f.Add(table)
	}
	f.Fuzz(func(t *testing.T, table string) {
		sent, err := parseWithTasks("", []byte(taskJob), "", []byte(table))
		if err != nil {
			if _, ok := errors.AsType[document.Errors](err); !ok {
				t.Errorf("parseWithTasks(%q) = %T, want document.Errors", table, err)
			}
			return
		}
		received, err := request.Parse("", sent.JSON())
		if diff := cmp.Diff(sent, received, ignorePositions, cmpopts.EquateEmpty()); err != nil || diff != "" {
			t.Errorf("Parse(%s): error %v, (-sent +received):\n%s", sent.JSON(), err, diff)
		}
	})
}

func parseWithTasks(filename string, data []byte, taskFilename string, table []byte) (request.Request, error) {
	tasks, err := request.ParseTasks(taskFilename, table)
	if err != nil {
		return request.Request{}, err
	}
	draft := request.ReadDraft(filename, data)
	draft.SetTasks(tasks, "a task file")
	return draft.Finish()
}
