package localstorage

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"unicode/utf8"

	"github.com/fsouza/fake-gcs-server/fakestorage"
	"github.com/pkg/xattr"
)

const (
	maxNameBytes = 1024
	// maxSegmentBytes leaves room in a file name for a temporary file's additions.
	maxSegmentBytes = 220
	sidecarSuffix   = ".metadata"
)

var (
	bucketName = regexp.MustCompile(`^[a-z0-9][a-z0-9._-]{1,220}[a-z0-9]$`)
	// temporaryName matches the files that fake-gcs-server renames into place.
	temporaryName = regexp.MustCompile(`^\..+[0-9]{9}$`)
)

// disk knows how fake-gcs-server lays out its directory: a folder for each
// bucket and a file for each object, whose metadata is written afterwards.
type disk struct {
	root string
	// sidecars is set where files have no extended attributes, so that
	// metadata is kept in a second file.
	sidecars bool
}

func newDisk(root string) disk {
	_, err := xattr.Get(root, "user.metadata")
	return disk{root: root, sidecars: err != nil && !errors.Is(err, xattr.ENOATTR)}
}

func (d disk) createBucket(name string) error {
	if !bucketName.MatchString(name) {
		return fmt.Errorf("bucket name %q: use 3 or more lower-case letters, digits, dots, dashes and underscores", name)
	}
	return os.MkdirAll(filepath.Join(d.root, name), 0o700)
}

func (d disk) hasBucket(name string) bool {
	if !bucketName.MatchString(name) {
		return false
	}
	info, err := os.Stat(filepath.Join(d.root, name))
	return err == nil && info.IsDir()
}

// lacksFolder reports whether the prefix lies in a folder that the bucket does not have.
func (d disk) lacksFolder(bucket, prefix string) bool {
	folder := prefix[:strings.LastIndex(prefix, "/")+1]
	if d.checkName(folder) != nil {
		return false
	}
	info, err := os.Stat(filepath.Join(d.root, bucket, folder))
	return errors.Is(err, fs.ErrNotExist) || err == nil && !info.IsDir()
}

// checkName accepts the object names that stand for one file inside a bucket's folder.
func (d disk) checkName(name string) error {
	if name == "" || len(name) > maxNameBytes || !utf8.ValidString(name) || strings.ContainsAny(name, "\r\n\x00") {
		return fmt.Errorf("must be 1 to %d bytes of UTF-8 on one line", maxNameBytes)
	}
	for segment := range strings.SplitSeq(strings.TrimSuffix(name, "/"), "/") {
		switch {
		case segment == "" || segment == "." || segment == "..":
			return fmt.Errorf("local storage keeps objects as files and cannot hold the segment %q", segment)
		case len(segment) > maxSegmentBytes:
			return fmt.Errorf("local storage keeps objects as files and cannot hold a segment of over %d bytes", maxSegmentBytes)
		case d.sidecars && strings.HasSuffix(segment, sidecarSuffix):
			return fmt.Errorf("local storage reserves the ending %q on this file system", sidecarSuffix)
		}
	}
	return nil
}

// makeRoom checks that o can be written, and removes empty folders in its way.
func (d disk) makeRoom(o object) error {
	if err := d.checkName(o.name); err != nil {
		return err
	}
	path := filepath.Join(d.root, o.bucket, o.name)
	marker := strings.HasSuffix(o.name, "/")
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case errors.Is(err, syscall.ENOTDIR), err == nil && marker && !info.IsDir():
		return errors.New("local storage keeps objects as files, and one of this name's folders is an object")
	case err == nil && !marker && info.IsDir() && !removeEmptyFolders(path):
		return errors.New("local storage keeps objects as files, and this name is a folder of other objects")
	}
	return err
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

// repair undoes or completes the writes that a kill interrupted. A single file
// without metadata would make its whole bucket impossible to list.
func (d disk) repair(fake *fakestorage.Server) error {
	return fs.WalkDir(os.DirFS(d.root), ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		bucket, name, inBucket := strings.Cut(path, "/")
		if !inBucket || !entry.Type().IsRegular() || d.sidecars && strings.HasSuffix(name, sidecarSuffix) {
			return nil
		}
		return d.repairFile(fake, object{bucket, name})
	})
}

func (d disk) repairFile(fake *fakestorage.Server, o object) error {
	path := filepath.Join(d.root, o.bucket, o.name)
	stored, err := fake.GetObjectStreaming(o.bucket, o.name)
	if err == nil && !d.outdatedSidecar(path) {
		return stored.Close()
	}
	if temporaryName.MatchString(filepath.Base(path)) {
		return os.Remove(path)
	}
	// Content is renamed into place, so it is whole, and what it replaced is
	// gone. Keeping it makes this a write whose reply was lost.
	content, err := os.Open(path)
	if err != nil {
		return err
	}
	defer content.Close()
	return fake.CreateObjectStreaming(fakestorage.StreamingObject{
		ObjectAttrs: fakestorage.ObjectAttrs{BucketName: o.bucket, Name: o.name, ContentType: "application/octet-stream"},
		Content:     content,
	})
}

// outdatedSidecar reports whether the metadata belongs to content since replaced.
func (d disk) outdatedSidecar(path string) bool {
	if !d.sidecars {
		return false
	}
	content, contentErr := os.Stat(path)
	sidecar, sidecarErr := os.Stat(path + sidecarSuffix)
	return contentErr == nil && sidecarErr == nil && content.ModTime().After(sidecar.ModTime())
}
