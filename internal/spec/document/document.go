// Package document decodes what users write, in YAML or JSON, into Go structs.
//
// It is strict, and it reports every fault at once, each with its file, line
// and field. Fields are named by their json tags. Strings, numbers, booleans,
// lists, maps with string keys, structs (embedded ones too), pointers and
// [encoding.TextUnmarshaler] types need no further code. A struct field of type
// [Position] receives the struct's position, so that later checks name lines too.
//
// [Text] and [Table] read the files that spreadsheets save.
package document

import (
	"bytes"
	"reflect"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Limits on every document.
const (
	// MaxSize is the most bytes that a document may have.
	MaxSize = 256 << 10
	// MaxDepth is how deeply lists and mappings may nest.
	MaxDepth = 32
	// MaxExpandedSize bounds a document with every alias written out.
	MaxExpandedSize = 1 << 20
)

// Decode reads one document and returns its faults, to which the caller may add
// its own before calling [Errors.Err]. The result holds whatever could be read,
// even beside a syntax error. An empty document is a zero T.
func Decode[T any](filename string, data []byte) (T, Errors) {
	var value T
	d := decoder{structs: map[reflect.Type]*structFields{}}
	top := Position{file: filename, lines: map[string]int{}}
	oversize := len(data) > MaxSize
	if oversize {
		d.errs.Add(top, "is larger than the limit of %d KiB", MaxSize>>10)
		data = data[:MaxSize]
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil {
		d.errs.Add(top, "cannot be read as text: %v", err)
	}

	root, problem := parse(text)
	if problem != nil {
		d.errs.add(Error{File: filename, Line: problem.line, Message: problem.message})
	}
	if problem != nil || oversize {
		root = salvage(text, oversize)
	}
	top.lines[""] = root.Line
	d.decode(root, reflect.ValueOf(&value).Elem(), top)
	return value, d.errs
}

// Text returns a file that is not YAML as UTF-8, with line feeds between its lines. Its limit is a number of bytes.
// A file that is not Unicode is read as Windows-1252, in which Excel saves CSV.
func Text(filename string, data []byte, limit int) (_ string, errs Errors) {
	if len(data) > limit {
		errs.Add(AtLine(filename, 0), "is larger than the limit of %d MiB", limit>>20)
		return "", errs
	}
	unmarked := encoding.Nop
	if !utf8.Valid(data) {
		unmarked = charmap.Windows1252
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(unmarked.NewDecoder()), data)
	errs.Check(AtLine(filename, 0), err)
	if bytes.IndexByte(text, 0) >= 0 {
		errs.Add(AtLine(filename, 0), "is not text, but an Excel workbook or another binary file; save it as CSV in UTF-8")
	}
	if problem := checkText(text); problem != nil {
		errs.Add(AtLine(filename, problem.line), "%s", problem.message)
	}
	// Some spreadsheets end a line with a carriage return alone.
	return strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(text)), errs
}

// checkText finds the first line that is not text.
func checkText(text []byte) *syntaxError {
	number := 0
	for line := range bytes.Lines(text) {
		number++
		if !utf8.Valid(line) || bytes.IndexByte(line, 0) >= 0 {
			return &syntaxError{number, "is not UTF-8 text; save the file as UTF-8"}
		}
	}
	return nil
}
