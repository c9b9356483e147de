package localstorage

import (
	"crypto/md5" //nolint:gosec // Cloud Storage reports this sum of each object.
	"crypto/rand"
	"encoding/base64"
	"errors"
	"hash"
	"hash/crc32"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
)

// checksums is a writer that measures an object's content.
type checksums struct {
	size        int64
	crc32c, md5 hash.Hash
}

func newChecksums() *checksums {
	return &checksums{crc32c: crc32.New(crc32.MakeTable(crc32.Castagnoli)), md5: md5.New()} //nolint:gosec // As above.
}

func (c *checksums) Write(p []byte) (int, error) {
	c.size += int64(len(p))
	c.crc32c.Write(p)
	return c.md5.Write(p)
}

// attributes returns those of an object with the content so far.
func (c *checksums) attributes(chosen editable) attributes {
	encode := base64.StdEncoding.EncodeToString
	return attributes{editable: chosen, Size: c.size, Crc32c: encode(c.crc32c.Sum(nil)), Md5Hash: encode(c.md5.Sum(nil))}
}

// checkSums compares content with the sums that the client gave, in its description or in X-Goog-Hash.
func checkSums(actual attributes, given description, header http.Header) error {
	claims := []string{"crc32c=" + given.Crc32c, "md5=" + given.Md5Hash}
	for _, line := range header.Values("X-Goog-Hash") {
		claims = append(claims, strings.Split(line, ",")...)
	}
	sums := map[string]string{"crc32c": actual.Crc32c, "md5": actual.Md5Hash}
	for _, claim := range claims {
		kind, sum, _ := strings.Cut(strings.TrimSpace(claim), "=")
		if sum != "" && sum != sums[kind] {
			kind = strings.ToUpper(kind)
			return badRequest("Provided %s %q doesn't match calculated %s %q.", kind, sum, kind, sums[strings.ToLower(kind)])
		}
	}
	return nil
}

// staged is content on its way to becoming an object. It goes straight to a file, so its size costs no memory.
type staged struct {
	path string
	sums *checksums
}

func (d disk) stage() *staged {
	return &staged{path: filepath.Join(d.root, stagingFolder, rand.Text()), sums: newChecksums()}
}

// append adds content. After an error, what was measured is still what the file holds.
func (s *staged) append(content io.Reader) error {
	file, err := os.OpenFile(s.path, os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	if _, err = io.Copy(io.MultiWriter(io.NewOffsetWriter(file, s.sums.size), s.sums), content); err == nil {
		err = file.Sync()
	} else {
		_ = file.Truncate(s.sums.size) // A longer file is written over by the rest of the content.
	}
	if errors.Is(err, io.ErrUnexpectedEOF) {
		err = badRequest("the request ended before its content did")
	}
	closeErr := file.Close()
	return errors.Join(err, closeErr)
}

// discard removes the content, unless it has become an object.
func (s *staged) discard() {
	_ = os.Remove(s.path) // The next start removes what is left.
}
