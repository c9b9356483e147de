package bucketcopy_test

import (
	"fmt"
	"io/fs"
	"os"
	"strings"
	"testing"

	"github.com/chutejobs/chute/internal/local/bucketcopy"
	"github.com/chutejobs/chute/internal/local/runner"
	"github.com/chutejobs/chute/test/expect"
)

func TestAnInputBringsItsIndexesAndNotItsWholeFolder(t *testing.T) {
	t.Parallel()
	names := []string{"a.bam", "a.bai", "a.bam.bai", "ab.bam", "b.bam", "a.d/x", "part.39.idx"}
	for i := range 40 {
		names = append(names, fmt.Sprintf("part.%02d", i))
	}
	f := start(t, names...)
	for input, want := range map[string][]string{
		"a.bam": {"a.bai", "a.bam", "a.bam.bai"}, "part.39": {"part.39", "part.39.idx"},
	} {
		volume := bucketcopy.Volume{Mount: runner.Mount{Source: t.TempDir(), Target: "/in", ReadOnly: true}, Bucket: f.bucket}
		expect.NoError(t, volume.Fill(t.Context(), map[string]string{"IN": "/in/" + input}))
		got, err := fs.Glob(os.DirFS(volume.Source), "*")
		expect.NoError(t, err)
		expect.Equal(t, "the files with "+input, got, want)
	}
}

func TestAFolderPastTheMountsLimitCannotBeRenamed(t *testing.T) {
	t.Parallel()
	for script, refused := range map[string]bool{
		"mv big new":                              true,
		"mv small new":                            false,
		"mkdir new; mv big/* new; rmdir big":      false,
		"rm -r big; mkdir new; touch new/a new/b": false,
	} {
		f := start(t, "big/a", "big/b", "small/a")
		volume := bucketcopy.Volume{Mount: runner.Mount{Source: t.TempDir(), Target: "/out"}, Bucket: f.bucket}
		expect.NoError(t, volume.SetOption("rename-dir-limit", "1"))
		expect.NoError(t, volume.Fill(t.Context(), map[string]string{"OUT": "/out"}))
		before, err := bucketcopy.TakeSnapshot([]bucketcopy.Volume{volume})
		expect.NoError(t, err)
		f.run(volume.Source, script)
		err = before.Upload(t.Context())
		if !refused {
			expect.NoError(t, err)
		} else if err == nil || !strings.Contains(err.Error(), "/out/big: too many open files") {
			t.Errorf("%s gives %v", script, err)
		}
	}
}
