package request

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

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

func (r Request) validateStaging(errs *document.Errors) {
	const needsCommand = "needs `command` or `script`, since Chute's agent takes the place of the image's ENTRYPOINT"
	// Each role is checked for a command of its own.
	hasCommand := r.Script != "" || len(r.Command) > 0 || len(r.Roles) > 0
	at := r.At.Field("staging")
	CheckChoice(string(r.Staging), []string{string(api.StagingMount), string(api.StagingCopy)}, at, errs)
	if r.Staging == api.StagingCopy && !hasCommand {
		errs.Add(at, needsCommand)
	}
	if r.Workdir == "" {
		return
	}
	at = r.At.Field("workdir")
	workdir, err := ParseObject(r.Workdir)
	switch {
	case err != nil:
		errs.Check(at, err)
	case !strings.HasSuffix(workdir.URI.Name, ".tar.gz") && !strings.HasSuffix(workdir.URI.Name, ".tgz"):
		errs.Add(at, "must name a .tar.gz archive")
	case !hasCommand:
		errs.Add(at, needsCommand)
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

// Fingerprint is the same for requests that mean the same. An object with a digest counts by that, wherever it is kept.
func (r Request) Fingerprint() string {
	content := func(text string) string {
		if _, digest, hasDigest := strings.Cut(text, digestMark); hasDigest {
			return digest
		}
		return text
	}
	r.Workdir = content(r.Workdir)
	if r.Array != nil {
		r.Array = new(*r.Array)
		r.Array.Table = content(r.Array.Table)
	}
	return job.Digest(r.JSON())
}
