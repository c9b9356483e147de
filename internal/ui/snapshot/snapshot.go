// Package snapshot makes the archive of a local folder that becomes a job's workdir.
package snapshot

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"time"
)

// Snapshot is a folder as it was at one time.
type Snapshot struct {
	// Archive is a .tar.gz file. It depends on names, modes and content, and not on times or owners.
	Archive []byte
	// Files counts the files and links in it.
	Files int
	// Ignored are the names that were left out on purpose. That of a folder ends in a slash.
	Ignored []string
	// Warnings tell of what cannot go, and of what goes though it hardly should.
	Warnings []string
}

// Take makes the snapshot of a folder. It checks the limits before it reads any content.
func Take(folder string) (Snapshot, error) {
	info, err := os.Stat(folder)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return Snapshot{}, errors.New("there is no such folder")
	case err != nil:
		return Snapshot{}, err
	case !info.IsDir():
		return Snapshot{}, errors.New("it is a file; name a folder, or an archive by its gs:// address")
	}
	root, err := os.OpenRoot(folder)
	if err != nil {
		return Snapshot{}, err
	}
	defer root.Close()
	ignores, err := RepositoryIgnores(folder, GitIgnore, ChuteIgnore)
	if err != nil {
		return Snapshot{}, err
	}
	w := walk{root: root, ignores: ignores}
	if err := w.addContent("."); err != nil {
		return Snapshot{}, err
	}
	if err := checkSize(w.entries); err != nil {
		return Snapshot{}, err
	}
	if w.Files == 0 {
		w.warn("it has no files to send")
	}
	w.Archive, err = archive(root, w.entries)
	return w.Snapshot, err
}

// walk lists what goes into a snapshot, in the order of the names.
type walk struct {
	Snapshot
	root    *os.Root
	ignores *Ignores
	entries []tar.Header
}

func (w *walk) warn(format string, args ...any) {
	w.Warnings = append(w.Warnings, fmt.Sprintf(format, args...))
}

func (w *walk) addContent(folder string) error {
	if err := w.ignores.Enter(folder); err != nil {
		return err
	}
	children, err := os.ReadDir(w.root.Name() + "/" + folder)
	if err != nil {
		return err
	}
	for _, child := range children {
		if err := w.add(path.Join(folder, child.Name()), child); err != nil {
			return err
		}
		if err := checkCount(w.entries); err != nil {
			return err
		}
	}
	return nil
}

func (w *walk) add(name string, entry fs.DirEntry) error {
	if IsToolData(entry.Name()) || w.ignores.Match(name, entry.IsDir()) {
		if entry.IsDir() {
			name += "/"
		}
		w.Ignored = append(w.Ignored, name)
		return nil
	}
	switch {
	case entry.IsDir():
		w.entries = append(w.entries, tar.Header{Typeflag: tar.TypeDir, Name: name + "/", Mode: 0o755})
		return w.addContent(name)
	case entry.Type() == fs.ModeSymlink:
		return w.addLink(name)
	case !entry.Type().IsRegular():
		w.warn("%s is left out, since it is not a file, a folder or a link", name)
		return nil
	}
	info, err := entry.Info()
	if err != nil {
		return err
	}
	if what := Unwanted(name); what != "" {
		w.warn("%s goes too; to leave it out, list it in %s", what, ChuteIgnore)
	}
	w.Files++
	w.entries = append(
		w.entries,
		tar.Header{Typeflag: tar.TypeReg, Name: name, Mode: int64(info.Mode().Perm()), Size: info.Size()},
	)
	return nil
}

// addLink keeps a link that means the same wherever the folder is unpacked.
func (w *walk) addLink(name string) error {
	target, err := w.root.Readlink(name)
	if err != nil {
		return err
	}
	// The root refuses a way out that goes through other links.
	_, err = w.root.Stat(name)
	staysInside := (err == nil || errors.Is(err, fs.ErrNotExist)) && filepath.IsLocal(path.Join(path.Dir(name), target))
	if !staysInside || filepath.IsAbs(target) {
		w.warn("%s is left out, since its link to %s is not a relative one within the folder", name, target)
		return nil
	}
	w.Files++
	w.entries = append(w.entries, tar.Header{Typeflag: tar.TypeSymlink, Name: name, Mode: 0o777, Linkname: target})
	return nil
}

// Unwanted describes a file that people seldom mean to upload, or the folder that it marks as such. For others it returns "".
func Unwanted(name string) string {
	base := path.Base(name)
	switch kind := path.Ext(base); {
	case base == "pyvenv.cfg":
		return "the virtualenv " + path.Dir(name) + "/"
	case kind == ".example" || kind == ".sample" || kind == ".template":
	case base == ".env" || strings.HasPrefix(base, ".env."):
		return name + ", which may hold secrets,"
	}
	return ""
}

func archive(root *os.Root, entries []tar.Header) ([]byte, error) {
	var out bytes.Buffer
	compressed := gzip.NewWriter(&out)
	writer := tar.NewWriter(compressed)
	for _, header := range entries {
		header.ModTime = time.Unix(0, 0)
		if err := writer.WriteHeader(&header); err != nil {
			return nil, err
		}
		if header.Typeflag != tar.TypeReg {
			continue
		}
		if err := copyFile(writer, root, &header); err != nil {
			return nil, err
		}
	}
	if err := writer.Close(); err != nil {
		return nil, err
	}
	err := compressed.Close()
	return out.Bytes(), err
}

func copyFile(to io.Writer, root *os.Root, header *tar.Header) error {
	file, err := root.Open(header.Name)
	if err != nil {
		return err
	}
	defer file.Close()
	size, err := io.Copy(to, file)
	if errors.Is(err, tar.ErrWriteTooLong) || err == nil && size != header.Size {
		return fmt.Errorf("%s changed while it was read; try again, or list it in %s", header.Name, ChuteIgnore)
	}
	return err
}
