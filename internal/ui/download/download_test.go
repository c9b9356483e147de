package download

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/chutejobs/chute/internal/gcp/gcs"
	"github.com/chutejobs/chute/test/expect"
)

const content = "0123456789"

// source serves one text, and breaks off after cutAt bytes unless that is 0.
type source struct {
	text    string
	cutAt   int
	offsets []int64
}

func (s *source) Open(_ context.Context, _ gcs.Version, offset int64) (io.ReadCloser, error) {
	s.offsets = append(s.offsets, offset)
	if s.cutAt > 0 {
		return io.NopCloser(io.MultiReader(strings.NewReader(s.text[offset:s.cutAt]), iotest.ErrReader(io.ErrUnexpectedEOF))), nil
	}
	return io.NopCloser(strings.NewReader(s.text[offset:])), nil
}

func fetch(t *testing.T, dir string, from *source) Outcome {
	t.Helper()
	root, err := os.OpenRoot(dir)
	expect.NoError(t, err)
	defer root.Close()
	sum := newChecksum()
	sum.Write([]byte(content))
	file := File{gcs.Version{Size: int64(len(content)), CRC32C: sum.Sum32()}, "OUT/a"}
	return Folder{root, from, func(int64) {}}.Fetch(t.Context(), []File{file})[0]
}

// read returns "" for a file that is not there.
func read(path ...string) string {
	text, _ := os.ReadFile(filepath.Join(path...))
	return string(text)
}

func TestAFetchGoesOnFromWhereItStopped(t *testing.T) {
	for start, offsets := range map[string][]int64{"0123": {4}, "xxxx": {4, 0}, content + "x": {0}} {
		dir, whole := t.TempDir(), &source{text: content}
		if fetch(t, dir, &source{text: start, cutAt: len(start)}).Err == nil || read(dir, "OUT/a") != "" {
			t.Fatal("a part passed for the file")
		}
		expect.NoError(t, fetch(t, dir, whole).Err)
		expect.Equal(t, "kept", fetch(t, dir, whole).Kept, true)
		expect.Equal(t, "the reads after "+start, whole.offsets, offsets)
		expect.Equal(t, "the file", read(dir, "OUT/a"), content)
		if _, err := os.Stat(filepath.Join(dir, partialFolder)); err == nil {
			t.Error("the folder of partial files is left")
		}
	}
}

func TestOnlyACopyWithTheChecksumReplacesAFile(t *testing.T) {
	dir := t.TempDir()
	expect.NoError(t, fetch(t, dir, &source{text: content}).Err)
	expect.NoError(t, os.WriteFile(filepath.Join(dir, "OUT/a"), []byte("ten others"), 0o600))
	expect.Equal(t, "refused", errors.Is(fetch(t, dir, &source{text: "012345678x"}).Err, errChecksum), true)
	expect.Equal(t, "the old file", read(dir, "OUT/a"), "ten others")
	expect.NoError(t, fetch(t, dir, &source{text: content}).Err)
	expect.Equal(t, "the new file", read(dir, "OUT/a"), content)
}

func TestLinksDoNotLeadOutOfTheFolder(t *testing.T) {
	for link, target := range map[string]string{"OUT": "", partialFolder: "", "OUT/a": "a"} {
		dir, outside := t.TempDir(), t.TempDir()
		expect.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, link)), 0o700))
		expect.NoError(t, os.Symlink(filepath.Join(outside, target), filepath.Join(dir, link)))
		expect.Equal(t, "refused for "+link, fetch(t, dir, &source{text: content}).Err != nil, target == "")
		written, err := os.ReadDir(outside)
		expect.NoError(t, err)
		expect.Equal(t, "files outside", len(written), 0)
	}
}

func TestOddNamesGetDistinctPathsInside(t *testing.T) {
	names := [][]string{{"O", "..", ".", "", "a"}, {"O", "a/b\x1b"}, {"O", "d"}, {"O", "d", "e"}, {"O", "D", "E"}, {"O", "é 1"}}
	want := []string{"O/%2E%2E/%2E/%/a", "O/a%2Fb%1B", "O/d~2", "O/d/e", "O/D/E", "O/é 1"}
	expect.Equal(t, "the paths", Paths(names, false), want)
	expect.Equal(t, "where case is ignored", Paths(names, true)[4], "O/D/E~2")
	long := strings.Repeat("é", 200)
	if a, b := fileName(long+"a"), fileName(long+"b"); a == b || len(a) > maxNameSize {
		t.Errorf("long names become %s and %s", a, b)
	}
}
