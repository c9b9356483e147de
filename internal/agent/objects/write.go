package objects

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"mime"
	"net/http"
	"os"
	"path"
	"time"

	"google.golang.org/api/googleapi"
	"google.golang.org/api/storage/v1"

	"github.com/chutejobs/chute/api"
)

const (
	// maxSingleCall is the most that is sent in one call, which needs no buffer but starts over after a fault.
	maxSingleCall = 256 << 20
	chunkSize     = 8 << 20
)

// Create writes an object that must not exist. One that a repeat of the call finds is taken for its own.
func (c *Client) Create(ctx context.Context, at api.Location, content []byte) error {
	sum := newChecksum()
	_, _ = sum.Write(content) // A hash never fails.
	tries := 0
	_, err := retry(ctx, func() (*storage.Object, error) {
		tries++
		call := c.insert(ctx, at, bytes.NewReader(content), encodeChecksum(sum), 0)
		return call.IfGenerationMatch(0).Do(c.billing(at)...)
	})
	switch exists := statusOf(err) == http.StatusPreconditionFailed; {
	case err == nil, exists && tries > 1:
		return nil
	case exists:
		return explained{fmt.Sprintf("%s exists already", at), err}
	}
	return fmt.Errorf("write %s: %w", at, err)
}

// Upload makes a file the content of an object. Cloud Storage keeps it only if the checksum matches.
func (c *Client) Upload(ctx context.Context, at api.Location, filename string) error {
	file, err := os.Open(filename)
	if err != nil {
		return err
	}
	defer file.Close()
	sum := newChecksum()
	size, err := io.Copy(sum, interruptible{ctx, file})
	if err != nil {
		return err
	}
	chunk := 0
	if size > maxSingleCall {
		chunk = chunkSize
		select {
		case c.chunkBuffers <- struct{}{}:
			defer func() { <-c.chunkBuffers }()
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
	checksum, begun, tries := encodeChecksum(sum), time.Now(), 0
	_, err = retry(ctx, func() (*storage.Object, error) {
		tries++
		// If only the answer was lost, a second version would start a second job of any rule that matches it.
		if tries > 1 && c.wasWritten(ctx, at, checksum, begun) {
			return nil, nil
		}
		return c.insert(ctx, at, io.NewSectionReader(file, 0, size), checksum, chunk).Do(c.billing(at)...)
	})
	if err != nil {
		return fmt.Errorf("write %s: %w", at, err)
	}
	return nil
}

func (c *Client) insert(ctx context.Context, at api.Location, body io.Reader, sum string, chunk int) *storage.ObjectsInsertCall {
	contentType := cmp.Or(mime.TypeByExtension(path.Ext(at.Name)), "application/octet-stream")
	call := c.objects.Insert(at.Bucket, &storage.Object{Name: at.Name, Crc32c: sum, ContentType: contentType})
	return call.Media(body, googleapi.ChunkSize(chunk), googleapi.ContentType(contentType)).Fields("name").Context(ctx)
}

func (c *Client) wasWritten(ctx context.Context, at api.Location, checksum string, since time.Time) bool {
	object, err := c.stat(ctx, at)
	if err != nil || object.Crc32c != checksum {
		return false
	}
	created, err := time.Parse(time.RFC3339, object.TimeCreated)
	return err == nil && !created.Before(since.Truncate(time.Millisecond))
}

// interruptible stops reading when its context ends.
type interruptible struct {
	ctx    context.Context
	source io.Reader
}

func (r interruptible) Read(p []byte) (int, error) {
	if r.ctx.Err() != nil {
		return 0, context.Cause(r.ctx)
	}
	return r.source.Read(p)
}
