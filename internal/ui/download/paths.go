package download

import (
	"fmt"
	"net/url"
	"path/filepath"
	"strings"
	"unicode"

	"github.com/chutejobs/chute/internal/job"
)

// maxNameSize leaves room for a number within the 255 bytes that file systems allow.
const maxNameSize = 245

// Paths turns lists of names into distinct relative paths. A file whose path is taken, by
// a folder or by an earlier file, gets a number. With ignoreCase, a path also takes its other spellings.
func Paths(names [][]string, ignoreCase bool) []string {
	key := func(path string) string {
		if ignoreCase {
			return strings.ToLower(path)
		}
		return path
	}
	paths, taken := make([]string, len(names)), map[string]bool{}
	for i, parts := range names {
		for _, part := range parts {
			taken[key(paths[i])] = true
			paths[i] = filepath.Join(paths[i], fileName(part))
		}
	}
	for i, wanted := range paths {
		for n := 2; taken[key(paths[i])]; n++ {
			paths[i] = fmt.Sprintf("%s~%d", wanted, n)
		}
		taken[key(paths[i])] = true
	}
	return paths
}

// fileName percent-encodes what cannot be in a file's name, or could steer a terminal.
func fileName(text string) string {
	switch text {
	case "":
		return "%"
	case ".", "..":
		return strings.Repeat("%2E", len(text))
	}
	var name strings.Builder
	for _, r := range text {
		if r == '/' || unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r) {
			name.WriteString(url.PathEscape(string(r)))
		} else {
			name.WriteRune(r)
		}
	}
	if name.Len() <= maxNameSize {
		return name.String()
	}
	suffix := "~" + job.SHA256([]byte(text))[:8]
	return strings.ToValidUTF8(name.String()[:maxNameSize-len(suffix)], "") + suffix
}
