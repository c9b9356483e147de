package request

import (
	"encoding/csv"
	"errors"
	"io"
	"regexp"
	"strings"
)

// table reads the rows of a task file. It returns io.EOF after the last, and a *csv.ParseError for a broken one.
type table interface {
	// next returns a row and the line on which it starts.
	next() (cells []string, line int, _ error)
}

// newTable takes the separator from the headings, which hold none of the three.
func newTable(data []byte) table {
	// Some spreadsheets end a line with a carriage return alone.
	text := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(data))
	headings, _, _ := strings.Cut(strings.TrimLeft(text, "\n "), "\n")
	i := strings.IndexAny(headings, "\t,;")
	if i < 0 || headings[i] == '\t' {
		return &tabTable{rest: text, line: 1}
	}
	reader := csv.NewReader(strings.NewReader(text))
	reader.Comma, reader.FieldsPerRecord = rune(headings[i]), -1
	return csvTable{reader}
}

type csvTable struct{ reader *csv.Reader }

func (t csvTable) next() ([]string, int, error) {
	cells, err := t.reader.Read()
	if err != nil {
		return nil, 0, err
	}
	line, _ := t.reader.FieldPos(0)
	return cells, line, nil
}

// tabTable reads cells as dsub does, with Python's csv module: a quote is special only at
// a cell's start, and text may follow the one that closes it. encoding/csv refuses both
// or, with LazyQuotes, takes the next rows for part of the cell.
type tabTable struct {
	rest string
	line int
}

var tabCell = regexp.MustCompile(`^(?:"((?:[^"]|"")*)")?([^\t\n]*)`)

var errOpenQuote = errors.New(`extraneous or missing " in a quoted cell`)

func (t *tabTable) next() (cells []string, line int, _ error) {
	if t.rest == "" {
		return nil, 0, io.EOF
	}
	for line = t.line; ; {
		match := tabCell.FindStringSubmatch(t.rest)
		if strings.HasPrefix(match[2], `"`) {
			return nil, 0, &csv.ParseError{StartLine: line, Err: errOpenQuote}
		}
		cells = append(cells, strings.ReplaceAll(match[1], `""`, `"`)+match[2])
		t.line += strings.Count(match[1], "\n")
		var more bool
		t.rest, more = strings.CutPrefix(t.rest[len(match[0]):], "\t")
		if !more {
			t.rest = strings.TrimPrefix(t.rest, "\n")
			t.line++
			return cells, line, nil
		}
	}
}
