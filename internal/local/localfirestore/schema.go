package localfirestore

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
)

// mode is how an index holds a field, spelled as in the index file.
type mode string

const (
	ascending  mode = "ASCENDING"
	descending mode = "DESCENDING"
	contains   mode = "CONTAINS"
)

var automaticModes = []mode{ascending, descending, contains}

// schema is what an index file says.
type schema struct {
	groups map[string]group // By collection id.
	// fingerprint changes when the file does.
	fingerprint []byte
}

// group holds the settings of the collections that share an id. The zero value
// has only the automatic single-field indexes.
type group struct {
	composites []index
	overrides  []override
	ttl        fieldPath
}

// override replaces the automatic indexes of a field and of the fields inside
// it. An empty path stands for every field.
type override struct {
	path  fieldPath
	modes []mode
}

type indexFile struct {
	Indexes        []compositeDefinition
	FieldOverrides []overrideDefinition
}

type compositeDefinition struct {
	CollectionGroup, QueryScope string
	Fields                      []fieldDefinition
}

type overrideDefinition struct {
	CollectionGroup, FieldPath string
	TTL                        bool
	Indexes                    []fieldDefinition
}

type fieldDefinition struct {
	FieldPath, QueryScope string
	Order, ArrayConfig    mode
}

func parseSchema(text []byte) (*schema, error) {
	var file indexFile
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&file); err != nil {
		return nil, err
	}
	fingerprint := sha256.Sum256(text)
	s := &schema{groups: map[string]group{}, fingerprint: fingerprint[:]}
	for i, definition := range file.Indexes {
		g := s.groups[definition.CollectionGroup]
		if err := g.addComposite(definition); err != nil {
			return nil, fmt.Errorf("indexes[%d]: %w", i, err)
		}
		s.groups[definition.CollectionGroup] = g
	}
	for i, definition := range file.FieldOverrides {
		g := s.groups[definition.CollectionGroup]
		if err := g.addOverride(definition); err != nil {
			return nil, fmt.Errorf("fieldOverrides[%d]: %w", i, err)
		}
		s.groups[definition.CollectionGroup] = g
	}
	return s, nil
}

func (g *group) addComposite(definition compositeDefinition) error {
	var composite index
	for _, field := range definition.Fields {
		path, err := parsePath(field.FieldPath)
		if err != nil {
			return err
		}
		m, err := field.mode(definition.QueryScope)
		if err != nil {
			return err
		}
		if m == contains && slices.ContainsFunc(composite, func(f indexField) bool { return f.mode == contains }) {
			return fmt.Errorf("%s is a second array field; an index may have one", field.FieldPath)
		}
		composite = append(composite, indexField{path, m})
	}
	if len(composite) < 2 {
		return fmt.Errorf("a composite index needs two fields or more, not %d; use fieldOverrides for one", len(composite))
	}
	g.composites = append(g.composites, composite.withName())
	return nil
}

func (g *group) addOverride(definition overrideDefinition) (err error) {
	var o override
	if definition.FieldPath != "*" {
		if o.path, err = parsePath(definition.FieldPath); err != nil {
			return err
		}
	}
	for _, field := range definition.Indexes {
		m, err := field.mode(field.QueryScope)
		if err != nil {
			return err
		}
		o.modes = append(o.modes, m)
	}
	if definition.TTL {
		if g.ttl != nil || o.path == nil {
			return fmt.Errorf("collection group %s may have one TTL field", definition.CollectionGroup)
		}
		g.ttl = o.path
	}
	if definition.Indexes != nil {
		g.overrides = append(g.overrides, o)
	}
	return nil
}

func (f fieldDefinition) mode(scope string) (mode, error) {
	switch {
	case scope != "" && scope != "COLLECTION":
		return "", fmt.Errorf("queryScope is %q; local Firestore serves only COLLECTION", scope)
	case f.ArrayConfig == "" && (f.Order == ascending || f.Order == descending), f.Order == "" && f.ArrayConfig == contains:
		return cmp.Or(f.Order, f.ArrayConfig), nil
	}
	return "", fmt.Errorf("a field needs either the order %s or %s, or the arrayConfig %s", ascending, descending, contains)
}

// singleFieldIndexes returns the indexes of path alone. The most specific override decides.
func (g group) singleFieldIndexes(path fieldPath) []index {
	if slices.Equal(path, namePath) {
		return nil // Names have only nameIndex, so a descending order by name alone needs an index.
	}
	modes, depth := automaticModes, -1
	for _, o := range g.overrides {
		if n := len(o.path); n > depth && n <= len(path) && slices.Equal(o.path, path[:n]) {
			modes, depth = o.modes, n
		}
	}
	var indexes []index
	for _, m := range modes {
		indexes = append(indexes, index{{path, m}}.withName())
	}
	return indexes
}
