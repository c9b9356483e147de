// Package driverjson writes a struct as JSON with one more field, whose name and type a backend's driver chooses.
package driverjson

import (
	"bytes"
	"encoding/json"
	"fmt"
)

// Settings is the value of such a field.
type Settings interface {
	// Kind is the field's name.
	Kind() string
}

// Marshal writes outer, which must give a JSON object with at least one field, and then the settings unless they are nil.
func Marshal[T any](outer T, settings Settings) ([]byte, error) {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(outer); err != nil || settings == nil {
		return out.Bytes(), err
	}
	out.Truncate(out.Len() - len("}\n"))
	fmt.Fprintf(&out, ",%q:", settings.Kind())
	if err := encoder.Encode(settings); err != nil {
		return nil, err
	}
	out.WriteByte('}')
	return out.Bytes(), nil
}

// Kinds makes empty settings of each known kind.
type Kinds[S Settings] map[string]func() S

// Add makes a kind known.
func (k Kinds[S]) Add(empty func() S) { k[empty().Kind()] = empty }

// Unmarshal returns the settings in a JSON object. They are nil if it has none of a known kind.
func (k Kinds[S]) Unmarshal(object []byte) (S, error) {
	var (
		none   S
		fields map[string]json.RawMessage
	)
	if err := json.Unmarshal(object, &fields); err != nil {
		return none, err
	}
	for kind, empty := range k {
		if value, found := fields[kind]; found {
			settings := empty()
			return settings, json.Unmarshal(value, settings)
		}
	}
	return none, nil
}
