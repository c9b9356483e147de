package config

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/chutejobs/chute/internal/spec/document"
)

// Secret says where each backend keeps a value.
type Secret struct {
	// references are by the driver's name.
	references map[string]*string
}

// On returns where a backend keeps the secret, or "" if the configuration does not say.
func (s Secret) On(backend string) string {
	if reference := s.references[backend]; reference != nil {
		return *reference
	}
	return ""
}

// ExtraFields implements document.Extensible.
func (*Secret) ExtraFields() []string { return BackendNames() }

// AddField implements document.Extensible.
func (s *Secret) AddField(backend string) (any, error) {
	if s.references == nil {
		s.references = map[string]*string{}
	}
	s.references[backend] = new(string)
	return s.references[backend], nil
}

// MarshalJSON implements json.Marshaler.
func (s Secret) MarshalJSON() ([]byte, error) { return json.Marshal(s.references) }

// UnmarshalJSON implements json.Unmarshaler.
func (s *Secret) UnmarshalJSON(data []byte) error { return json.Unmarshal(data, &s.references) }

func (s Secret) validate(at document.Position, errs *document.Errors) {
	names := BackendNames()
	if !slices.ContainsFunc(names, func(name string) bool { return s.On(name) != "" }) {
		errs.Add(at, "needs `%s` or both", strings.Join(names, "`, `"))
	}
	for _, name := range names {
		errs.Check(at.Field(name), backends[name].CheckSecret(s.On(name)))
	}
}
