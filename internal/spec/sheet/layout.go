package sheet

import (
	"cmp"
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/chutejobs/chute/internal/spec/document"
)

// sampleRows is how many rows, not counting empty ones, are searched for the header.
const sampleRows = 50

// layout is one way to read a table: with some separator, and some row as the header.
type layout struct {
	header Row
	body   document.Table // what follows the header
	found  int            // how many needed columns the header has, whatever their case
	fit    int            // how many sampled rows the separator splits, into no more cells than there are columns
	err    error          // why the table cannot be read in this way
}

// sampled is one of a table's first rows.
type sampled struct {
	Row
	rest  document.Table
	width int // filled cells
	found int
}

// findLayout tries each separator that occurs, since a title or a decimal comma can hold another than the table's.
func findLayout(table document.Table, separators string, needed []string) layout {
	var layouts []layout
	for _, separator := range []byte(separators) {
		table.Separator = separator
		if strings.IndexByte(table.Text, separator) >= 0 {
			layouts = append(layouts, layoutOf(table, needed))
		}
	}
	if len(layouts) == 0 {
		return layoutOf(table, needed)
	}
	return slices.MaxFunc(layouts, func(a, b layout) int {
		return cmp.Or(
			cmp.Compare(a.found, b.found),
			cmp.Compare(a.fit, b.fit),
			cmp.Compare(len(a.header.Cells), len(b.header.Cells)),
		)
	})
}

func layoutOf(table document.Table, needed []string) layout {
	rows, err := sample(table, needed)
	if len(rows) == 0 {
		// A section's own line is the one above its text. A whole file has none.
		return layout{err: cmp.Or(err, fault(table.File, table.Line-1, "is empty; it needs a header, and a row for each item"))}
	}
	rows = rows[headerIndex(rows, needed):]
	header := rows[0]
	l := layout{header: header.Row, body: header.rest, found: header.found, err: err}
	for _, row := range rows {
		if row.width > 1 && row.width <= header.width {
			l.fit++
		}
	}
	return l
}

// sample returns the first rows, up to any that is broken.
func sample(table document.Table, needed []string) ([]sampled, error) {
	var rows []sampled
	for len(rows) < sampleRows {
		row, err := nextRow(&table)
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return rows, err
		}
		s := sampled{Row: row, rest: table, width: len(filled(row.Cells))}
		for _, name := range needed {
			if containsFold(row.Cells, name) {
				s.found++
			}
		}
		rows = append(rows, s)
	}
	return rows, nil
}

func containsFold(names []string, name string) bool {
	return slices.ContainsFunc(names, func(other string) bool { return strings.EqualFold(other, name) })
}

// headerIndex picks the row that names the most needed columns. Among equals, the shape of the rows decides.
func headerIndex(rows []sampled, needed []string) int {
	best := titleLength(rows)
	for i, row := range rows {
		if row.found > rows[best].found && !isValue(rows, i, needed) {
			best = i
		}
	}
	return best
}

// isValue reports whether a row only happens to hold a needed name, as "a,sample" does below "id,type".
func isValue(rows []sampled, i int, needed []string) bool {
	row := rows[i]
	if i == 0 || row.found > 1 || containsFold(needed, row.Cells[0]) {
		return false
	}
	above := rows[i-1]
	return above.rest.Line == row.Line && above.width >= row.width
}

// titleLength counts the rows above the table. They are narrower than its header, and either have
// one cell each or end at an empty line. Any other narrow row may be a header that lacks a heading,
// and to skip that would lose the first item.
func titleLength(rows []sampled) int {
	length, widest := 0, rows[0].width
	for i := 1; i < len(rows)-1; i++ {
		isApart := rows[i].Line > rows[i-1].rest.Line
		if rows[i].width > widest && rows[i+1].width > 1 && (widest == 1 || isApart) {
			length = i
		}
		widest = max(widest, rows[i].width)
	}
	return length
}
