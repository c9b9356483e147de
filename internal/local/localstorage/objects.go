package localstorage

import (
	"bytes"
	"encoding/json"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"sync"
)

// list serves a page of objects, less the folders that belong to later pages,
// which fake-gcs-server would repeat.
func (s *Server) list(w http.ResponseWriter, r *http.Request, at []object) error {
	if s.disk.lacksFolder(at[0].bucket, r.URL.Query().Get("prefix")) {
		// fake-gcs-server would walk the whole bucket to find nothing.
		w.Header().Set("Content-Type", "application/json")
		_, err := io.WriteString(w, `{"kind": "storage#objects"}`)
		return err
	}
	s.objects.RLock()
	reply := s.record(r)
	s.objects.RUnlock()
	if reply.Code != http.StatusOK {
		relay(w, reply)
		return nil
	}
	var page struct {
		Kind          string          `json:"kind"`
		Items         json.RawMessage `json:"items,omitempty"`
		Prefixes      []string        `json:"prefixes,omitempty"`
		NextPageToken string          `json:"nextPageToken,omitempty"` // The next object's name.
	}
	if err := json.NewDecoder(reply.Body).Decode(&page); err != nil {
		return err
	}
	page.Prefixes = slices.DeleteFunc(page.Prefixes, func(prefix string) bool {
		return page.NextPageToken != "" && prefix >= page.NextPageToken
	})
	reply.Body.Reset()
	if err := json.NewEncoder(reply.Body).Encode(page); err != nil {
		return err
	}
	relay(w, reply)
	return nil
}

// read serves an object's content or attributes. fake-gcs-server opens the file
// only after it has sent the headers, so writes wait until the first byte.
func (s *Server) read(w http.ResponseWriter, r *http.Request, objects []object) error {
	s.objects.RLock()
	unlock := sync.OnceFunc(s.objects.RUnlock)
	defer unlock()
	if err := s.checkExisting(r, "if", objects[0]); err != nil {
		return err
	}
	s.fake.HTTPHandler().ServeHTTP(watchedWriter{w, unlock}, r)
	return nil
}

type watchedWriter struct {
	http.ResponseWriter
	beforeWrite func()
}

func (w watchedWriter) Write(p []byte) (int, error) {
	w.beforeWrite()
	return w.ResponseWriter.Write(p)
}

func (s *Server) delete(w http.ResponseWriter, r *http.Request, objects []object) error {
	s.objects.Lock()
	defer s.objects.Unlock()
	if err := s.checkExisting(r, "if", objects[0]); err != nil {
		return err
	}
	return s.forward(w, r, objects)
}

func (s *Server) copy(w http.ResponseWriter, r *http.Request, objects []object) error {
	var resource objectResource
	if err := peekJSON(r, &resource); err != nil {
		return err
	}
	return s.create(w, r, objects[1], resource, func() error { return s.checkExisting(r, "ifSource", objects[0]) })
}

func (s *Server) compose(w http.ResponseWriter, r *http.Request, objects []object) error {
	var body struct {
		Destination   objectResource
		SourceObjects []composeSource
	}
	if err := peekJSON(r, &body); err != nil {
		return err
	}
	return s.create(w, r, objects[0], body.Destination, func() error {
		for _, source := range body.SourceObjects {
			if err := source.check(s.generation(object{objects[0].bucket, source.Name})); err != nil {
				return err
			}
		}
		return nil
	})
}

// create serves a call that writes target, if the disk can hold it. checkSources may be nil.
func (s *Server) create(w http.ResponseWriter, r *http.Request, target object, resource objectResource, checkSources func() error) error {
	if size := resource.metadataSize(r.Header); size > maxMetadataBytes {
		return refuse(http.StatusBadRequest, "object %q has %d bytes of metadata; local storage keeps at most %d", target.name, size, maxMetadataBytes)
	}
	return s.write(w, r, target, checkSources)
}

// write forwards a call and announces the object that it creates, if any.
func (s *Server) write(w http.ResponseWriter, r *http.Request, target object, checkSources func() error) error {
	// A slow client must not hold the lock.
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return refuse(http.StatusBadRequest, "read the request: %v", err)
	}
	r.Body = io.NopCloser(bytes.NewReader(body))
	reply, overwrote, err := s.commit(r, target, checkSources)
	if err != nil {
		return err
	}
	if reply.Code == http.StatusOK {
		created, err := createdObject(reply.Body.Bytes())
		if err == nil && created != nil {
			err = s.announce(created, overwrote)
		}
		if err != nil {
			return err
		}
	}
	if location, err := url.Parse(reply.Header().Get("Location")); err == nil && location.RawQuery != "" {
		// fake-gcs-server leaves "+" and "&" of the name unescaped in an upload's address.
		query := location.Query()
		query.Set("name", target.name)
		location.RawQuery = query.Encode()
		reply.Header().Set("Location", location.String())
	}
	relay(w, reply)
	return nil
}

// commit checks and applies a write as one step. It also returns the generation that target had.
func (s *Server) commit(r *http.Request, target object, checkSources func() error) (*httptest.ResponseRecorder, int64, error) {
	s.objects.Lock()
	defer s.objects.Unlock()
	if err := s.disk.makeRoom(target); err != nil {
		return nil, 0, refuse(http.StatusBadRequest, "object name %q: %v", target.name, err)
	}
	if checkSources != nil {
		if err := checkSources(); err != nil {
			return nil, 0, err
		}
	}
	generation := s.generation(target)
	if err := checkConditions(r, "if", generation); err != nil {
		return nil, 0, err
	}
	var reply *httptest.ResponseRecorder
	s.disk.guard(s.fake, target, func() bool {
		reply = s.record(r)
		return reply.Code < http.StatusBadRequest
	})
	return reply, generation, nil
}

func (s *Server) checkExisting(r *http.Request, conditionPrefix string, o object) error {
	generation := s.generation(o)
	if generation == 0 {
		return errNoObject(o.name)
	}
	return checkConditions(r, conditionPrefix, generation)
}

// generation returns the object's generation, or 0 if it does not exist.
func (s *Server) generation(o object) int64 {
	if s.disk.checkName(o.name) != nil || strings.HasSuffix(o.name, "/") {
		return 0
	}
	stored, err := s.fake.GetObjectStreaming(o.bucket, o.name)
	if err != nil {
		return 0
	}
	defer stored.Close()
	return stored.Generation
}

func (s *Server) record(r *http.Request) *httptest.ResponseRecorder {
	reply := httptest.NewRecorder()
	s.fake.HTTPHandler().ServeHTTP(reply, r)
	return reply
}

func relay(w http.ResponseWriter, reply *httptest.ResponseRecorder) {
	maps.Copy(w.Header(), reply.Header())
	w.WriteHeader(reply.Code)
	_, _ = reply.Body.WriteTo(w) // A client that has left needs no reply.
}
