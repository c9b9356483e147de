package display

import (
	"encoding/csv"
	"io"
	"regexp"
)

var (
	// formula matches a text that a spreadsheet would work out, which some do after spaces too.
	formula = regexp.MustCompile(`^(?:[\t\n]|[\s\p{Z}]*[=+\-@＝＋－＠])`)
	number  = regexp.MustCompile(`^[+-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?$`)
)

// WriteCSV writes rows that are safe to open in a spreadsheet, or to print. A text that
// would pass for a formula gets an apostrophe in front. A number stays as it is.
func WriteCSV(to io.Writer, rows [][]string) error {
	safe := make([][]string, len(rows))
	for i, row := range rows {
		for _, text := range row {
			if formula.MatchString(text) && !number.MatchString(text) {
				text = "'" + text
			}
			safe[i] = append(safe[i], Harmless(text))
		}
	}
	return csv.NewWriter(to).WriteAll(safe)
}
