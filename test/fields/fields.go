// Package fields lists the JSON fields of a type, so that a test can demand a decision about each one.
package fields

import (
	"encoding"
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"
)

// Sample is the value of every string in a [Field.Value], and the key of every map.
const Sample = "sample"

// Field is one scalar in the JSON form of a T.
type Field[T any] struct {
	// Path spells a list's items as [] and a map's values as {}, as in "roles{}.command[]".
	Path string
	// Value has this field set, and no other.
	Value T
}

// Inline gives, for an interface type, the types that are written in its place, each under its own name.
type Inline map[reflect.Type]map[string]reflect.Type

// Of returns every field of T, in the order of declaration.
func Of[T any](inline Inline) []Field[T] {
	var all []Field[T]
	w := walker{inline: inline, visit: func(path string, root reflect.Value) {
		all = append(all, Field[T]{Path: strings.TrimPrefix(path, "."), Value: root.Interface().(T)})
	}}
	w.walk("", reflect.TypeFor[T](), func(root reflect.Value) reflect.Value { return root })
	return all
}

type walker struct {
	inline Inline
	visit  func(path string, root reflect.Value)
	// within has the structs around the field that is being walked.
	within []reflect.Type
}

// embed returns a root that holds the value at the path that is being walked.
type embed func(reflect.Value) reflect.Value

func (w walker) walk(path string, t reflect.Type, inRoot embed) {
	switch {
	case t.Kind() == reflect.Pointer:
		w.walk(path, t.Elem(), func(v reflect.Value) reflect.Value {
			pointer := reflect.New(t.Elem())
			pointer.Elem().Set(v)
			return inRoot(pointer)
		})
	case t.Implements(reflect.TypeFor[encoding.TextMarshaler]()), t == reflect.TypeFor[json.RawMessage]():
		w.visit(path, inRoot(sample(t)))
	case t.Kind() == reflect.Slice:
		w.walk(path+"[]", t.Elem(), func(v reflect.Value) reflect.Value {
			return inRoot(reflect.Append(reflect.Zero(t), v))
		})
	case t.Kind() == reflect.Map:
		w.walk(path+"{}", t.Elem(), func(v reflect.Value) reflect.Value {
			entries := reflect.MakeMap(t)
			entries.SetMapIndex(sample(t.Key()), v)
			return inRoot(entries)
		})
	case slices.Contains(w.within, t):
		// A struct that holds its own kind has had those fields listed.
	case t.Kind() == reflect.Struct:
		w.within = append(slices.Clip(w.within), t)
		for i := range t.NumField() {
			w.walkField(path, t.Field(i), func(v reflect.Value) reflect.Value {
				holder := reflect.New(t).Elem()
				holder.Field(i).Set(v)
				return inRoot(holder)
			})
		}
	default:
		w.visit(path, inRoot(sample(t)))
	}
}

func (w walker) walkField(path string, field reflect.StructField, inRoot embed) {
	name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
	kinds, isInline := w.inline[field.Type]
	switch {
	case isInline:
		for _, kind := range slices.Sorted(maps.Keys(kinds)) {
			w.walk(path+"."+kind, kinds[kind], inRoot)
		}
	case name == "" && field.Anonymous:
		w.walk(path, field.Type, inRoot)
	case name == "-" || !field.IsExported():
	case name == "":
		w.walk(path+"."+field.Name, field.Type, inRoot)
	default:
		w.walk(path+"."+name, field.Type, inRoot)
	}
}

// sample returns a value that is not zero. It panics on a type that it does not know.
func sample(t reflect.Type) reflect.Value {
	v := reflect.New(t).Elem()
	switch {
	case t == reflect.TypeFor[time.Time]():
		v.Set(reflect.ValueOf(time.Unix(1, 0)))
	case t == reflect.TypeFor[json.RawMessage]():
		v.SetBytes([]byte("1"))
	case t.Kind() == reflect.Struct:
		v.Field(0).Set(sample(t.Field(0).Type))
	case t.Kind() == reflect.String:
		v.SetString(Sample)
	case t.Kind() == reflect.Bool:
		v.SetBool(true)
	default:
		v.Set(reflect.ValueOf(1).Convert(t))
	}
	return v
}

// ParseList reads lines of a path and a decision. It skips empty lines, and those that start with #.
func ParseList(text string) map[string]string {
	decisions := map[string]string{}
	for line := range strings.Lines(text) {
		if words := strings.Fields(line); len(words) > 0 && !strings.HasPrefix(line, "#") {
			decisions[words[0]] = strings.Join(words[1:], " ")
		}
	}
	return decisions
}
