package request

import (
	"errors"
	"regexp"
	"strings"

	"github.com/chutejobs/chute/internal/spec/document"
)

// A path may hold marks, which do not stand for themselves:
//
//	{{job.id}}           in an output, the job's id
//	*                    with copy, any text within the last part
//	{{"*"}} and {{"{"}}  in an output, and with copy in an input, that one character
//
// A rule quotes what it fills in. So its request means the same when a retry reads it again.

// JobIDVariable is the one variable that any request can have in its outputs.
const JobIDVariable = "job.id"

var (
	jobIDMark = regexp.MustCompile(`\{\{\s*job\.id\s*\}\}`)
	quoter    = strings.NewReplacer("*", `{{"*"}}`, "{", `{{"{"}}`)
	unquoter  = strings.NewReplacer(`{{"*"}}`, "*", `{{"{"}}`, "{")
)

// QuotePath makes all of a value stand for itself in a path. Pass the whole path through TidyPath afterwards.
func QuotePath(value string) string { return quoter.Replace(value) }

// TidyPath drops a path's quotes unless it would then mean something else.
func (r Request) TidyPath(kind Kind, quoted string) string {
	plain := unquoter.Replace(quoted)
	needsQuotes := jobIDMark.MatchString(plain) || unquoter.Replace(plain) != plain || r.Copies() && strings.Contains(plain, "*")
	if needsQuotes && r.hasMarks(kind) {
		return quoted
	}
	return plain
}

func (r Request) hasMarks(kind Kind) bool { return kind == Output || r.Copies() }

// ReadPath returns a path without its quotes, and reports whether each * in its last part is a wildcard.
func (r Request) ReadPath(kind Kind, text string) (path string, isWildcard bool, _ error) {
	if !r.hasMarks(kind) {
		return text, false, nil
	}
	path = unquoter.Replace(text)
	if !r.Copies() || !HasStar(text) {
		return path, false, nil
	}
	lastPart := strings.LastIndex(text, "/") + 1
	switch {
	case HasStar(text[:lastPart]):
		return "", false, errors.New("a wildcard can only be in the last part of a path; name the folder, ending in /")
	case strings.Contains(text[lastPart:], "**"):
		return "", false, errors.New("** is no wildcard; name the folder, ending in /")
	case strings.Contains(text[lastPart:], `{{"*"}}`):
		return "", false, errors.New("a name cannot have both a wildcard and a * that stands for itself")
	}
	return path, true, nil
}

// HasStar reports whether a path has a * that is not quoted.
func HasStar(text string) bool { return strings.Count(text, "*") > strings.Count(text, `{{"*"}}`) }

// checkPath is for an input or an output as it was written.
func (r Request) checkPath(kind Kind, text string) error {
	path, _, err := r.ReadPath(kind, text)
	if err == nil {
		_, err = ParsePath(path)
	}
	return err
}

// WithJobID returns a copy in whose outputs the job's id is filled in.
func (r Request) WithJobID(id string) Request {
	return r.Rewrite(func(kind Kind, _ document.Position, text string) string {
		if kind != Output {
			return text
		}
		return jobIDMark.ReplaceAllLiteralString(text, id)
	})
}
