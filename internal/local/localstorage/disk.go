package localstorage

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"unicode/utf8"

	"github.com/google/renameio/v2"
	"github.com/pkg/xattr"
)

const (
	maxNameBytes = 1024
	// maxSegmentBytes leaves room in a file name for a temporary file's additions.
	maxSegmentBytes = 220
	attributesKey   = "user.metadata"
	sidecarSuffix   = ".metadata"
	// markerFile, in the folder p, holds the object "p/".
	markerFile = ".chute-folder"
	// stagingFolder holds content that is still arriving. No bucket can have its name.
	stagingFolder = ".staging"
)

// disk keeps a folder for each bucket and a file for each object, with the
// object's attributes in an extended attribute. Its callers do the locking.
type disk struct {
	root string
	// sidecars is set where files have no extended attributes, so that
	// attributes are kept in a second file.
	sidecars bool
}

func openDisk(root string) (disk, error) {
	staging := filepath.Join(root, stagingFolder)
	if err := os.RemoveAll(staging); err != nil {
		return disk{}, err
	}
	if err := os.MkdirAll(staging, 0o700); err != nil {
		return disk{}, err
	}
	_, err := xattr.Get(root, attributesKey)
	return disk{root: root, sidecars: err != nil && !errors.Is(err, xattr.ENOATTR)}, nil
}

func (d disk) path(o object) string {
	if strings.HasSuffix(o.name, "/") {
		return filepath.Join(d.root, o.bucket, o.name, markerFile)
	}
	return filepath.Join(d.root, o.bucket, o.name)
}

// checkName accepts the object names that stand for one file inside a bucket's folder.
func (d disk) checkName(name string) error {
	if name == "" || len(name) > maxNameBytes || !utf8.ValidString(name) || strings.ContainsAny(name, "\r\n\x00") {
		return badRequest("object name %q: must be 1 to %d bytes of UTF-8 on one line", name, maxNameBytes)
	}
	for segment := range strings.SplitSeq(strings.TrimSuffix(name, "/"), "/") {
		switch {
		case segment == "" || segment == "." || segment == ".." || segment == markerFile:
			return errNotAFile(name, fmt.Sprintf("cannot hold the segment %q", segment))
		case len(segment) > maxSegmentBytes:
			return errNotAFile(name, fmt.Sprintf("cannot hold a segment of over %d bytes", maxSegmentBytes))
		case d.sidecars && strings.HasSuffix(segment, sidecarSuffix):
			return errNotAFile(name, fmt.Sprintf("reserves the ending %q on this file system", sidecarSuffix))
		}
	}
	return nil
}

func errNotAFile(name, why string) error {
	return badRequest("object name %q: local storage keeps objects as files, and %s", name, why)
}

// stat returns zero attributes for an absent object. A file that was put there by hand is absent until it is repaired.
func (d disk) stat(o object) (attributes, error) {
	if d.checkName(o.name) != nil {
		return attributes{}, nil //nolint:nilerr // No object has such a name.
	}
	info, err := os.Lstat(d.path(o))
	if isAbsent(err) || err == nil && !info.Mode().IsRegular() {
		return attributes{}, nil
	} else if err != nil {
		return attributes{}, err
	}
	encoded, err := d.readAttributes(d.path(o))
	if isAbsent(err) {
		return attributes{}, nil
	} else if err != nil {
		return attributes{}, err
	}
	attrs, err := decodeAttributes(encoded)
	if err != nil {
		return attributes{}, fmt.Errorf("read the attributes of %s: %w", d.path(o), err)
	}
	attrs.Size = info.Size()
	return attrs, nil
}

func isAbsent(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) || errors.Is(err, xattr.ENOATTR)
}

func (d disk) readAttributes(path string) ([]byte, error) {
	if d.sidecars {
		return os.ReadFile(path + sidecarSuffix)
	}
	return xattr.Get(path, attributesKey)
}

func (d disk) writeAttributes(path string, attrs attributes) error {
	encoded, err := json.Marshal(attrs)
	if err != nil {
		return err
	}
	if d.sidecars {
		return renameio.WriteFile(path+sidecarSuffix, encoded, 0o600)
	}
	return xattr.Set(path, attributesKey, encoded)
}

// install makes the file at from the object o. What needs room on the disk comes
// first, so a failure leaves the object that was there.
func (d disk) install(from string, o object, attrs attributes) error {
	if err := d.makeRoom(o); err != nil {
		return err
	}
	if err := d.writeAttributes(from, attrs); err != nil {
		return err
	}
	if err := os.Rename(from, d.path(o)); err != nil || !d.sidecars {
		return err
	}
	return os.Rename(from+sidecarSuffix, d.path(o)+sidecarSuffix)
}

// makeRoom makes the folders that o lies in, and removes empty folders in its way.
func (d disk) makeRoom(o object) error {
	if err := d.checkName(o.name); err != nil {
		return err
	}
	path := d.path(o)
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return os.MkdirAll(filepath.Dir(path), 0o700)
	case errors.Is(err, syscall.ENOTDIR):
		return errNotAFile(o.name, "one of this name's folders is an object")
	case err == nil && info.IsDir() && !removeEmptyFolders(path):
		return errNotAFile(o.name, "this name is a folder of other objects")
	}
	return err
}

func (d disk) remove(o object) error {
	if err := os.Remove(d.path(o)); err != nil {
		return err
	}
	if d.sidecars {
		if err := os.Remove(d.path(o) + sidecarSuffix); err != nil {
			return err
		}
	}
	d.pruneFolders(o)
	return nil
}

// pruneFolders removes the folders that held nothing but o.
func (d disk) pruneFolders(o object) {
	dir, bucket := filepath.Dir(d.path(o)), filepath.Join(d.root, o.bucket)
	for dir != bucket && syscall.Rmdir(dir) == nil {
		dir = filepath.Dir(dir)
	}
}

// removeEmptyFolders reports whether it could remove dir without removing a file.
func removeEmptyFolders(dir string) bool {
	entries, _ := os.ReadDir(dir) // If this fails, so does the removal.
	for _, entry := range entries {
		if !entry.IsDir() || !removeEmptyFolders(filepath.Join(dir, entry.Name())) {
			return false
		}
	}
	return syscall.Rmdir(dir) == nil
}
