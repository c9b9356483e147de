package request

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/job"
	"github.com/chutejobs/chute/internal/spec/document"
)

// Copies reports whether the job's files are copied by the agent, and not mounted.
func (r Request) Copies() bool { return r.Staging == api.StagingCopy || r.Pack != nil }

// NeedsAgent reports whether the job, or any job of a pipeline, runs under the agent.
func (r Request) NeedsAgent() bool {
	return slices.ContainsFunc(r.Templates(), func(each Request) bool { return each.Copies() || each.Workdir != "" })
}

const needsCommandForAgent = "needs `command` or `script`, since Chute's agent takes the place of the image's ENTRYPOINT"

func (r Request) validateStaging(errs *document.Errors) {
	// Each role is checked for a command of its own.
	hasCommand := r.Script != "" || len(r.Command) > 0 || len(r.Roles) > 0
	at := r.At.Field("staging")
	CheckChoice(string(r.Staging), []string{string(api.StagingMount), string(api.StagingCopy)}, at, errs)
	if r.Staging == api.StagingCopy && !hasCommand {
		errs.Add(at, needsCommandForAgent)
	}
	if r.Workdir == "" {
		return
	}
	at = r.At.Field("workdir")
	workdir, err := ParseObject(r.Workdir)
	switch {
	case IsLocalFolder(r.Workdir):
		errs.Add(at, "%s is not of the form gs://BUCKET/OBJECT; a local folder works only in a request "+
			"that `chute submit` or `chute drop` sends", document.Quote(r.Workdir))
	case err != nil:
		errs.Check(at, err)
	case !strings.HasSuffix(workdir.URI.Name, ".tar.gz") && !strings.HasSuffix(workdir.URI.Name, ".tgz"):
		errs.Add(at, "must name a .tar.gz archive")
	case !hasCommand:
		errs.Add(at, needsCommandForAgent)
	}
}

const digestMark = "#sha256="

var digestForm = regexp.MustCompile(`^[0-9a-f]{64}$`)

// ParseObject reads gs://BUCKET/OBJECT, which may be followed by #sha256=DIGEST.
func ParseObject(text string) (job.Object, error) {
	uri, digest, hasDigest := strings.Cut(text, digestMark)
	path, err := ParsePath(uri)
	at := api.Location{Bucket: path.Bucket, Name: path.Object}
	switch {
	case !strings.HasPrefix(uri, "gs://") || err == nil && at.IsFolder():
		err = fmt.Errorf("%s is not of the form gs://BUCKET/OBJECT%sDIGEST", document.Quote(text), digestMark)
	case hasDigest && !digestForm.MatchString(digest):
		err = errors.New("its digest must be the 64 lower-case hexadecimal digits that sha256sum prints")
	}
	return job.Object{URI: at, SHA256: digest}, err
}

// FormatObject returns the text that ParseObject reads, for an object with a digest.
func FormatObject(object job.Object) string { return object.URI.String() + digestMark + object.SHA256 }

// CodeFolder is the folder of the work bucket in which submitters put workdirs.
const CodeFolder = "code/"

// PlaceCode returns the place in the work bucket for a workdir's archive.
func PlaceCode(workBucket string, archive []byte, now time.Time) job.Object {
	return place(workBucket, CodeFolder, ".tar.gz", archive, now)
}

const callsFolder = CodeFolder + "calls/"

// PlaceCall returns the place in the work bucket for a Python function's code or arguments.
func PlaceCall(workBucket string, pickled []byte, now time.Time) api.Location {
	return place(workBucket, callsFolder, "", pickled, now).URI
}

// callInputs are the inputs in which the Python package gives addresses from PlaceCall.
var callInputs = []string{"CALL_CODE", "CALL_ARGUMENTS"}

// callPlace matches an address from PlaceCall, and captures its digest.
var callPlace = regexp.MustCompile(`^gs://[^/]+/` + callsFolder + `\d{4}-\d\d-\d\d/([0-9a-f]{64})$`)

// place names an object by its content. The day is in the name because an object expires by its age,
// and a submitter cannot renew one.
func place(workBucket, folder, extension string, content []byte, now time.Time) job.Object {
	digest := job.SHA256(content)
	name := folder + now.UTC().Format(time.DateOnly) + "/" + digest + extension
	return job.Object{URI: api.Location{Bucket: workBucket, Name: name}, SHA256: digest}
}

// withWorkdirs returns a copy in which the workdir, and each step's, is what edit makes of it.
func (r Request) withWorkdirs(edit func(string) string) Request {
	r.Workdir, r.Steps = edit(r.Workdir), maps.Clone(r.Steps)
	for name, step := range r.Steps {
		step.Workdir = edit(step.Workdir)
		r.Steps[name] = step
	}
	return r
}

// Fingerprint is the same for requests that mean the same. An object with a digest counts by that, whatever day it was sent.
func (r Request) Fingerprint() string {
	content := func(text string) string {
		if _, digest, hasDigest := strings.Cut(text, digestMark); hasDigest {
			return digest
		}
		return text
	}
	r = r.withWorkdirs(content)
	r.Inputs = maps.Clone(r.Inputs)
	for _, name := range callInputs {
		if match := callPlace.FindStringSubmatch(r.Inputs[name]); match != nil {
			r.Inputs[name] = callsFolder + match[1]
		}
	}
	if r.Array != nil {
		r.Array = new(*r.Array)
		r.Array.Table = content(r.Array.Table)
	}
	return job.Digest(r.JSON())
}
