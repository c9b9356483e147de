package jsonl_test

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chutejobs/chute/internal/local/jsonl"
	"github.com/chutejobs/chute/test/expect"
)

func TestALineIsNeverJoinedToAnUnfinishedOne(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct{ before, kept string }{
		"empty":           {"", ""},
		"whole":           {"{}\n", "{}\n"},
		"no newline":      {"{}\n{\"a\":1}", "{}\n{\"a\":1}\n"},
		"torn":            {"{}\n{\"a\":", "{}\n"},
		"torn first line": {`{"a":`, ""},
		"torn long line":  {"{}\n{\"a\":\"" + strings.Repeat("x", 200_000), "{}\n"},
		"zeros":           {"{}\n\x00\x00\x00", "{}\n"},
	} {
		path := filepath.Join(t.TempDir(), "lines")
		expect.NoError(t, os.WriteFile(path, []byte(tc.before), 0o600))
		file, err := jsonl.Open(path)
		expect.NoError(t, err)
		_, err = io.WriteString(file, "[1]\n")
		expect.NoError(t, err)
		expect.NoError(t, file.Close())
		after, err := os.ReadFile(path)
		expect.NoError(t, err)
		expect.Equal(t, name, string(after), tc.kept+"[1]\n")
	}
}
