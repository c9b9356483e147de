package localstorage

import (
	"os"
	"path/filepath"

	"github.com/fsouza/fake-gcs-server/fakestorage"
)

// previousName is a second name for the object that is being replaced. No bucket can have it.
const previousName = ".previous"

// guard runs a write, and puts back what was there if it fails. fake-gcs-server replaces the content
// before it writes the metadata. A disk that fills up in between would lose the old object, and leave
// a file that makes the whole bucket impossible to list. Writes must not be concurrent.
func (d disk) guard(fake *fakestorage.Server, o object, write func() (ok bool)) {
	path, previous := filepath.Join(d.root, o.bucket, o.name), filepath.Join(d.root, previousName)
	_ = os.Remove(previous) // A kill can leave one.
	defer os.Remove(previous)
	// This fails for a new object, and on a file system without hard links.
	kept := os.Link(path, previous) == nil
	if write() || kept && os.Rename(previous, path) == nil {
		return
	}
	if stored, err := fake.GetObjectStreaming(o.bucket, o.name); err == nil {
		_ = stored.Close()
	} else if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
		_ = os.Remove(path) // If this fails, the next start repairs it.
	}
}
