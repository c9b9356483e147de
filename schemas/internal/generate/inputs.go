package main

import (
	"encoding/json"
	"maps"
	"reflect"

	"github.com/invopop/jsonschema"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/backend/batch"
	"github.com/chutejobs/chute/internal/backend/gke"
	"github.com/chutejobs/chute/internal/spec/catalog"
	"github.com/chutejobs/chute/internal/spec/config"
	"github.com/chutejobs/chute/internal/spec/pattern"
	"github.com/chutejobs/chute/internal/spec/request"
)

// inputReflector describes what users write, where unknown fields are errors.
func inputReflector(comments map[string]string) *jsonschema.Reflector {
	return &jsonschema.Reflector{
		Anonymous:                  true,
		ExpandedStruct:             true,
		RequiredFromJSONSchemaTags: true,
		CommentMap:                 comments,
		Mapper:                     inputScalar,
		Namer:                      definitionName,
	}
}

// definitionName tells a target's batch and gke from a request's.
func definitionName(t reflect.Type) string {
	switch t {
	case reflect.TypeFor[batch.Config]():
		return "BatchTarget"
	case reflect.TypeFor[gke.Config]():
		return "GKETarget"
	}
	return t.Name()
}

func inputScalar(t reflect.Type) *jsonschema.Schema {
	switch t {
	case reflect.TypeFor[string]():
		// The parser takes 8 and true as the text that was typed.
		return &jsonschema.Schema{Extras: types("string", "number", "boolean")}
	case reflect.TypeFor[api.CPU]():
		return &jsonschema.Schema{Extras: types("string", "number"), Pattern: api.CPUPattern, ExclusiveMinimum: json.Number("0")}
	case reflect.TypeFor[config.CPULimit]():
		return &jsonschema.Schema{Extras: types("string", "number"), Pattern: api.CPUPattern, Minimum: json.Number("0")}
	case reflect.TypeFor[config.MemoryLimit]():
		return &jsonschema.Schema{
			Extras:  types("string", "number"),
			Pattern: "^0$|" + api.BytesPattern,
			Maximum: json.Number("0"),
		}
	case reflect.TypeFor[api.Accelerator](), reflect.TypeFor[catalog.Accelerator]():
		return &jsonschema.Schema{Type: "string", Examples: []any{"l4", "a100-80gb:8", "v5e-8", "v6e-4x4"}}
	case reflect.TypeFor[pattern.Glob]():
		return &jsonschema.Schema{Type: "string"}
	case reflect.TypeFor[api.Bytes](), reflect.TypeFor[api.ObjectSize]():
		return &jsonschema.Schema{Type: "string", Pattern: api.BytesPattern}
	case reflect.TypeFor[api.Duration]():
		return &jsonschema.Schema{Type: "string", Pattern: api.DurationPattern, MinLength: new(uint64(1))}
	}
	return nil
}

// types states several types, for which Schema.Type has no room.
func types(names ...string) map[string]any {
	return map[string]any{"type": names}
}

func requestSchema(comments map[string]string) *jsonschema.Schema {
	schema := inputReflector(comments).Reflect(api.Request{})
	schema.Title = "Chute job request"
	constrainRequest(schema, schema.Definitions)
	return schema
}

func constrainRequest(schema *jsonschema.Schema, defs jsonschema.Definitions) {
	constrainJob(schema)
	// Each of a pipeline's steps can have an image of its own.
	schema.AnyOf = []*jsonschema.Schema{{Required: []string{"image"}}, {Required: []string{"steps"}}}
	steps := property(schema, "steps")
	steps.MinProperties, steps.MaxProperties = new(uint64(1)), new(uint64(request.MaxSteps))
	steps.PropertyNames = &jsonschema.Schema{Pattern: request.StepPattern}

	step := defs["Step"]
	constrainJob(step)
	for _, ofPipeline := range []string{"name", "key", "after", "each", "steps"} {
		step.Properties.Delete(ofPipeline)
	}
	property(step, "needs").UniqueItems = true
	property(defs["Each"], "values").MaxItems = new(uint64(request.MaxItems))
	for _, source := range []string{"rows", "files", "values"} {
		defs["Each"].OneOf = append(defs["Each"].OneOf, &jsonschema.Schema{Required: []string{source}})
	}
}

func constrainJob(schema *jsonschema.Schema) {
	property(schema, "image").MinLength = new(uint64(1))
	property(schema, "targets").UniqueItems = true
	property(schema, "inputs").MaxProperties = new(uint64(request.MaxInputs))
	property(schema, "outputs").MaxProperties = new(uint64(request.MaxOutputs))
	property(schema, "labels").MaxProperties = new(uint64(request.MaxLabels))
	for _, name := range []string{"env", "secrets", "inputs", "outputs"} {
		property(schema, name).PropertyNames = &jsonschema.Schema{
			Pattern: request.VariablePattern,
			Not:     &jsonschema.Schema{Pattern: request.ReservedPattern},
		}
	}
	// The parser takes an empty script or list as one that was left out.
	script, words := jsonschema.NewProperties(), jsonschema.NewProperties()
	script.Set("script", &jsonschema.Schema{MinLength: new(uint64(1))})
	words.Set("command", &jsonschema.Schema{MaxItems: new(uint64(0))})
	words.Set("args", &jsonschema.Schema{MaxItems: new(uint64(0))})
	schema.If = &jsonschema.Schema{Required: []string{"script"}, Properties: script}
	schema.Then = &jsonschema.Schema{Properties: words}
}

func configSchema(comments map[string]string) *jsonschema.Schema {
	schema := inputReflector(comments).Reflect(config.Config{})
	schema.Title = "Chute configuration"
	defs := schema.Definitions
	addBackends(defs, comments)
	constrainRequest(defs["Request"], defs)
	property(schema, "installation").Pattern = config.InstallationPattern
	property(defs["Target"], "name").Pattern = config.NamePattern
	property(defs["BatchTarget"], "region").Pattern = batch.RegionPattern
	property(defs["Rule"], "name").Pattern = config.NamePattern
	property(defs["Rule"], "job").Not = &jsonschema.Schema{Required: []string{"key"}}
	return schema
}

// addBackends adds the fields that targets and secrets get from the drivers that Chute ships.
func addBackends(defs jsonschema.Definitions, comments map[string]string) {
	for _, backend := range []struct {
		settings       config.TargetSettings
		target, secret string
	}{
		{new(batch.Config), "Runs jobs on Google Batch.", "A Secret Manager version, as projects/P/secrets/S/versions/V."},
		{new(gke.Config), "Runs jobs on a Kubernetes cluster.", "A key of a Secret in the target's namespace, as NAME/KEY."},
	} {
		reflector := inputReflector(comments)
		reflector.ExpandedStruct = false
		own := reflector.Reflect(backend.settings)
		maps.Copy(defs, own.Definitions)
		defs["Target"].Properties.Set(backend.settings.Kind(), &jsonschema.Schema{Ref: own.Ref, Description: backend.target})
		secret := inputScalar(reflect.TypeFor[string]())
		secret.Description = backend.secret
		defs["Secret"].Properties.Set(backend.settings.Kind(), secret)
	}
}
