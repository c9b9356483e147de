package staging

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chutejobs/chute/test/expect"
)

// archiveOf makes an entry of each line that has a tar type, a name, and a link's target or a file's content.
// An absolute path starts at top.
func archiveOf(t *testing.T, top, listing string) []byte {
	var archive bytes.Buffer
	compressed, err := gzip.NewWriterLevel(&archive, gzip.NoCompression)
	expect.NoError(t, err)
	entries := tar.NewWriter(compressed)
	for line := range strings.Lines(listing) {
		words := strings.Fields(line)
		if len(words) != 3 {
			continue
		}
		for i, word := range words {
			if filepath.IsAbs(word) {
				words[i] = top + word
			}
		}
		header, content := tar.Header{Typeflag: words[0][0], Name: words[1], Linkname: words[2], Mode: 0o644}, ""
		if header.Typeflag == tar.TypeReg {
			header.Linkname, header.Size, content = "", int64(len(words[2])), words[2]
		}
		if entries.WriteHeader(&header) == nil {
			_, err := entries.Write([]byte(content))
			expect.NoError(t, err)
		}
	}
	expect.NoError(t, entries.Close())
	expect.NoError(t, compressed.Close())
	return archive.Bytes()
}

// contentOf has the mode and content of all that is in a folder, but for what is at or below except.
func contentOf(t *testing.T, folder, except string) map[string]string {
	found := map[string]string{}
	expect.NoError(t, filepath.Walk(folder, func(path string, info fs.FileInfo, err error) error {
		if err != nil {
			return err
		}
		if path == except {
			return filepath.SkipDir
		}
		var content []byte
		if info.Mode().IsRegular() {
			content, err = os.ReadFile(path)
		}
		found[strings.TrimPrefix(path, folder)] = info.Mode().String() + " " + string(content)
		return err
	}))
	return found
}

func unpack(t *testing.T, archive []byte, folder string) error {
	file := filepath.Join(t.TempDir(), "workdir.tar.gz")
	expect.NoError(t, os.WriteFile(file, archive, 0o600))
	return Unpack(file, folder)
}

func FuzzUnpackingWritesNothingOutsideItsFolder(f *testing.F) {
	f.Add("5 d/ -\n0 d/a text\n2 l d\n0 l/b text\n1 h d/a")
	f.Add("0 ../kept text")
	f.Add("0 /a/b/kept text")
	f.Add("2 up ..\n0 up/new text")
	f.Add("2 l /a/b/kept\n0 l text")
	f.Add("1 h ../kept\n0 h text")
	f.Add("2 l ../kept\n1 h l\n0 h text")
	f.Add("2 here .\n2 up here/..\n5 up/new/ -")
	f.Fuzz(func(t *testing.T, listing string) {
		if strings.Count(listing, "..") > 3 {
			return // A failure should stay within the test's own folder.
		}
		top := t.TempDir()
		folder := top + "/a/b/work"
		expect.NoError(t, os.MkdirAll(folder, 0o700))
		expect.NoError(t, os.WriteFile(top+"/a/b/kept", []byte("kept"), 0o600))
		before := contentOf(t, top, folder)
		_ = unpack(t, archiveOf(t, top, listing), folder)
		expect.Equal(t, "what is outside", contentOf(t, top, folder), before)
	})
}

// A workdir that is named by its address need not have a digest.
func FuzzADamagedArchiveIsRefusedOrWhole(f *testing.F) {
	f.Add(uint16(0), uint8(0), uint16(0), uint8(0))
	f.Add(uint16(0), uint8(0), uint16(0), uint8(200))
	f.Add(uint16(0), uint8(0), uint16(0), uint8(3))
	f.Add(uint16(0), uint8(0), uint16(2000), uint8(0))
	f.Add(uint16(600), uint8(1), uint16(0), uint8(0)) // Only the checksum at the end shows this.
	f.Fuzz(func(t *testing.T, at uint16, flip uint8, cut uint16, padding uint8) {
		archive := archiveOf(t, "", "0 main.py "+strings.Repeat("x", 500)+"\n0 lib/util.py pass")
		whole, folder := t.TempDir(), t.TempDir()
		expect.NoError(t, unpack(t, archive, whole))

		archive[int(at)%len(archive)] ^= flip
		// Some tar programs fill their last block with zeros.
		archive = append(archive[:len(archive)-int(cut)%len(archive)], make([]byte, padding)...)
		switch err := unpack(t, archive, folder); {
		case err == nil:
			expect.Equal(t, "files", contentOf(t, folder, ""), contentOf(t, whole, ""))
		case flip == 0 && cut == 0:
			t.Errorf("a whole archive is refused: %v", err)
		}
	})
}
