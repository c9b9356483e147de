package objects

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"hash"
	"hash/crc32"
	"io"
	"net/http"
	"strconv"
	"strings"

	"github.com/chutejobs/chute/api"
)

// maxFruitlessReads is how many answers in a row may break off before their first byte.
const maxFruitlessReads = 5

// Open streams an object's bytes as they are stored, as a mount does. Unless generation is 0, no other will do.
// The reader resumes a broken download, and fails at the end if the checksum is wrong.
func (c *Client) Open(ctx context.Context, at api.Location, generation int64) (io.ReadCloser, error) {
	r := &reader{ctx: ctx, client: c, at: at, generation: generation, sum: newChecksum()}
	if err := r.request(); err != nil {
		return nil, err
	}
	return r, nil
}

type reader struct {
	ctx        context.Context
	client     *Client
	at         api.Location
	generation int64

	body         io.ReadCloser
	offset, size int64
	sum          hash.Hash32
	storedSum    string
}

// request asks for what has not been read yet.
func (r *reader) request() error {
	call := r.client.objects.Get(r.at.Bucket, r.at.Name).Context(r.ctx)
	if r.generation != 0 {
		call.IfGenerationMatch(r.generation)
	}
	if r.offset > 0 {
		call.Header().Set("Range", fmt.Sprintf("bytes=%d-", r.offset))
	}
	//nolint:bodyclose // Close does.
	response, err := retry(r.ctx, func() (*http.Response, error) { return call.Download(r.client.billing(r.at)...) })
	switch status := statusOf(err); {
	case status == http.StatusNotFound:
		return explained{fmt.Sprintf("%s does not exist", r.at), err}
	case status == http.StatusPreconditionFailed:
		return explained{fmt.Sprintf("%s has been replaced or deleted", r.at), err}
	case err != nil:
		return fmt.Errorf("read %s: %w", r.at, err)
	}
	r.body = response.Body
	if r.offset == 0 {
		r.size, r.storedSum = response.ContentLength, storedChecksum(response.Header)
		r.generation, _ = strconv.ParseInt(response.Header.Get("X-Goog-Generation"), 10, 64) // The checksum is a second guard.
	}
	return nil
}

func (r *reader) Read(p []byte) (int, error) {
	for fruitless := 1; ; fruitless++ {
		n, err := r.body.Read(p)
		r.offset += int64(n)
		_, _ = r.sum.Write(p[:n]) // A hash never fails.
		switch {
		case err == nil:
			return n, nil
		case errors.Is(err, io.EOF), r.offset == r.size:
			return n, r.end()
		case fruitless == maxFruitlessReads:
			return n, fmt.Errorf("read %s: %w", r.at, err)
		}
		_ = r.body.Close() // It is broken already.
		if err := r.request(); err != nil || n > 0 {
			return n, err
		}
	}
}

func (r *reader) end() error {
	if r.storedSum != "" && r.storedSum != encodeChecksum(r.sum) {
		return fmt.Errorf("read %s: the content does not match its checksum", r.at)
	}
	return io.EOF
}

func (r *reader) Close() error { return r.body.Close() }

// asStored keeps both Cloud Storage and net/http from decompressing a download, which could then be neither checked
// nor resumed. The generated client has no option for that.
type asStored struct{ next http.RoundTripper }

func (t asStored) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.URL.Query().Get("alt") == "media" {
		request = request.Clone(request.Context())
		request.Header.Set("Accept-Encoding", "gzip")
	}
	return t.next.RoundTrip(request)
}

// explained replaces the words of an error.
type explained struct {
	message string
	cause   error
}

func (e explained) Error() string { return e.message }
func (e explained) Unwrap() error { return e.cause }

func newChecksum() hash.Hash32 { return crc32.New(crc32.MakeTable(crc32.Castagnoli)) }

func encodeChecksum(sum hash.Hash32) string { return base64.StdEncoding.EncodeToString(sum.Sum(nil)) }

func storedChecksum(header http.Header) string {
	for entry := range strings.SplitSeq(strings.Join(header.Values("X-Goog-Hash"), ","), ",") {
		if sum, ok := strings.CutPrefix(strings.TrimSpace(entry), "crc32c="); ok {
			return sum
		}
	}
	return ""
}
