package request_test

import (
	_ "embed"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/spec/document"
	"github.com/chutejobs/chute/internal/spec/request"
	"github.com/chutejobs/chute/test/fields"
)

//go:embed testdata/request-fields.txt
var requestFields string

var kindNames = map[request.Kind]string{
	request.Text: "text", request.Input: "input", request.Output: "output", request.Code: "code",
	request.Plain: "plain", request.Sheet: "sheet", request.Glob: "glob",
}

const howToClassify = `Decide what a rule's template may do with it, and add it to internal/spec/request/testdata/request-fields.txt.
  Unless it is "literal", Request.Rewrite must edit it as that kind.
  Then check it in Request.Validate, carry it into job.Spec in package resolve, bound it in package policy
  if it can cost money or reach data, and run "make generate".`

func TestEveryFieldOfARequestIsClassified(t *testing.T) {
	classes := fields.ParseList(requestFields)
	for _, field := range fields.Of[api.Request](nil) {
		want, isListed := classes[field.Path]
		delete(classes, field.Path)
		got := "literal"
		request.Request{Request: field.Value}.Rewrite(func(kind request.Kind, _ document.Position, text string) string {
			if text == fields.Sample {
				got = kindNames[kind]
			}
			return text
		})
		if !isListed {
			t.Errorf("the request field %s is not classified.\n%s", field.Path, howToClassify)
		} else if got != want {
			t.Errorf("%s is listed as %q, but Rewrite treats it as %q", field.Path, want, got)
		}
	}
	for path := range classes {
		t.Errorf("%s is listed, but a request no longer has it. Released fields must keep working", path)
	}
}

func TestRewriteKeepsEveryFieldAndChangesOnlyItsCopy(t *testing.T) {
	untouched := fields.Of[api.Request](nil)
	for i, field := range fields.Of[api.Request](nil) {
		original := request.Request{Request: field.Value}
		kept := original.Rewrite(func(_ request.Kind, _ document.Position, text string) string { return text })
		if diff := cmp.Diff(untouched[i].Value, kept.Request); diff != "" {
			t.Errorf("%s: an edit that changes nothing changed the copy (-want +got):\n%s", field.Path, diff)
		}
		original.Rewrite(func(request.Kind, document.Position, string) string { return "edited" })
		if diff := cmp.Diff(untouched[i].Value, original.Request); diff != "" {
			t.Errorf("%s: an edit changed the original (-want +got):\n%s", field.Path, diff)
		}
	}
}
