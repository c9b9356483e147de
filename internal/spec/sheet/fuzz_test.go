package sheet_test

import (
	"encoding/csv"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	utf "golang.org/x/text/encoding/unicode"

	"github.com/chutejobs/chute/internal/spec/sheet"
	"github.com/chutejobs/chute/test/expect"
)

// isCell reports whether a sheet keeps this text as it is.
func isCell(text string) bool {
	isUnseen := func(r rune) bool { return !unicode.IsGraphic(r) && r != '\n' && r != '\t' }
	return utf8.ValidString(text) && text == strings.TrimSpace(text) && !strings.ContainsFunc(text, isUnseen)
}

func FuzzSavedCellsReadBack(f *testing.F) {
	f.Add("José", `5" disk, "new"`, uint8(0))
	f.Add("a;b;c;d", "two\nlines", uint8(1))
	f.Add("", "1,5\t2", uint8(11))
	f.Add("x\n[Data]\ny", "x\n[Header]\n```\ny", uint8(3))
	f.Fuzz(func(t *testing.T, owner, note string, form uint8) {
		if !isCell(owner) || !isCell(note) {
			return
		}
		table := [][]string{{"Sample_ID", "Owner", "Note"}, {"007", owner, note}, {"1e5", note, owner}}
		var saved strings.Builder
		writer := csv.NewWriter(&saved)
		writer.Comma, writer.UseCRLF = rune(",;\t"[form%3]), form/3%2 == 1
		expect.NoError(t, writer.WriteAll(table))
		content := []byte(saved.String())
		if form/6%2 == 1 {
			content, _ = utf.UTF16(utf.LittleEndian, utf.UseBOM).NewEncoder().Bytes(content)
		}

		for _, needed := range [][]string{nil, {"Note"}} {
			read, err := sheet.Read("s.csv", content, needed, maxRows)
			expect.NoError(t, err)
			got := [][]string{read.Columns}
			for _, row := range read.Rows {
				got = append(got, row.Cells)
			}
			expect.Equal(t, "the table", got, table)
		}
	})
}
