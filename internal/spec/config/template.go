package config

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/chutejobs/chute/internal/spec/document"
	"github.com/chutejobs/chute/internal/spec/request"
)

// The starts of the variables that have a name of the operator's choosing.
const (
	MetadataPrefix = "object.metadata."
	MatchPrefix    = "match."
)

var objectVariables = []string{
	"object.name",
	"object.bucket",
	"object.dir",
	"object.base",
	"object.stem",
	"object.ext",
	"object.generation",
	"object.size",
	"object.uri",
}

// Request returns the rule's request with its templates filled in and with the
// given files among its inputs. It adds to errs what makes that unfit to run.
func (r Rule) Request(values request.Values, files map[string]string, errs *document.Errors) request.Request {
	req := r.Job.Fill(values, errs)
	if req.Inputs == nil && len(files) > 0 {
		req.Inputs = map[string]string{}
	}
	for name, uri := range files {
		req.Inputs[name] = request.QuotePath(uri)
		if !req.IsPipeline() { // Each of a pipeline's jobs drops the quotes for itself.
			req.Inputs[name] = req.TidyPath(request.Input, req.Inputs[name])
		}
	}
	if req.Name == "" {
		req.Name = r.Name
	}
	req.Validate(errs)
	return req
}

// validateJob checks the templates, and then the request that they give for a harmless object.
func (r Rule) validateJob(errs *document.Errors) {
	checkTemplates(r.Job, checkTemplate, errs)
	known := slices.Clone(objectVariables)
	for _, capture := range slices.Sorted(maps.Keys(r.Globs()[0].Captures())) {
		known = append(known, MatchPrefix+capture)
	}
	files := map[string]string{}
	for name := range r.Files {
		files[name] = "gs://bucket/name"
	}
	r.Request(func(variable string) (string, error) {
		switch key, isMetadata := strings.CutPrefix(variable, MetadataPrefix); {
		case variable == "object.uri":
			return "gs://bucket/name", nil
		case slices.Contains(known, variable) || isMetadata && key != "":
			return "name", nil
		}
		return "", fmt.Errorf("there is no variable %s; %s",
			document.Quote(variable), document.Suggest(variable, append(known, MetadataPrefix+"KEY")))
	}, files, errs)
}

var (
	usesObject = regexp.MustCompile(`\{\{\s*(object|match)\.`)
	// fixedBucket keeps an object's name from choosing the bucket.
	fixedBucket = regexp.MustCompile(`^(gs://([^/{]+|\{\{\s*object\.bucket\s*\}\})(/|$)|\{\{\s*(object|item)\.uri\s*\}\})`)
)

func checkTemplate(kind request.Kind, text string) error {
	switch {
	case kind == request.Code && usesObject.MatchString(text):
		return errors.New("cannot hold a template, since an object's name would then decide what runs; " +
			"put the template in `env`, and use that variable in quotes")
	case isAddress(kind) && !fixedBucket.MatchString(text):
		return errors.New("must start with gs:// and a bucket's name, gs://{{object.bucket}} or {{object.uri}}; " +
			"only a job file has a folder for relative paths")
	}
	return nil
}

func isAddress(kind request.Kind) bool {
	return kind.IsPath() || kind == request.Sheet || kind == request.Glob
}

// checkTemplates checks every value of a job. What a step inherits can be code only in that step.
func checkTemplates(job request.Request, check func(request.Kind, string) error, errs *document.Errors) {
	for _, template := range append(job.Templates(), job) {
		template.Rewrite(func(kind request.Kind, at document.Position, text string) string {
			errs.Check(at, check(kind, text))
			return text
		})
	}
}
