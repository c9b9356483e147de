// Command generate writes the JSON Schemas. It runs in the folder that holds them.
package main

import (
	"encoding/json"
	"fmt"
	"log"
	"os"
	"strings"

	"github.com/invopop/jsonschema"
)

func main() {
	files, err := generate()
	if err != nil {
		log.Fatal(err)
	}
	for name, content := range files {
		if err := os.WriteFile(name, content, 0o644); err != nil {
			log.Fatal(err)
		}
	}
}

// generate returns the content of each file, by its name.
func generate() (map[string][]byte, error) {
	comments, err := readComments("api", "internal/spec/config", "internal/backend/batch", "internal/backend/gke")
	if err != nil {
		return nil, err
	}
	files := map[string][]byte{}
	for name, schema := range map[string]*jsonschema.Schema{
		"request.schema.json": requestSchema(comments),
		"config.schema.json":  configSchema(comments),
		"job.schema.json":     jobSchema(comments),
		"event.schema.json":   eventSchema(comments),
	} {
		content, err := json.MarshalIndent(schema, "", "  ")
		if err != nil {
			return nil, fmt.Errorf("encode %s: %w", name, err)
		}
		files[name] = append(content, '\n')
	}
	return files, nil
}

// readComments returns the comments on the types and fields of packages.
func readComments(packages ...string) (map[string]string, error) {
	var r jsonschema.Reflector
	for _, name := range packages {
		if err := r.AddGoComments("github.com/chutejobs/chute/schemas", "../"+name); err != nil {
			return nil, fmt.Errorf("read the comments of package %s: %w", name, err)
		}
	}
	for name, comment := range r.CommentMap {
		r.CommentMap[name] = strings.Join(strings.Fields(comment), " ")
	}
	return r.CommentMap, nil
}

// property panics on a field that does not exist, so that a rename cannot drop a constraint.
func property(object *jsonschema.Schema, name string) *jsonschema.Schema {
	schema, ok := object.Properties.Get(name)
	if !ok {
		panic("no property " + name)
	}
	return schema
}
