package document

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"
)

// slips are the usual causes of a syntax error that the parser's own words do
// not name. They are consulted only for a document that failed to parse.
var slips = []struct {
	line    *regexp.Regexp
	message string
}{
	{regexp.MustCompile(`^ *\t`), "is indented with a tab; use spaces"},
	{
		regexp.MustCompile(`(^ *|[:-])\x{a0}`),
		"has a no-break space, as text copied from a web page can; type a plain space there",
	},
	{regexp.MustCompile("^(```|~~~)"), "has a Markdown code fence; remove it"},
	{regexp.MustCompile(`^\s*/[/*]`), "has a comment that is neither YAML nor JSON; start it with # or remove it"},
	{regexp.MustCompile(`^[\s-]*\w+: +[^\s"'\[{#&][^#]*: `), "has a colon and a space inside a value; put the value in quotes"},
	{
		regexp.MustCompile(`^[\s-]*(\w+: +)?(\*\W|[@%\x60])`),
		"has a value that starts with a character that YAML reserves; put the value in quotes",
	},
}

// describeYAML never repeats the line, which may hold a private value.
func describeYAML(err error, text []byte) *syntaxError {
	const prefix = "is not valid YAML or JSON: "
	load, ok := errors.AsType[*yaml.LoadError](err)
	if !ok {
		return &syntaxError{0, prefix + err.Error()}
	}
	if strings.Contains(load.Message, "exceeded max depth") {
		return tooDeep(load.Mark.Line)
	}
	if load.Mark.Line == 0 && strings.Contains(load.Message, "control characters") {
		// The parser gives only an offset for these.
		line := 1 + bytes.Count(text[:min(load.Mark.Index, len(text))], []byte("\n"))
		return &syntaxError{line, prefix + load.Message}
	}
	message := load.Message
	if from := load.ContextMark.Line; load.ContextMsg != "" && from > 0 && from != load.Mark.Line {
		message += fmt.Sprintf(" (%s from line %d)", load.ContextMsg, from)
	}
	// The parser often stumbles only on the line after the slip.
	if slip := findSlip(text, load.Mark.Line, load.Mark.Line-1); slip != nil {
		slip.message += " (the parser says: " + message + ")"
		return slip
	}
	return &syntaxError{load.Mark.Line, prefix + message}
}

func findSlip(text []byte, suspects ...int) *syntaxError {
	number := 0
	for line := range strings.Lines(string(text)) {
		if number++; !slices.Contains(suspects, number) {
			continue
		}
		for _, slip := range slips {
			if slip.line.MatchString(line) {
				return &syntaxError{number, slip.message}
			}
		}
	}
	return nil
}
