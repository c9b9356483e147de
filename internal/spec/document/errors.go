package document

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/agnivade/levenshtein"
)

// MaxErrors is how many faults of one document are reported.
const MaxErrors = 20

// These bound, in bytes, how much of a user's text an error repeats.
const (
	maxEcho     = 64
	maxMessage  = 320
	maxFilename = 200
)

// Error is one fault in a document.
type Error struct {
	File    string
	Line    int    // from 1; 0 if unknown
	Field   string // such as resources.memory or args[2]; empty for the whole document
	Message string
}

// Error returns one line, such as "a.yaml:3: timeout: must be at least 1s".
func (e Error) Error() string {
	where := clip(e.File, maxFilename)
	switch {
	case e.Line > 0 && where == "":
		where = fmt.Sprintf("line %d", e.Line)
	case e.Line > 0:
		where += fmt.Sprintf(":%d", e.Line)
	}
	parts := slices.DeleteFunc([]string{where, e.Field, e.Message}, func(s string) bool { return s == "" })
	return strings.Map(printable, strings.Join(parts, ": "))
}

// Errors collects the faults of a document.
type Errors []Error

// Add records a fault, unless that field or one around it already has one:
// a value that could not be read is not also reported as missing.
func (errs *Errors) Add(at Position, format string, args ...any) {
	if errs.full() {
		return
	}
	errs.add(Error{File: at.file, Line: at.Line(), Field: at.path, Message: fmt.Sprintf(format, args...)})
}

// Check records err, if there is one, as a fault at the given position.
func (errs *Errors) Check(at Position, err error) {
	if err != nil {
		errs.Add(at, "%v", err)
	}
}

// AddAnother records err even if its field already has a fault.
func (errs *Errors) AddAnother(at Position, err error) {
	*errs = append(*errs, Error{File: at.file, Line: at.Line(), Field: at.path, Message: clip(err.Error(), maxMessage)})
}

// full allows one more than is shown, as the sign that there are more.
func (errs *Errors) full() bool { return len(*errs) > MaxErrors }

func (errs *Errors) add(e Error) {
	covers := func(old Error) bool { return contains(old.Field, e.Field) }
	if errs.full() || slices.ContainsFunc(*errs, covers) {
		return
	}
	e.Message = clip(e.Message, maxMessage)
	*errs = append(*errs, e)
}

// Err returns the faults in the order of their lines, or nil if there are none.
func (errs Errors) Err() error {
	if len(errs) == 0 {
		return nil
	}
	return Errors(slices.SortedStableFunc(slices.Values(errs), func(a, b Error) int {
		return cmp.Compare(a.Line, b.Line)
	}))
}

// Error returns one line for each fault.
func (errs Errors) Error() string {
	var lines []string
	for _, e := range errs[:min(len(errs), MaxErrors)] {
		lines = append(lines, e.Error())
	}
	if len(errs) > MaxErrors {
		lines = append(lines, "and more errors")
	}
	return strings.Join(lines, "\n")
}

// Quote returns a user's text in a form that is short and safe to repeat.
func Quote(text string) string {
	return "`" + strings.Map(printable, clip(text, maxEcho)) + "`"
}

// Suggest says what would be right in place of a name that is not among the
// choices: the closest one, or else all of them.
func Suggest(name string, choices []string) string {
	if best, ok := Closest(name, choices); ok {
		return "did you mean " + Quote(best) + "?"
	}
	return "expected one of " + strings.Join(choices, ", ")
}

// suggestField knows the names that other tools have for an accelerator, to which `cpu` would be closest.
func suggestField(name string, fields []string) string {
	const example = "such as `l4` or `l4:2`"
	switch isAccelerator := slices.Contains([]string{"gpu", "gpus", "tpu", "tpus"}, strings.ToLower(name)); {
	case isAccelerator && slices.Contains(fields, "accelerator"):
		return "use `accelerator`, with a type " + example
	case isAccelerator && slices.Contains(fields, "resources"):
		return "use `resources.accelerator`, with a type " + example
	}
	return Suggest(name, fields)
}

// Closest returns the choice that name is most likely a misspelling of, if there is one.
func Closest(name string, choices []string) (best string, ok bool) {
	name = strings.ToLower(clip(name, maxEcho))
	limit := min(len(name)/2, 2) + 1
	for _, choice := range choices {
		if distance := levenshtein.ComputeDistance(name, strings.ToLower(choice)); distance < limit {
			best, limit = choice, distance
		}
	}
	return best, best != ""
}

func clip(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit], "") + "…"
}

func printable(r rune) rune {
	if strconv.IsPrint(r) {
		return r
	}
	return unicode.ReplacementChar
}
