package localstorage

import (
	"encoding/json"
	"io"
	"math"
	"net/http"
	"os"
	"reflect"

	storagev1 "google.golang.org/api/storage/v1"
)

const maxComposeSources = 32

func (s *Server) copy(w http.ResponseWriter, r *http.Request, at []object) error {
	created, err := s.duplicate(r, at[0], at[1])
	if err != nil {
		return err
	}
	return reply(w, r, created)
}

// rewrite is a copy that may take several calls. Here it takes one.
func (s *Server) rewrite(w http.ResponseWriter, r *http.Request, at []object) error {
	created, err := s.duplicate(r, at[0], at[1])
	if err != nil {
		return err
	}
	size := int64(created.Size)
	return reply(w, r, &storagev1.RewriteResponse{
		Kind: "storage#rewriteResponse", Done: true, Resource: created, ObjectSize: size, TotalBytesRewritten: size,
		ForceSendFields: []string{"ObjectSize", "TotalBytesRewritten"},
	})
}

// duplicate gives the copy the source's metadata, unless the request has some of its own.
func (s *Server) duplicate(r *http.Request, source, target object) (*storagev1.Object, error) {
	given, err := readDescription(r)
	if err != nil {
		return nil, err
	}
	content, attrs, err := s.openObject(r, asSource, source)
	if err != nil {
		return nil, err
	}
	defer content.Close()
	if !reflect.ValueOf(given.editable).IsZero() {
		attrs.editable = given.editable
	}
	return s.create(r, target, content, func(*checksums) (attributes, error) { return attrs, nil })
}

// move renames an object within its bucket, in one step. Under the new name it is a new generation.
func (s *Server) move(w http.ResponseWriter, r *http.Request, at []object) error {
	source, target := at[0], object{at[0].bucket, at[1].name}
	if source == target {
		return badRequest("Source and destination object names must be different.")
	}
	created, overwrote, err := s.rename(r, source, target)
	if err != nil {
		return err
	}
	if err := s.announce(created, overwrote); err != nil {
		return err
	}
	return reply(w, r, created)
}

func (s *Server) rename(r *http.Request, source, target object) (*storagev1.Object, int64, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	attrs, err := s.existing(r, asSource, source)
	if err != nil {
		return nil, 0, err
	}
	defer s.disk.pruneFolders(source)
	return s.replace(r, target, s.disk.path(source), attrs)
}

// composeSource is one part of a composed object.
type composeSource struct {
	Name                string
	Generation          json.Number
	ObjectPreconditions struct{ IfGenerationMatch json.Number }
}

func (s *Server) compose(w http.ResponseWriter, r *http.Request, at []object) error {
	sources, given, err := readComposeRequest(r)
	if err != nil {
		return err
	}
	var parts []io.Reader
	var components int64
	for _, source := range sources {
		content, attrs, err := s.openPart(at[0].bucket, source)
		if err != nil {
			return err
		}
		defer content.Close()
		// gcloud describes the whole with the first part's attributes, its checksum among them.
		if len(parts) == 0 && given.Crc32c == attrs.Crc32c {
			given.Crc32c = ""
		}
		parts = append(parts, content)
		components += max(attrs.ComponentCount, 1)
	}
	created, err := s.create(r, at[0], io.MultiReader(parts...), func(sums *checksums) (attributes, error) {
		attrs := sums.attributes(given.editable)
		attrs.Md5Hash = "" // A composite object has none.
		attrs.ComponentCount = min(components, math.MaxInt32)
		return attrs, checkSums(attrs, description{Crc32c: given.Crc32c}, r.Header)
	})
	if err != nil {
		return err
	}
	return reply(w, r, created)
}

func readComposeRequest(r *http.Request) ([]composeSource, description, error) {
	body, err := readJSON(r.Body)
	if err != nil {
		return nil, description{}, err
	}
	var request struct {
		Destination         json.RawMessage
		SourceObjects       []composeSource
		DeleteSourceObjects bool
	}
	switch err := json.Unmarshal(body, &request); {
	case err != nil:
		return nil, description{}, badRequest("read the request's body: %v", err)
	case request.DeleteSourceObjects:
		return nil, description{}, notImplemented("the field deleteSourceObjects")
	case len(request.SourceObjects) < 1 || len(request.SourceObjects) > maxComposeSources:
		return nil, description{}, badRequest("The number of source components provided (%d) must be from 1 to %d.",
			len(request.SourceObjects), maxComposeSources)
	}
	given, err := parseDescription(request.Destination)
	return request.SourceObjects, given, err
}

func (s *Server) openPart(bucket string, source composeSource) (*os.File, attributes, error) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	o := object{bucket, source.Name}
	attrs, err := s.disk.stat(o)
	if err != nil {
		return nil, attrs, err
	}
	differs := func(wanted json.Number) bool {
		generation, err := wanted.Int64()
		return wanted != "" && (err != nil || generation != attrs.Generation)
	}
	if !attrs.exists() || source.Generation != "0" && differs(source.Generation) {
		return nil, attrs, errNoObject(o)
	}
	if wanted := source.ObjectPreconditions.IfGenerationMatch; differs(wanted) {
		return nil, attrs, conditionNotMet("object %q is not of generation %s", o.name, wanted)
	}
	content, err := os.Open(s.disk.path(o))
	return content, attrs, err
}
