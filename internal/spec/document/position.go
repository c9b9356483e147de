package document

import (
	"strconv"
	"strings"
	"unicode"
)

// Position is where a value is in a document. The zero Position, of a value
// that was built in code, gives errors that name only the field.
type Position struct {
	file  string
	path  string
	lines map[string]int // by path; shared by the whole document
	outer int            // the line of the nearest enclosing value that was written
}

// isPlainKey is no regular expression, since it is asked several times for each task of an array.
func isPlainKey(name string) bool {
	return name != "" && !strings.ContainsFunc(name, func(r rune) bool {
		return r > unicode.MaxASCII || !unicode.IsLetter(r) && !unicode.IsDigit(r) && r != '_' && r != '-'
	})
}

// Field returns the position of a struct's field or a map's entry.
func (p Position) Field(name string) Position {
	name = clip(name, maxEcho)
	switch {
	case !isPlainKey(name):
		return p.step("[" + strconv.Quote(name) + "]")
	case p.path == "":
		return p.step(name)
	default:
		return p.step("." + name)
	}
}

// Index returns the position of a list's item.
func (p Position) Index(i int) Position {
	return p.step("[" + strconv.Itoa(i) + "]")
}

// Line returns the line of the value or, if it was left out, of what would hold it.
func (p Position) Line() int {
	if line, ok := p.lines[p.path]; ok {
		return line
	}
	return p.outer
}

func (p Position) step(suffix string) Position {
	p.outer = p.Line()
	p.path += suffix
	return p
}

// contains reports whether the path inner is outer or lies within it.
func contains(outer, inner string) bool {
	rest, ok := strings.CutPrefix(inner, outer)
	return ok && (outer == "" || rest == "" || rest[0] == '.' || rest[0] == '[')
}

// AtLine returns a position in a file that is not YAML, such as a table.
func AtLine(file string, line int) Position { return Position{file: file, outer: line} }
