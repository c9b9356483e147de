package document

import (
	"io"
	"regexp"
	"strings"
	"unicode"
)

// Separators are the characters that spreadsheets put between cells, the least likely to be part of one first.
const Separators = "\t;,"

// maxCells is the width of an Excel worksheet. It bounds the memory that one row takes.
const maxCells = 16384

const openQuote = `extraneous or missing " in a quoted cell; put quotes around a cell that holds one, and double it`

var separatorNote = regexp.MustCompile(`(?i)^(\s*)"?sep=([[:punct:]\t])[^\n]*`)

// CutSeparatorNote blanks Excel's opening line, such as "sep=;", and returns the separator that it names, or else "".
func CutSeparatorNote(text string) (separator, rest string) {
	match := separatorNote.FindStringSubmatch(text)
	if match == nil {
		return "", text
	}
	return match[2], match[1] + text[len(match[0]):]
}

// Table reads rows of cells as spreadsheets and Python's csv module do: a quote is special only
// at a cell's start, and text may follow the one that closes it. encoding/csv refuses both or,
// with LazyQuotes, takes the rows after an unclosed quote for part of the cell.
type Table struct {
	File      string
	Text      string // what is left to read, of the result of [Text]
	Line      int    // the line of the file on which Text starts
	Separator byte
}

// Next returns a row, even an empty one, and the line on which it starts.
// It returns io.EOF after the last row, and Errors for a broken one.
func (t *Table) Next() (cells []string, line int, _ error) {
	if t.Text == "" {
		return nil, 0, io.EOF
	}
	line = t.Line
	for len(cells) < maxCells {
		cell, ok := t.cell()
		if !ok {
			return nil, 0, t.fault(openQuote)
		}
		cells = append(cells, cell)
		if t.Text == "" || t.Text[0] == '\n' {
			t.Text = strings.TrimPrefix(t.Text, "\n")
			t.Line++
			return cells, line, nil
		}
		t.Text = t.Text[1:]
	}
	return nil, 0, t.fault("has more cells than a spreadsheet has columns")
}

func (t *Table) fault(message string) error {
	return Errors{{File: t.File, Line: t.Line, Message: message}}
}

// cell reads up to the next separator or line break outside quotes. It fails if a quote is not closed.
func (t *Table) cell() (cell string, ok bool) {
	start := t.Text
	// People type a space after a comma. After a tab, dsub takes it to mean that the quote is plain text.
	if t.Separator != '\t' {
		start = strings.TrimLeftFunc(start, func(r rune) bool { return unicode.Is(unicode.Zs, r) })
	}
	if !strings.HasPrefix(start, `"`) {
		cell, t.Text = t.cutPlain(t.Text)
		return cell, true
	}
	quoted, rest, ok := cutQuoted(start[1:])
	plain, rest := t.cutPlain(rest)
	breaks := strings.Count(quoted, "\n")
	// Text after a quote on a later line shows that the quote opens another cell, and this one was never closed.
	if !ok || breaks > 0 && strings.TrimSpace(plain) != "" {
		return "", false
	}
	t.Text = rest
	t.Line += breaks
	return quoted + plain, true
}

func (t *Table) cutPlain(text string) (plain, rest string) {
	for i := range len(text) {
		if text[i] == t.Separator || text[i] == '\n' {
			return text[:i], text[i:]
		}
	}
	return text, ""
}

// cutQuoted cuts text at the first quote that is not doubled.
func cutQuoted(text string) (quoted, rest string, found bool) {
	for rest = text; ; rest = rest[1:] {
		_, rest, found = strings.Cut(rest, `"`)
		if !found {
			return "", "", false
		}
		if !strings.HasPrefix(rest, `"`) {
			return strings.ReplaceAll(text[:len(text)-len(rest)-1], `""`, `"`), rest, true
		}
	}
}
