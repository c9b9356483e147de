package staging

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
)

// Unpack extracts a .tar.gz file into a folder that exists. It writes nothing outside that, even through a link.
func Unpack(archive, folder string) error {
	file, err := os.Open(archive)
	if err != nil {
		return err
	}
	defer file.Close()
	root, err := os.OpenRoot(folder)
	if err != nil {
		return err
	}
	defer root.Close()
	// Some tar programs pad their output with zeros. With more added, a few are not taken for a header that was cut short.
	plain, err := gzip.NewReader(io.MultiReader(file, bytes.NewReader(make([]byte, 16))))
	if err != nil {
		return fmt.Errorf("the workdir is not a .tar.gz file: %w", err)
	}
	for entries := tar.NewReader(plain); ; {
		header, err := entries.Next()
		if errors.Is(err, io.EOF) {
			return verifyChecksum(plain)
		}
		if err != nil {
			return fmt.Errorf("the workdir is not a .tar.gz file: %w", err)
		}
		if err := extract(root, header, entries); err != nil {
			return fmt.Errorf("unpack %q from the workdir: %w", header.Name, err)
		}
	}
}

// verifyChecksum reads on to the checksum, which follows the last entry. The padding after that is no gzip header.
func verifyChecksum(plain *gzip.Reader) error {
	if _, err := io.Copy(io.Discard, plain); err != nil && !errors.Is(err, gzip.ErrHeader) {
		return fmt.Errorf("the workdir is damaged: %w", err)
	}
	return nil
}

func extract(root *os.Root, header *tar.Header, content io.Reader) error {
	name := filepath.Clean(header.Name)
	if err := root.MkdirAll(filepath.Dir(name), 0o777); err != nil {
		return err
	}
	switch header.Typeflag {
	case tar.TypeXGlobalHeader:
		return nil
	case tar.TypeDir:
		return root.MkdirAll(name, 0o777)
	case tar.TypeSymlink:
		return root.Symlink(header.Linkname, name)
	case tar.TypeLink:
		return root.Link(header.Linkname, name)
	case tar.TypeReg:
		file, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, header.FileInfo().Mode().Perm()|0o600)
		if err != nil {
			return err
		}
		return fill(file, content)
	}
	return errors.New("it is not a file, a folder or a link")
}
