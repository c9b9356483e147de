// Package pattern has the two small languages of a rule: globs with named
// captures, which read an object's name, and templates, which use it.
package pattern

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/chutejobs/chute/internal/spec/document"
)

const maxGlobSize = 1024

// Glob matches whole object names. Its zero value matches none.
type Glob struct {
	text  string
	parts []globPart
	whole *regexp.Regexp
}

// globPart is a literal character, a wildcard, a group of alternatives or a capture.
type globPart struct {
	expression       string
	literal, capture string
}

var globToken = regexp.MustCompile(`(?s)^(?:\\.|\*\*/|\*\*|\[[!^]?(?:\\.|[^\]\\])+\]|\{[A-Za-z]\w*:|.)`)

// UnmarshalText reads a glob such as runs/{run:*}/**/*.{fq,fastq}.
func (g *Glob) UnmarshalText(text []byte) (err error) {
	if len(text) > maxGlobSize {
		return fmt.Errorf("has %d bytes; the limit for a glob is %d", len(text), maxGlobSize)
	}
	p := globParser{rest: string(text), atSegmentStart: true}
	parsed := Glob{text: string(text)}
	if parsed.parts, err = p.sequence(false); err == nil {
		parsed.whole, err = regexp.Compile(`^` + parsed.Expression() + `$`)
	}
	if err != nil {
		return fmt.Errorf("%s is not a glob: %w", document.Quote(parsed.text), err)
	}
	*g = parsed
	return nil
}

// MarshalText implements encoding.TextMarshaler.
func (g Glob) MarshalText() ([]byte, error) { return []byte(g.text), nil }

func (g Glob) String() string { return g.text }

// Equal reports whether two globs are written alike. It lets go-cmp compare configurations.
func (g Glob) Equal(other Glob) bool { return g.text == other.text }

type globParser struct {
	rest           string
	atSegmentStart bool
	captures       []string
}

// sequence reads up to the end or, in a group, up to the next comma or closing brace.
func (p *globParser) sequence(inGroup bool) (parts []globPart, err error) {
	for p.rest != "" && (!inGroup || p.rest[0] != ',' && p.rest[0] != '}') {
		token := globToken.FindString(p.rest)
		if token == "**/" && !p.atSegmentStart {
			token = "**"
		}
		p.rest = p.rest[len(token):]
		var part globPart
		if token[0] == '{' {
			part, err = p.group(strings.Trim(token, "{:"), inGroup)
		} else {
			part, err = simplePart(token)
			p.atSegmentStart = strings.HasSuffix(token, "/")
		}
		if err != nil {
			return nil, err
		}
		parts = append(parts, part)
	}
	return parts, nil
}

func (p *globParser) group(capture string, nested bool) (globPart, error) {
	switch {
	case capture == "":
	case nested:
		return globPart{}, fmt.Errorf("the capture %s is inside other braces", capture)
	case slices.Contains(p.captures, capture):
		return globPart{}, fmt.Errorf("it captures %s twice", capture)
	default:
		p.captures = append(p.captures, capture)
	}
	var alternatives []string
	for atStart, closed := p.atSegmentStart, false; !closed; {
		p.atSegmentStart = atStart
		parts, err := p.sequence(true)
		if err != nil {
			return globPart{}, err
		}
		if p.rest == "" {
			return globPart{}, errors.New("a brace is not closed")
		}
		alternatives = append(alternatives, join(parts))
		closed, p.rest = p.rest[0] == '}', p.rest[1:]
	}
	return globPart{expression: "(?:" + strings.Join(alternatives, "|") + ")", capture: capture}, nil
}

// The expressions for any text, and for any text within one folder.
const (
	AnyText    = `(?s:.*)`
	AnySegment = `[^/]*`
)

func simplePart(token string) (globPart, error) {
	switch {
	case token == "**/":
		return globPart{expression: `(?:` + AnyText + `/)?`}, nil
	case token == "**":
		return globPart{expression: AnyText}, nil
	case token == "*":
		return globPart{expression: AnySegment}, nil
	case token == "?":
		return globPart{expression: `[^/]`}, nil
	case token == "[" || token == "}" || token == `\`:
		return globPart{}, fmt.Errorf("a %s stands alone; put a backslash before it to match it", token)
	case token[0] == '[':
		return globPart{expression: class(token[1 : len(token)-1])}, nil
	}
	literal := strings.TrimPrefix(token, `\`)
	return globPart{expression: regexp.QuoteMeta(literal), literal: literal}, nil
}

// classItem matches all but the dashes that make ranges.
var classItem = regexp.MustCompile(`(?s)^-|\\.|[^-]`)

func class(items string) string {
	opening := "["
	if items[0] == '!' || items[0] == '^' {
		opening, items = "[^/", items[1:]
	}
	return opening + classItem.ReplaceAllStringFunc(items, func(item string) string {
		return fmt.Sprintf(`\x{%x}`, []rune(strings.TrimPrefix(item, `\`))[0])
	}) + "]"
}

func join(parts []globPart) string {
	var expression strings.Builder
	for _, part := range parts {
		if part.capture != "" {
			part.expression = "(" + part.expression + ")"
		}
		expression.WriteString(part.expression)
	}
	return expression.String()
}

// Expression returns the glob as a regular expression without anchors.
func (g Glob) Expression() string { return join(g.parts) }

// Captures returns the regular expression of each capture, by name.
func (g Glob) Captures() map[string]string {
	all := map[string]string{}
	for _, part := range g.parts {
		if part.capture != "" {
			all[part.capture] = part.expression
		}
	}
	return all
}

// Match returns what each capture takes from a name, and reports whether the glob matches it.
func (g Glob) Match(name string) (map[string]string, bool) {
	if g.whole == nil {
		return nil, false
	}
	groups := g.whole.FindStringSubmatch(name)
	if groups == nil {
		return nil, false
	}
	captured := map[string]string{}
	for _, part := range g.parts {
		if part.capture != "" {
			captured[part.capture] = groups[1+len(captured)]
		}
	}
	return captured, true
}

// IsFixed reports whether the captures decide the whole name: it has no wildcard outside them.
func (g Glob) IsFixed() bool {
	return !slices.ContainsFunc(g.parts, func(part globPart) bool { return part.literal == "" && part.capture == "" })
}

// Name is the reverse of Match, for a glob that is fixed.
func (g Glob) Name(captured map[string]string) string {
	var name strings.Builder
	for _, part := range g.parts {
		name.WriteString(part.literal + captured[part.capture])
	}
	return name.String()
}

// Prefix returns the start that all names with these captures have in common, for a glob that is fixed.
// It reports whether that is the whole name.
func (g Glob) Prefix(captured map[string]string) (prefix string, isWhole bool) {
	var start strings.Builder
	for _, part := range g.parts {
		value, isKnown := captured[part.capture]
		if part.capture != "" && !isKnown {
			return start.String(), false
		}
		start.WriteString(part.literal + value)
	}
	return start.String(), true
}

// NamesAFile reports whether all after the last slash is spelled out, as in runs/*/_SUCCESS.
func (g Glob) NamesAFile() bool {
	for _, part := range slices.Backward(g.parts) {
		if part.literal == "" || part.literal == "/" {
			return part.literal == "/" || strings.HasSuffix(part.expression, "/)?")
		}
	}
	return true
}

// Start returns the text that every name which the glob matches starts with.
func (g Glob) Start() string {
	var start strings.Builder
	for _, part := range g.parts {
		if part.literal == "" {
			break
		}
		start.WriteString(part.literal)
	}
	return start.String()
}

var special = regexp.MustCompile(`[\\*?\[\]{},]`)

// Escape returns the glob that matches only this text.
func Escape(text string) string { return special.ReplaceAllString(text, `\$0`) }
