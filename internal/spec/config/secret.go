package config

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/chutejobs/chute/internal/spec/document"
)

// Secret says where each backend keeps a value.
type Secret struct {
	// places are by the driver's name.
	places map[string]*string
}

// On returns where a backend keeps the secret, or "" if the configuration does not say.
func (s Secret) On(backend string) string {
	if place := s.places[backend]; place != nil {
		return *place
	}
	return ""
}

// ExtraFields implements document.Extensible.
func (*Secret) ExtraFields() []string { return BackendNames() }

// AddField implements document.Extensible.
func (s *Secret) AddField(backend string) (any, error) {
	if s.places == nil {
		s.places = map[string]*string{}
	}
	s.places[backend] = new(string)
	return s.places[backend], nil
}

// MarshalJSON implements json.Marshaler.
func (s Secret) MarshalJSON() ([]byte, error) { return json.Marshal(s.places) }

// UnmarshalJSON implements json.Unmarshaler.
func (s *Secret) UnmarshalJSON(data []byte) error { return json.Unmarshal(data, &s.places) }

func (s Secret) validate(at document.Position, errs *document.Errors) {
	names := BackendNames()
	if !slices.ContainsFunc(names, func(name string) bool { return s.On(name) != "" }) {
		errs.Add(at, "needs `%s` or both", strings.Join(names, "`, `"))
	}
	for _, name := range names {
		errs.Check(at.Field(name), backends[name].CheckSecret(s.On(name)))
	}
}
