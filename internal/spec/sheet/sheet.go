// Package sheet reads a table of items, such as a sample sheet, in the forms in which people save one.
package sheet

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode"

	"github.com/chutejobs/chute/internal/spec/document"
)

// MaxSize is the largest sheet, in bytes.
const MaxSize = 8 << 20

// maxColumns bounds memory, since even a short row gets a cell for each column.
const maxColumns = 500

// maxListed is how many columns an error lists.
const maxListed = 12

// Sheet is a table with at least one column and one row.
type Sheet struct {
	// Columns are the headings, in order, and a needed one in the case in which it was asked for.
	// None is empty, and only those that are not needed can repeat.
	Columns    []string
	HeaderLine int
	Rows       []Row
}

// Row is a row below the header in which some cell is filled.
type Row struct {
	Line  int      // where the row starts in the file, from 1
	Cells []string // one for each column, without the spaces around it
}

// Read parses a table. The name is only for messages. The needed columns help to find
// the header below a title, and each must be there once. An error is a [document.Errors].
func Read(name string, content []byte, needed []string, maxRows int) (Sheet, error) {
	text, errs := document.Text(name, content, MaxSize)
	if len(errs) > 0 {
		return Sheet{}, errs
	}
	separators, text := document.CutSeparatorNote(text)
	if separators == "" {
		separators = document.Separators
	}
	needed = slices.Compact(slices.Sorted(slices.Values(needed)))
	tables, err := dataTables(document.Table{File: name, Text: text, Line: 1})
	if err != nil {
		return Sheet{}, err
	}
	best := findLayout(tables[0], separators, needed)
	for _, table := range tables[1:] {
		if other := findLayout(table, separators, needed); other.found > best.found {
			best = other
		}
	}
	if best.err != nil {
		return Sheet{}, best.err
	}
	return read(best.header, best.body, needed, maxRows)
}

func read(header Row, body document.Table, needed []string, maxRows int) (Sheet, error) {
	headings := filled(header.Cells)
	sheet := Sheet{Columns: spelledAs(needed, headings), HeaderLine: header.Line}
	if err := checkColumns(body.File, sheet, needed); err != nil {
		return Sheet{}, err
	}
	for {
		row, err := nextRow(&body)
		switch {
		case errors.Is(err, io.EOF) && len(sheet.Rows) == 0:
			return Sheet{}, fault(body.File, header.Line, "has a header, but no rows below it")
		case errors.Is(err, io.EOF):
			return sheet, nil
		case err != nil:
			return Sheet{}, err
		case len(sheet.Rows) >= maxRows:
			return Sheet{}, fault(body.File, row.Line, "is one row too many; the limit is %d rows", maxRows)
		}
		cells, stray := underHeadings(header.Cells, row.Cells)
		switch {
		case stray != "":
			return Sheet{}, fault(body.File, row.Line,
				"the cell %s has no heading on line %d; name its column, or put quotes around a cell that holds %q",
				document.Quote(stray), header.Line, body.Separator)
		case slices.Equal(cells, headings):
			return Sheet{}, fault(body.File, row.Line, "repeats the header of line %d; keep one header", header.Line)
		}
		row.Cells = make([]string, len(sheet.Columns))
		copy(row.Cells, cells)
		sheet.Rows = append(sheet.Rows, row)
	}
}

// spelledAs respells each heading that differs only in case from a needed column which is otherwise missing.
func spelledAs(needed, headings []string) []string {
	columns := slices.Clone(headings)
	for _, name := range needed {
		for i, heading := range headings {
			if strings.EqualFold(heading, name) && !slices.Contains(headings, name) && !slices.Contains(needed, heading) {
				columns[i] = name
			}
		}
	}
	return columns
}

func checkColumns(file string, sheet Sheet, needed []string) error {
	if len(sheet.Columns) > maxColumns {
		return fault(file, sheet.HeaderLine, "has %d columns; the limit is %d", len(sheet.Columns), maxColumns)
	}
	var errs document.Errors
	at := document.AtLine(file, sheet.HeaderLine)
	for _, name := range needed {
		switch i := slices.Index(sheet.Columns, name); {
		case i < 0:
			errs.AddAnother(at, missingColumn(name, sheet.Columns))
		case slices.Contains(sheet.Columns[i+1:], name):
			errs.AddAnother(at, fmt.Errorf("has more than one column %s", document.Quote(name)))
		}
	}
	return errs.Err()
}

func missingColumn(name string, columns []string) error {
	var hint string
	if nearest, ok := document.Closest(name, columns); ok {
		hint = " (did you mean " + document.Quote(nearest) + "?)"
	}
	var listed []string
	for _, column := range columns[:min(len(columns), maxListed)] {
		listed = append(listed, document.Quote(column))
	}
	if len(columns) > maxListed {
		listed = append(listed, fmt.Sprintf("and %d more", len(columns)-maxListed))
	}
	return fmt.Errorf("has no column %s%s; its columns are %s", document.Quote(name), hint, strings.Join(listed, ", "))
}

// underHeadings returns the cells that have a heading, or else the first filled one that has none.
func underHeadings(headings, row []string) (cells []string, stray string) {
	for i, cell := range row {
		switch {
		case i < len(headings) && headings[i] != "":
			cells = append(cells, cell)
		case cell != "":
			return nil, cell
		}
	}
	return cells, ""
}

// nextRow returns the next row that is not empty, with its cells trimmed.
func nextRow(table *document.Table) (Row, error) {
	for {
		skipEmptyLines(table)
		cells, line, err := table.Next()
		if err != nil {
			return Row{}, err
		}
		for i, cell := range cells {
			cells[i] = strings.TrimFunc(cell, isPadding)
		}
		if content := filled(cells); len(content) > 1 || len(content) == 1 && !isCodeFence(content[0]) {
			return Row{Line: line, Cells: cells}, nil
		}
	}
}

// isCodeFence is for a table that was copied from a chat or a README.
func isCodeFence(cell string) bool { return strings.HasPrefix(cell, "```") }

// skipEmptyLines saves splitting them: a spreadsheet can save a million.
func skipEmptyLines(table *document.Table) {
	rest := strings.TrimLeft(table.Text, " \n"+string(rune(table.Separator)))
	end := strings.LastIndexByte(table.Text[:len(table.Text)-len(rest)], '\n') + 1
	table.Line += strings.Count(table.Text[:end], "\n")
	table.Text = table.Text[end:]
}

// isPadding includes the spaces without width that come with pasted text.
func isPadding(r rune) bool { return unicode.IsSpace(r) || r == '\u200b' || r == '\ufeff' }

func filled(cells []string) []string {
	return slices.DeleteFunc(slices.Clone(cells), func(cell string) bool { return cell == "" })
}

func fault(file string, line int, format string, args ...any) error {
	var errs document.Errors
	errs.Add(document.AtLine(file, line), format, args...)
	return errs
}
