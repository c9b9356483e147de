package snapshot_test

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/chutejobs/chute/internal/ui/snapshot"
	"github.com/chutejobs/chute/test/expect"
)

func folderWith(t *testing.T, files map[string]string) string {
	folder := t.TempDir()
	for name, content := range files {
		path := filepath.Join(folder, name)
		expect.NoError(t, os.MkdirAll(filepath.Dir(path), 0o755))
		expect.NoError(t, os.WriteFile(path, []byte(content), 0o644))
	}
	return folder
}

// take returns a snapshot, and the names of its files and links.
func take(t *testing.T, folder string) (taken snapshot.Snapshot, names []string) {
	t.Helper()
	taken, err := snapshot.Take(folder)
	expect.NoError(t, err)
	plain, err := gzip.NewReader(bytes.NewReader(taken.Archive))
	expect.NoError(t, err)
	for entries := tar.NewReader(plain); ; {
		header, err := entries.Next()
		if errors.Is(err, io.EOF) {
			return taken, names
		}
		expect.NoError(t, err)
		if header.Typeflag != tar.TypeDir {
			names = append(names, header.Name)
		}
	}
}

func TestWhatIsIgnored(t *testing.T) {
	outer := folderWith(t, map[string]string{
		".gitignore":            "*.py\n", // Outside the repository.
		"repo/.git/HEAD":        "",
		"repo/.gitignore":       "\ufeff*.log\r\n/app/top\r\nbuild/\r\n*.pt\r\n",
		"repo/build/a.log":      "",
		"repo/app/.chuteignore": "!w.pt\n!.git\n.*ignore\ndata/**\n!data/keep\n",
		"repo/app/a.py":         "", "repo/app/a.log": "", "repo/app/top": "", "repo/app/w.pt": "", "repo/app/x.pt": "",
		"repo/app/.chute/env": "", "repo/app/data/big": "", "repo/app/data/keep": "", "repo/app/é \n": "",
		"repo/app/sub/.gitignore": "!b.log\n/own\n",
		"repo/app/sub/.git":       "", "repo/app/sub/b.log": "", "repo/app/sub/own": "", "repo/app/sub/top": "",
		"repo/app/z/own": "",
	})
	want := []string{"a.py", "data/keep", "sub/b.log", "sub/top", "w.pt", "z/own", "é \n"}
	taken, names := take(t, outer+"/repo/app")
	expect.Equal(t, "files", names, want)
	expect.Equal(t, "ignored", strings.Join(taken.Ignored, " "),
		".chute/ .chuteignore a.log data/big sub/.git sub/.gitignore sub/own top x.pt")

	t.Chdir(outer + "/repo/app/sub")
	_, names = take(t, "..")
	expect.Equal(t, "files from a subfolder", names, want)
	_, names = take(t, outer+"/repo/build")
	expect.Equal(t, "files of an ignored folder that is named", names, []string{"a.log"})
}

func TestAnArchiveDependsOnContentAndModesAlone(t *testing.T) {
	files := map[string]string{"a": "1", "b/c": "2"}
	first, _ := take(t, folderWith(t, files))
	folder := folderWith(t, files)
	isSame := func() bool {
		taken, _ := take(t, folder)
		return bytes.Equal(taken.Archive, first.Archive)
	}
	expect.NoError(t, os.Chtimes(folder+"/a", time.Time{}, time.Unix(1e9, 0)))
	expect.Equal(t, "the same in another place and time", isSame(), true)
	expect.NoError(t, os.WriteFile(folder+"/a", []byte("3"), 0o644))
	expect.Equal(t, "the same with other content", isSame(), false)
	expect.NoError(t, os.WriteFile(folder+"/a", []byte("1"), 0o644))
	expect.NoError(t, os.Chmod(folder+"/a", 0o755))
	expect.Equal(t, "the same with another mode", isSame(), false)
}

func TestWarnings(t *testing.T) {
	folder := folderWith(t, map[string]string{".env": "", ".env.example": "", "v/pyvenv.cfg": ""})
	for name, target := range map[string]string{"here": ".", "later": "v/new", "absolute": folder, "up": "..", "around": "here/.."} {
		expect.NoError(t, os.Symlink(target, filepath.Join(folder, name)))
	}
	expect.NoError(t, syscall.Mkfifo(folder+"/pipe", 0o644))
	taken, names := take(t, folder)
	expect.Equal(t, "files", names, []string{".env", ".env.example", "here", "later", "v/pyvenv.cfg"})
	var subjects []string
	for _, warning := range taken.Warnings {
		subjects = append(subjects, strings.Join(strings.Fields(warning)[:3], " "))
	}
	expect.Equal(t, "warnings", subjects,
		[]string{".env, which may", "absolute is left", "around is left", "pipe is left", "up is left", "the virtualenv v/"})
}

func TestALargeFolderIsRefusedWithItsLargestFiles(t *testing.T) {
	folder := folderWith(t, map[string]string{"a.py": "1", "data/big": "", "data/huge": ""})
	expect.NoError(t, os.Truncate(folder+"/data/big", snapshot.MaxSize/2))
	expect.NoError(t, os.Truncate(folder+"/data/huge", snapshot.MaxSize/2+1))
	_, err := snapshot.Take(folder)
	message := fmt.Sprint(err)
	huge, big := strings.Index(message, "data/huge"), strings.Index(message, "data/big")
	if !strings.Contains(message, "the limit is 256 MiB") || huge < 0 || big < huge {
		t.Errorf("Take: %v", err)
	}
}
