package localstorage

import (
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strconv"
	"sync"
	"time"

	storagev1 "google.golang.org/api/storage/v1"
)

const (
	minChunkBytes = 256 << 10
	// keepFinished is how long a client that missed the last reply can still ask for it.
	keepFinished          = 10 * time.Minute
	statusUploadCancelled = 499
	unknown               = -1
)

// A session is a resumable upload. It does not outlive the process.
type session struct {
	mu sync.Mutex
	// start is the first request, whose preconditions apply when the upload ends.
	start   *http.Request
	target  object
	given   description
	content *staged
	created *storagev1.Object
}

func (s *Server) startUpload(w http.ResponseWriter, r *http.Request, target object, given description) error {
	id := rand.Text()
	s.sessions.Store(id, &session{
		start: r.Clone(context.WithoutCancel(r.Context())), target: target, given: given, content: s.disk.stage(),
	})
	query := r.URL.Query()
	query.Set("upload_id", id)
	w.Header().Set("Location", "http://"+s.addr+r.URL.EscapedPath()+"?"+query.Encode())
	w.Header().Set("X-Guploader-Uploadid", id)
	return nil
}

// continueUpload takes a chunk, a question about progress, or a cancellation.
func (s *Server) continueUpload(w http.ResponseWriter, r *http.Request) error {
	id := r.URL.Query().Get("upload_id")
	stored, _ := s.sessions.Load(id)
	upload, ok := stored.(*session)
	if !ok {
		return refuse(http.StatusNotFound, "notFound", "no upload has the id %q; start it again", id)
	}
	upload.mu.Lock()
	defer upload.mu.Unlock()
	if upload.created != nil {
		return reply(w, upload.start, upload.created)
	}
	if r.Method == http.MethodDelete {
		s.sessions.Delete(id)
		upload.content.discard()
		w.WriteHeader(statusUploadCancelled)
		return nil
	}
	complete, err := upload.receive(r)
	if err != nil {
		return err
	}
	if !complete {
		reportProgress(w, r, upload.content.sums.size)
		return nil
	}
	defer upload.content.discard()
	attrs := upload.content.sums.attributes(upload.given.editable)
	if err = checkSums(attrs, upload.given, r.Header); err == nil {
		upload.created, err = s.commit(upload.start, upload.target, upload.content, attrs)
	}
	if err != nil {
		s.sessions.Delete(id)
		return err
	}
	time.AfterFunc(keepFinished, func() { s.sessions.Delete(id) })
	return reply(w, upload.start, upload.created)
}

// receive stores the part of a chunk that is new.
func (u *session) receive(r *http.Request) (complete bool, err error) {
	chunk, err := parseChunk(r.Header.Get("Content-Range"))
	if err != nil {
		return false, err
	}
	if err := chunk.check(u.content.sums.size, r.ContentLength); err != nil {
		return false, err
	}
	var body io.Reader = http.NoBody
	if chunk.first != unknown {
		body = r.Body
		if _, err := io.CopyN(io.Discard, body, u.content.sums.size-chunk.first); err != nil {
			body = http.NoBody // The chunk has nothing new.
		}
	}
	if err := u.content.append(body); err != nil {
		return false, err
	}
	size := u.content.sums.size
	if chunk.total != unknown && size > chunk.total {
		return false, badRequest("the upload has %d bytes, but Content-Range gives its size as %d", size, chunk.total)
	}
	runsToTheEnd := chunk.first != unknown && chunk.last == unknown && chunk.total == unknown
	return size == chunk.total || runsToTheEnd, nil
}

// chunk is a Content-Range. Any of its numbers may be unknown.
type chunk struct{ first, last, total int64 }

var contentRange = regexp.MustCompile(`^bytes (?:\*|(\d{1,18})-(\d{1,18}|\*|-1))/(\d{1,18}|\*)$`)

func parseChunk(header string) (chunk, error) {
	if header == "" {
		return chunk{0, unknown, unknown}, nil
	}
	groups := contentRange.FindStringSubmatch(header)
	if groups == nil {
		return chunk{}, badRequest("Failed to parse Content-Range header %q.", header)
	}
	number := func(text string) int64 {
		if n, err := strconv.ParseInt(text, 10, 64); err == nil {
			return n
		}
		return unknown
	}
	return chunk{number(groups[1]), number(groups[2]), number(groups[3])}, nil
}

func (c chunk) check(received, bodyBytes int64) error {
	size := c.last - c.first + 1
	switch {
	case c.first > received:
		return badRequest("the chunk starts at byte %d, but only %d bytes have been uploaded", c.first, received)
	case c.last == unknown:
		return nil
	case bodyBytes != unknown && bodyBytes != size:
		return badRequest("the chunk has %d bytes, but its Content-Range has %d", bodyBytes, size)
	case size < minChunkBytes && c.last+1 != c.total:
		return badRequest("the chunk has %d bytes; all but the last need at least %d", size, minChunkBytes)
	}
	return nil
}

func reportProgress(w http.ResponseWriter, r *http.Request, received int64) {
	if received > 0 {
		w.Header().Set("Range", fmt.Sprintf("bytes=0-%d", received-1))
	}
	// Go's client asks for this, since its HTTP library takes 308 for a redirection.
	if r.Header.Get("X-Guploader-No-308") == "yes" {
		w.Header().Set("X-Http-Status-Code-Override", "308")
		return
	}
	w.WriteHeader(http.StatusPermanentRedirect)
}
