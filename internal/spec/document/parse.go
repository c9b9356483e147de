package document

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v4"
	"go.yaml.in/yaml/v4/plugin/loaderlimits"
)

const (
	nullTag  = "!!null"
	mergeTag = "!!merge"
)

// syntaxError is a fault that keeps the whole document from being read.
type syntaxError struct {
	line    int
	message string
}

func tooDeep(line int) *syntaxError {
	return &syntaxError{line, fmt.Sprintf("nests deeper than the limit of %d levels", MaxDepth)}
}

// parse returns the one document in text, within the limits.
func parse(text []byte) (*yaml.Node, *syntaxError) {
	if problem := checkText(text); problem != nil {
		return nil, problem
	}
	// YAML is not quite a superset of JSON: it has no surrogate pairs, and it
	// refuses or folds some characters that a JSON string may hold.
	read := parseYAML
	if json.Valid(text) {
		read = parseJSON
	}
	root, problem := read(text)
	if problem != nil {
		return nil, problem
	}
	budget := MaxExpandedSize
	return root, checkExpansion(root, 0, &budget)
}

func parseYAML(text []byte) (*yaml.Node, *syntaxError) {
	// A script on the last line reads the same whether or not the editor ended that line.
	if !bytes.HasSuffix(text, []byte("\n")) {
		text = append(bytes.Clone(text), '\n')
	}
	limits := loaderlimits.New(loaderlimits.DepthValue(MaxDepth))
	loader, err := yaml.NewLoader(bytes.NewReader(text), yaml.WithPlugin(limits))
	if err != nil {
		return nil, describeYAML(err, text)
	}
	root := &yaml.Node{Kind: yaml.MappingNode}
	for found := false; ; {
		var doc yaml.Node
		switch err := loader.Load(&doc); {
		case errors.Is(err, io.EOF):
			return root, nil
		case err != nil:
			return nil, describeYAML(err, text)
		case len(doc.Content) == 0 || doc.Content[0].Tag == nullTag:
			// A stray --- opens an empty document.
		case found:
			return nil, &syntaxError{doc.Line, "a second document starts here; put each in a file of its own"}
		default:
			root, found = doc.Content[0], true
		}
	}
}

// checkExpansion walks the tree through its aliases, and stops as soon as the
// budget is spent. An alias to its own parent ends at the depth limit.
func checkExpansion(n *yaml.Node, depth int, budget *int) *syntaxError {
	const separators = 2
	target := follow(n)
	if *budget -= len(target.Value) + separators; *budget < 0 {
		return &syntaxError{n.Line, fmt.Sprintf("aliases expand past the limit of %d MiB", MaxExpandedSize>>20)}
	}
	if target.Kind != yaml.ScalarNode && depth >= MaxDepth {
		return tooDeep(n.Line)
	}
	for _, child := range target.Content {
		if problem := checkExpansion(child, depth+1, budget); problem != nil {
			return problem
		}
	}
	return nil
}

func follow(n *yaml.Node) *yaml.Node {
	if n.Kind == yaml.AliasNode {
		return n.Alias
	}
	return n
}

var topLevelKey = regexp.MustCompile(`(?m)^["']?\w+["']? *:`)

// salvage returns the top-level fields of a broken document that are sound by
// themselves, so that a rejection can still say whose request it was. If the
// text is truncated, its last field is not sound.
func salvage(text []byte, truncated bool) *yaml.Node {
	const maxFields = 64
	root := &yaml.Node{Kind: yaml.MappingNode}
	if strings.HasPrefix(strings.TrimSpace(string(text)), "{") {
		// The JSON reader would replace bytes that are not UTF-8, and so alter a key.
		if start, _ := parseJSON(validStart(text)); start != nil {
			root.Content = start.Content
		}
		return root
	}
	starts := topLevelKey.FindAllIndex(text, maxFields)
	if !truncated {
		starts = append(starts, []int{len(text)})
	}
	for i := 1; i < len(starts); i++ {
		field, problem := parse(text[starts[i-1][0]:starts[i][0]])
		if problem == nil && field.Kind == yaml.MappingNode {
			root.Content = append(root.Content, field.Content...)
		}
	}
	return root
}

// validStart returns text up to its first byte that is not UTF-8.
func validStart(text []byte) []byte {
	if end := bytes.IndexRune(text, utf8.RuneError); end >= 0 && !utf8.Valid(text) {
		return text[:end]
	}
	return text
}
