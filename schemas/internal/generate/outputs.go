package main

import (
	"reflect"

	"github.com/invopop/jsonschema"

	"github.com/chutejobs/chute/api"
)

// outputSchema describes what Chute writes. Later versions may add fields and
// reasons, so neither is closed.
func outputSchema[T api.Job | api.Summary](comments map[string]string, inState func(api.State) bool) *jsonschema.Schema {
	r := jsonschema.Reflector{
		Anonymous:                 true,
		ExpandedStruct:            true,
		AllowAdditionalProperties: true,
		CommentMap:                comments,
		Mapper:                    outputScalar,
	}
	schema := r.ReflectFromType(reflect.TypeFor[T]())
	state := property(schema, "state")
	for _, s := range api.States() {
		if inState(s) {
			state.Enum = append(state.Enum, s)
		}
	}
	return schema
}

func outputScalar(t reflect.Type) *jsonschema.Schema {
	if t == reflect.TypeFor[api.Location]() {
		return &jsonschema.Schema{Type: "string", Pattern: "^gs://"}
	}
	return nil
}

func jobSchema(comments map[string]string) *jsonschema.Schema {
	schema := outputSchema[api.Job](comments, func(api.State) bool { return true })
	schema.Title = "Chute job record"
	return schema
}

func eventSchema(comments map[string]string) *jsonschema.Schema {
	schema := outputSchema[api.Summary](comments, api.State.Terminal)
	schema.Title = "Chute completion event body"
	schema.Required = append(schema.Required, "finishedAt")
	return schema
}
