package localstorage

import (
	"io"
	"os"
	"path/filepath"
	"regexp"
	"time"
)

// temporaryName matches the files that sidecars are renamed from.
var temporaryName = regexp.MustCompile(`^\..+` + regexp.QuoteMeta(sidecarSuffix) + `[0-9]{9,}$`)

// repair gives attributes to the files that lack them: those that were copied
// in by hand or without their extended attributes, or whose write a kill interrupted.
func (d disk) repair() error {
	buckets, err := d.bucketNames()
	if err != nil {
		return err
	}
	for _, bucket := range buckets {
		for name, err := range d.names(bucket, "", func(string) bool { return true }) {
			if err == nil && d.checkName(name) == nil {
				err = d.repairFile(object{bucket, name})
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}

func (d disk) repairFile(o object) error {
	path := d.path(o)
	if attrs, err := d.stat(o); err == nil && attrs.exists() && !d.outdatedSidecar(path) {
		return nil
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
	sums := newChecksums()
	if _, err := io.Copy(sums, content); err != nil {
		return err
	}
	return d.writeAttributes(path, sums.attributes(editable{}).asNewGeneration(time.Now(), 0))
}

// outdatedSidecar reports whether the attributes belong to content since replaced.
func (d disk) outdatedSidecar(path string) bool {
	if !d.sidecars {
		return false
	}
	content, contentErr := os.Stat(path)
	sidecar, sidecarErr := os.Stat(path + sidecarSuffix)
	return contentErr == nil && sidecarErr == nil && content.ModTime().After(sidecar.ModTime())
}
