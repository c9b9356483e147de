package document

import (
	"fmt"
	"strings"

	"go.yaml.in/yaml/v4"
)

// entry is one key of a mapping, with its value.
type entry struct {
	key   string
	value *yaml.Node
	at    Position
}

// entries returns a mapping's entries, merged ones included, and notes their lines.
func (d *decoder) entries(n *yaml.Node, at Position) []entry {
	if n.Tag == nullTag {
		return nil
	}
	return d.appendEntries(nil, n, at, map[string]bool{})
}

// appendEntries adds the keys of n that are not taken. As YAML has it, a
// mapping's own keys win over merged ones, and earlier merges over later ones.
func (d *decoder) appendEntries(entries []entry, n *yaml.Node, at Position, taken map[string]bool) []entry {
	if n.Kind != yaml.MappingNode {
		d.errs.Add(at, "must be a mapping of `name: value` pairs, not %s", describe(n))
		return entries
	}
	var merges []*yaml.Node
	firstLine := map[string]int{}
	for i := 0; i+1 < len(n.Content); i += 2 {
		key, value := follow(n.Content[i]), n.Content[i+1]
		keyAt := at.Field(key.Value)
		fault := Error{File: at.file, Line: n.Content[i].Line, Field: keyAt.path}
		first, repeated := firstLine[key.Value]
		switch {
		case key.Kind != yaml.ScalarNode:
			fault.Field, fault.Message = at.path, "has "+describe(key)+" as a key; put text with braces or brackets in quotes"
			d.errs.add(fault)
			continue
		case checkMarkup(key) != nil:
			fault.Message = checkMarkup(key).Error()
			d.errs.add(fault)
			continue
		case repeated:
			fault.Message = fmt.Sprintf("is already set on line %d; keep one of the two", first)
			d.errs.add(fault)
			continue
		case lacksSpace(key, value):
			fault.Message = "needs a space after the colon"
			d.errs.add(fault)
			continue
		case key.Tag == mergeTag && follow(value).Kind == yaml.SequenceNode:
			merges = follow(value).Content
		case key.Tag == mergeTag:
			merges = []*yaml.Node{value}
		case !taken[key.Value]:
			taken[key.Value] = true
			at.lines[keyAt.path] = fault.Line
			entries = append(entries, entry{key.Value, value, keyAt})
		}
		firstLine[key.Value] = fault.Line
	}
	for _, merge := range merges {
		entries = d.appendEntries(entries, follow(merge), at, taken)
	}
	return entries
}

// lacksSpace spots {a:b}, which YAML reads as the key "a:b" with no value.
func lacksSpace(key, value *yaml.Node) bool {
	return key.Style == 0 && strings.Contains(key.Value, ":") && value.Tag == nullTag && value.Value == "" && value.Style == 0
}
