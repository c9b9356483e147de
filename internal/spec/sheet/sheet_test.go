package sheet_test

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"

	"github.com/chutejobs/chute/internal/spec/document"
	"github.com/chutejobs/chute/internal/spec/sheet"
)

const (
	maxRows  = 10
	clean    = "Sample_ID,Owner,Note\n007,José,first\n1e5,Zoë,\n"
	version1 = "[Header],,\nIEMFileVersion,4,\nDescription,\"never closed,\n,,\n[Reads],,\n151,,\n[Data],,\n" + clean
	version2 = "[Header],,\nFileFormatVersion,2,\n[DragenGermline_Data],,\nSample_ID,Genome,\n007,hg38,\n" +
		"[BCLConvert_Data],,\n" + clean + ",,\n[Cloud_Data],,\nSample_ID,ProjectName,\n007,asthma,\n"
)

// form is the clean sheet as someone saved it.
type form struct {
	text       string
	headerLine int
}

func savedForms(tb testing.TB) map[string]form {
	tb.Helper()
	swap := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(clean) }
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(swap(",", "\t", "\n", "\r\n"))
	if err != nil {
		tb.Fatal(err)
	}
	return map[string]form{
		"clean":                        {clean, 1},
		"a byte order mark and CRLF":   {"\ufeff" + swap("\n", "\r\n"), 1},
		"Excel's Unicode text":         {utf16, 1},
		"Windows-1252":                 {swap("é", "\xe9", "ë", "\xeb"), 1},
		"carriage returns":             {swap("\n", "\r"), 1},
		"semicolons":                   {swap(",", ";"), 1},
		"a note of the separator":      {"sep=|\n" + swap(",", "|"), 2},
		"padded cells":                 {swap(",", " \u00a0, ", "\n", "\u200b\n"), 1},
		"padded cells in quotes":       {strings.TrimSuffix(`"`+swap(",", `" , "`, "\n", "\"\n\""), `"`), 1},
		"empty rows and columns":       {"\n,,,\n," + swap("\n", ",,\n,") + " ,\n\n", 3},
		"a short last row":             {strings.TrimSuffix(clean, ",\n"), 1},
		"a title":                      {"Run \"42\"\n" + clean, 2},
		"a padded title":               {"Run 42,,\nMarch,,\nLab 3,,\n,,\n" + clean, 5},
		"a title that is a heading":    {"Sample_ID\n" + clean, 2},
		"a title with a comma":         {"Run 42, March\n" + swap(",", ";"), 2},
		"fields above the table":       {"Run 42\nDate,2026-03-01\n\n" + clean, 4},
		"Illumina v1":                  {version1, 8},
		"Illumina v2":                  {version2, 7},
		"Illumina v2, with semicolons": {strings.ReplaceAll(version2, ",", ";"), 7},
	}
}

func TestSheetsAsPeopleSaveThemGiveTheSameRows(t *testing.T) {
	t.Parallel()
	for name, saved := range savedForms(t) {
		want := sheet.Sheet{Columns: []string{"Sample_ID", "Owner", "Note"}, HeaderLine: saved.headerLine, Rows: []sheet.Row{
			{Line: saved.headerLine + 1, Cells: []string{"007", "José", "first"}},
			{Line: saved.headerLine + 2, Cells: []string{"1e5", "Zoë", ""}},
		}}
		for _, needed := range [][]string{nil, {"Sample_ID"}, {"Owner"}, {"Note", "Sample_ID", "Note"}} {
			got, err := sheet.Read("s.csv", []byte(saved.text), needed, len(want.Rows))
			if diff := cmp.Diff(want, got); err != nil || diff != "" {
				t.Errorf("%s, needing %q: error %v, (-want +got):\n%s", name, needed, err, diff)
			}
		}
	}
}

func TestTheHeaderAndTheSeparatorAreToldFromWhatResemblesThem(t *testing.T) {
	t.Parallel()
	// Each want is the header and the rows, with "|" between cells and " / " between rows.
	for name, tc := range map[string]struct{ text, needed, want string }{
		"one column":                  {"id\na\nb", "", "id / a / b"},
		"one column, padded":          {"id;;\na;;", "", "id / a"},
		"one column below a title":    {"Samples\nid\na", "id", "id / a"},
		"decimal commas":              {"id;x;y\na;1,5;2,5\nb;3,5;4,5\nc;5,5;6", "", "id|x|y / a|1,5|2,5 / b|3,5|4,5 / c|5,5|6"},
		"lists in short rows":         {"id,lanes,note\na,1;2\nb,3;4\nc,5;6", "", "id|lanes|note / a|1;2| / b|3;4| / c|5;6|"},
		"commas between tabs":         {"id\tname, full\na\tLee, A", "", "id|name, full / a|Lee, A"},
		"a title as wide as the rows": {"Run 42, March\nid,reads\na,x", "id", "id|reads / a|x"},
		"quotes":                      {"id,note\na,5\" disk\nb,\"say \"\"x, y\"\"\"", "", `id|note / a|5" disk / b|say "x, y"`},
		"a repeat that is not needed": {"id,x,x\na,1,2", "id", "id|x|x / a|1|2"},
		"an id in brackets":           {"id\n[blank]\na", "", "id / [blank] / a"},
		"a column of another section": {version2, "ProjectName Sample_ID", "Sample_ID|ProjectName / 007|asthma"},
	} {
		got, err := sheet.Read("s.csv", []byte(tc.text), strings.Fields(tc.needed), maxRows)
		rows := []string{strings.Join(got.Columns, "|")}
		for _, row := range got.Rows {
			rows = append(rows, strings.Join(row.Cells, "|"))
		}
		if text := strings.Join(rows, " / "); err != nil || text != tc.want {
			t.Errorf("%s: Read = %q, %v, want %q", name, text, err, tc.want)
		}
	}
}

func TestARowHasTheLineOnWhichItStarts(t *testing.T) {
	t.Parallel()
	got, err := sheet.Read("s.csv", []byte("id,note\r\n\r\na,\"two\r\nlines\"\r\n,\r\nb,x"), nil, maxRows)
	want := []sheet.Row{{Line: 3, Cells: []string{"a", "two\nlines"}}, {Line: 6, Cells: []string{"b", "x"}}}
	if diff := cmp.Diff(want, got.Rows); err != nil || diff != "" {
		t.Errorf("error %v, (-want +got):\n%s", err, diff)
	}
}

func TestABadSheetIsRefusedWithItsLineAndCause(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct{ text, needed, want string }{
		"a misspelt column": {
			"Run 42\n" + clean, "SampleID",
			"s.csv:2: has no column `SampleID` (did you mean `Sample_ID`?); its columns are `Sample_ID`, `Owner`, `Note`",
		},
		"two missing columns":     {clean, "Lane Index Owner", "`Note`\ns.csv:1: has no column `Lane`"},
		"a column in no section":  {version2, "Sample_ID Index", "s.csv:7: has no column `Index`"},
		"a name only as a value":  {"id,type\na,sample\nb,control", "sample", "s.csv:1: has no column `sample`"},
		"many other columns":      {strings.Repeat("x,", 20), "id", "`x`, and 8 more"},
		"a repeated column":       {"id,x,id\na,b,c", "id", "s.csv:1: has more than one column `id`"},
		"nothing":                 {"", "", "s.csv: is empty"},
		"separators alone":        {";;\n;;\n", "", "s.csv: is empty"},
		"a header alone":          {"id,x\n,\n", "id", "s.csv:1: has a header, but no rows"},
		"a title and a header":    {"Run 42\nid,x\n", "id", "s.csv:2: has a header, but no rows"},
		"an empty section":        {"[Header],\n[Data],\n,\n", "id", "s.csv:2: is empty"},
		"no data section":         {"[Header]\nDate,today\n", "", "s.csv: is an Illumina sample sheet without a [Data]"},
		"two sheets in one":       {clean + clean, "", "s.csv:4: repeats the header of line 1"},
		"two runs in one":         {version1 + version1, "", "s.csv:17: repeats an earlier section"},
		"a long row":              {clean + "a,Lee, A,x", "", "s.csv:4: the cell `x` has no heading on line 1"},
		"a heading left out":      {"id,x\na,1,2\nb,3,4\nc,5,6", "", "s.csv:2: the cell `2` has no heading"},
		"an open quote":           {clean + "a,\"x\nb,y\n", "", `s.csv:4: extraneous or missing "`},
		"an open quote, and more": {clean + "a,\"x\nb,\"y\"\n", "", `s.csv:4: extraneous or missing "`},
		"an open quote at once":   {"\"id,x\na,b\n", "id", `s.csv:1: extraneous or missing "`},
		"an open quote in tabs":   {"id\t\"x\na\tb\n", "id", `s.csv:1: extraneous or missing "`},
		"too many rows":           {"id\n" + strings.Repeat("x\n", 1000), "", "s.csv:12: is one row too many; the limit is 10"},
		"too many columns":        {strings.Repeat("x,", 501), "", "s.csv:1: has 501 columns"},
		"too many cells":          {clean + strings.Repeat(",", 20_000), "", "s.csv:4: has more cells than a spreadsheet"},
		"too large a file":        {strings.Repeat("x", sheet.MaxSize+1), "", "s.csv: is larger than the limit of 8 MiB"},
		"a workbook":              {"PK\x03\x04\x14\x00\x06\x00\xa4\x9b", "", "s.csv: is not text, but an Excel workbook"},
	} {
		_, err := sheet.Read("s.csv", []byte(tc.text), strings.Fields(tc.needed), maxRows)
		if err == nil || !strings.Contains(err.Error(), tc.want) {
			t.Errorf("%s: Read = %v, want an error with %q", name, err, tc.want)
		}
	}
}

func FuzzRead(f *testing.F) {
	for _, saved := range savedForms(f) {
		f.Add(saved.text, "")
		f.Add(saved.text, "Sample_ID Note")
	}
	f.Fuzz(func(t *testing.T, text, names string) {
		needed := strings.Fields(names)
		got, err := sheet.Read("s.csv", []byte(text), needed, maxRows)
		if err != nil {
			if faults, _ := errors.AsType[document.Errors](err); len(faults) == 0 {
				t.Errorf("Read = %#v, want document.Errors", err)
			}
			return
		}
		if len(got.Columns) == 0 || slices.Contains(got.Columns, "") || len(got.Rows) == 0 || len(got.Rows) > maxRows {
			t.Errorf("Read gave the columns %q and %d rows", got.Columns, len(got.Rows))
		}
		for _, name := range needed {
			if !slices.Contains(got.Columns, name) {
				t.Errorf("the columns %q lack %q", got.Columns, name)
			}
		}
		above := got.HeaderLine
		for _, row := range got.Rows {
			all := strings.Join(row.Cells, "")
			if row.Line <= above || len(row.Cells) != len(got.Columns) || all == "" || !utf8.ValidString(all) {
				t.Errorf("below line %d and the columns %q is the row %+v", above, got.Columns, row)
			}
			above = row.Line
		}
	})
}
