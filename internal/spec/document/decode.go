package document

import (
	"encoding"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"
)

// decoder copies nodes into Go values, and goes on past faults.
type decoder struct {
	errs Errors
	// structs holds the fields of each type met so far, which a long list would otherwise look up for every item.
	structs map[reflect.Type]*structFields
}

func (d *decoder) decode(n *yaml.Node, v reflect.Value, at Position) {
	n = follow(n)
	if err := checkMarkup(n); err != nil {
		d.errs.Check(at, err)
		return
	}
	if u, ok := reflect.TypeAssert[encoding.TextUnmarshaler](v.Addr()); ok {
		if text, ok := d.text(n, at); ok {
			d.errs.Check(at, u.UnmarshalText([]byte(text)))
		}
		return
	}
	switch v.Kind() {
	case reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		d.decode(n, v.Elem(), at)
	case reflect.Struct:
		d.decodeStruct(n, v, at)
	case reflect.Map:
		d.decodeMap(n, v, at)
	case reflect.Slice:
		d.decodeList(n, v, at)
	default:
		if text, ok := d.text(n, at); ok {
			d.errs.Check(at, setScalar(v, text))
		}
	}
}

var standardTags = []string{"!!str", "!!int", "!!float", "!!bool", "!!map", "!!seq", nullTag}

// checkMarkup refuses text that YAML took for a tag or an anchor, and so dropped.
func checkMarkup(n *yaml.Node) error {
	switch {
	case n.Tag == "!" || n.Style&yaml.TaggedStyle != 0 && !slices.Contains(standardTags, n.Tag):
		return fmt.Errorf("YAML reads %s as a tag; put text that starts with ! in quotes", Quote(n.Tag))
	case n.Anchor != "" && n.Tag == nullTag && n.Value == "":
		return errors.New("YAML reads a leading & as an anchor, which leaves no value; put the text in quotes")
	}
	return nil
}

// text returns a scalar as it was typed, whatever type YAML would give it.
func (d *decoder) text(n *yaml.Node, at Position) (string, bool) {
	switch {
	case n.Kind != yaml.ScalarNode:
		d.errs.Add(at, "must be a single value, not %s; put text with brackets, braces or a colon in quotes", describe(n))
	case n.Tag == nullTag && n.Style&yaml.TaggedStyle != 0:
		d.errs.Add(at, "is null; give it a value or leave it out")
	default:
		return n.Value, true
	}
	return "", false
}

func (d *decoder) decodeStruct(n *yaml.Node, v reflect.Value, at Position) {
	fields := d.fieldsOf(v.Type())
	for _, index := range fields.positions {
		v.FieldByIndex(index).Set(reflect.ValueOf(at))
	}
	var extra []string
	extensible, isExtensible := reflect.TypeAssert[Extensible](v.Addr())
	if isExtensible {
		extra = extensible.ExtraFields()
	}
	for _, e := range d.entries(n, at) {
		index, declared := fields.named[e.key]
		known := declared || slices.Contains(extra, e.key)
		switch {
		case known && follow(e.value).Tag == nullTag && checkMarkup(follow(e.value)) == nil:
			// A field without a value is a field left out.
		case declared:
			d.decode(e.value, v.FieldByIndex(index), e.at)
		case known:
			d.decodeExtra(e, extensible)
		case !d.errs.full():
			names := append(slices.Collect(maps.Keys(fields.named)), extra...)
			slices.Sort(names)
			d.errs.Add(e.at, "unknown field; %s", suggestField(e.key, names))
		}
	}
}

// Extensible is a struct that takes more fields than its type declares.
type Extensible interface {
	ExtraFields() []string
	// AddField returns a pointer for the value of one of those fields, or why the struct cannot have it.
	AddField(name string) (any, error)
}

func (d *decoder) decodeExtra(e entry, outer Extensible) {
	pointer, err := outer.AddField(e.key)
	if err != nil {
		d.errs.Check(e.at, err)
		return
	}
	d.decode(e.value, reflect.ValueOf(pointer).Elem(), e.at)
}

// structFields says where a struct's fields are, as reflect.Value.FieldByIndex takes it.
type structFields struct {
	named map[string][]int
	// positions are the fields that receive the struct's own position.
	positions [][]int
}

func (d *decoder) fieldsOf(t reflect.Type) *structFields {
	if d.structs[t] == nil {
		d.structs[t] = &structFields{named: map[string][]int{}}
		d.structs[t].collect(t, nil)
	}
	return d.structs[t]
}

func (f *structFields) collect(t reflect.Type, outer []int) {
	for field := range t.Fields() {
		index := slices.Concat(outer, field.Index)
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		switch {
		case field.Type == reflect.TypeFor[Position]():
			f.positions = append(f.positions, index)
		case field.Anonymous && name == "":
			f.collect(field.Type, index)
		case name != "" && name != "-":
			f.named[name] = index
		}
	}
}

func (d *decoder) decodeMap(n *yaml.Node, v reflect.Value, at Position) {
	v.Set(reflect.MakeMap(v.Type()))
	for _, e := range d.entries(n, at) {
		item := reflect.New(v.Type().Elem()).Elem()
		d.decode(e.value, item, e.at)
		// An entry whose text could not be read must not pass for an empty one.
		if item.Kind() != reflect.String || item.String() != "" || isEmptyText(follow(e.value)) {
			v.SetMapIndex(reflect.ValueOf(e.key).Convert(v.Type().Key()), item)
		}
	}
}

func isEmptyText(n *yaml.Node) bool {
	return n.Kind == yaml.ScalarNode && n.Value == "" && checkMarkup(n) == nil &&
		(n.Style&yaml.TaggedStyle == 0 || n.Tag == "!!str")
}

func (d *decoder) decodeList(n *yaml.Node, v reflect.Value, at Position) {
	switch {
	case n.Kind == yaml.ScalarNode && v.Type().Elem().Kind() == reflect.String:
		words := strings.Fields(strings.ReplaceAll(n.Value, ",", " "))
		d.errs.Add(at, "must be a list with one item for each word, such as %s", Quote("["+strings.Join(words, ", ")+"]"))
	case n.Kind != yaml.SequenceNode:
		d.errs.Add(at, "must be a list, not %s; start each item with a dash", describe(n))
	default:
		v.Set(reflect.MakeSlice(v.Type(), 0, len(n.Content))) // An empty list is not one that was left out.
		for i, item := range n.Content {
			itemAt := at.Index(i)
			at.lines[itemAt.path] = item.Line
			v.Set(reflect.Append(v, reflect.Zero(v.Type().Elem())))
			d.decode(item, v.Index(i), itemAt)
		}
	}
}

func describe(n *yaml.Node) string {
	switch n.Kind {
	case yaml.MappingNode:
		return "a mapping"
	case yaml.SequenceNode:
		return "a list"
	default:
		return Quote(n.Value)
	}
}
