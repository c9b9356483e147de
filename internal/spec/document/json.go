package document

import (
	"bytes"
	"encoding/json"
	"fmt"

	"go.yaml.in/yaml/v4"
)

// parseJSON reads JSON into the nodes that YAML gives. Beside an error, an
// object or array still holds the members that were complete.
func parseJSON(text []byte) (*yaml.Node, *syntaxError) {
	r := jsonReader{text: text, tokens: json.NewDecoder(bytes.NewReader(text)), line: 1}
	r.tokens.UseNumber()
	return r.value(0)
}

type jsonReader struct {
	text   []byte
	tokens *json.Decoder
	offset int64
	line   int // at offset
}

func (r *jsonReader) next() (json.Token, *syntaxError) {
	token, err := r.tokens.Token()
	if err != nil {
		return nil, &syntaxError{r.line, "is not valid JSON: " + err.Error()}
	}
	end := r.tokens.InputOffset()
	r.line += bytes.Count(r.text[r.offset:end], []byte("\n"))
	r.offset = end
	return token, nil
}

func (r *jsonReader) value(depth int) (*yaml.Node, *syntaxError) {
	token, problem := r.next()
	if problem != nil {
		return nil, problem
	}
	n := &yaml.Node{Kind: yaml.ScalarNode, Line: r.line}
	switch token {
	case json.Delim('{'):
		n.Kind = yaml.MappingNode
		return n, r.members(n, depth)
	case json.Delim('['):
		n.Kind = yaml.SequenceNode
		return n, r.members(n, depth)
	case nil:
		// Unlike YAML's bare word, this is never meant as text.
		n.Tag, n.Style = nullTag, yaml.TaggedStyle
	default:
		n.Value = fmt.Sprint(token)
	}
	return n, nil
}

func (r *jsonReader) members(n *yaml.Node, depth int) *syntaxError {
	if depth >= MaxDepth {
		return tooDeep(r.line)
	}
	for r.tokens.More() {
		member, problem := r.value(depth + 1)
		if problem != nil {
			return problem
		}
		n.Content = append(n.Content, member)
	}
	_, problem := r.next()
	return problem
}
