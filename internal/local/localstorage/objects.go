package localstorage

import (
	"io"
	"net/http"
	"os"
	"time"

	storagev1 "google.golang.org/api/storage/v1"
)

func (s *Server) get(w http.ResponseWriter, r *http.Request, at []object) error {
	if r.URL.Query().Get("alt") == "media" {
		return s.download(w, r, at)
	}
	s.mu.RLock()
	attrs, err := s.existing(r, asTarget, at[0])
	s.mu.RUnlock()
	if err != nil {
		return err
	}
	return reply(w, r, s.resource(at[0], attrs))
}

// openObject returns one generation's content, which stays readable when the object is replaced. The caller closes it.
func (s *Server) openObject(r *http.Request, as role, o object) (*os.File, attributes, error) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	attrs, err := s.existing(r, as, o)
	if err != nil {
		return nil, attrs, err
	}
	content, err := os.Open(s.disk.path(o))
	return content, attrs, err
}

func (s *Server) delete(w http.ResponseWriter, r *http.Request, at []object) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if _, err := s.existing(r, asTarget, at[0]); err != nil {
		return err
	}
	if err := s.disk.remove(at[0]); err != nil {
		return err
	}
	w.WriteHeader(http.StatusNoContent)
	return nil
}

// patch changes an object's metadata. The object keeps its generation, and is not announced.
func (s *Server) patch(w http.ResponseWriter, r *http.Request, at []object) error {
	body, err := readJSON(r.Body)
	if err != nil {
		return err
	}
	if _, err := parseDescription(body); err != nil {
		return err
	}
	attrs, err := s.applyPatch(r, at[0], body)
	if err != nil {
		return err
	}
	return reply(w, r, s.resource(at[0], attrs))
}

func (s *Server) applyPatch(r *http.Request, o object, patch []byte) (attributes, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	attrs, err := s.existing(r, asTarget, o)
	if err != nil {
		return attrs, err
	}
	class := attrs.StorageClass
	if attrs.editable, err = patched(attrs.editable, patch); err != nil {
		return attrs, err
	}
	if attrs.StorageClass != class {
		return attrs, badRequest("an object's storage class changes only when it is rewritten")
	}
	if err := attrs.check(); err != nil {
		return attrs, err
	}
	attrs.Metageneration++
	attrs.Updated = timestamp(time.Now())
	return attrs, s.disk.writeAttributes(s.disk.path(o), attrs)
}

// create stores content as target, and announces it. finish decides the attributes from the measured content.
func (s *Server) create(
	r *http.Request, target object, content io.Reader, finish func(*checksums) (attributes, error),
) (*storagev1.Object, error) {
	file := s.disk.stage()
	defer file.discard()
	if err := file.append(content); err != nil {
		return nil, err
	}
	attrs, err := finish(file.sums)
	if err != nil {
		return nil, err
	}
	return s.commit(r, target, file, attrs)
}

// commit makes staged content the object target, and announces it.
func (s *Server) commit(r *http.Request, target object, file *staged, attrs attributes) (*storagev1.Object, error) {
	s.mu.Lock()
	created, overwrote, err := s.replace(r, target, file.path, attrs)
	s.mu.Unlock()
	if err != nil {
		return nil, err
	}
	return created, s.announce(created, overwrote)
}

// replace makes the file at path a new generation of target, if the request's
// preconditions hold. The caller holds the lock.
func (s *Server) replace(
	r *http.Request, target object, path string, attrs attributes,
) (created *storagev1.Object, overwrote int64, err error) {
	// The bucket may have been deleted while the content arrived.
	if _, err := s.disk.bucket(target.bucket); err != nil {
		return nil, 0, err
	}
	previous, err := s.disk.stat(target)
	if err != nil {
		return nil, 0, err
	}
	if err := checkConditions(r, asTarget, previous.version()); err != nil {
		return nil, 0, err
	}
	attrs = attrs.asNewGeneration(time.Now(), previous.Generation)
	if err := s.disk.install(path, target, attrs); err != nil {
		return nil, 0, err
	}
	return s.resource(target, attrs), previous.Generation, nil
}
