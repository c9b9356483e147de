package config

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/job"
	"github.com/chutejobs/chute/internal/spec/document"
	"github.com/chutejobs/chute/internal/spec/pattern"
	"github.com/chutejobs/chute/internal/spec/request"
)

// DefaultMaxPerHour is far more than people upload by hand, and far less than a loop makes.
const DefaultMaxPerHour = 50_000

// Rule starts a job for each uploaded object, or each complete set of files, that it matches.
type Rule struct {
	// The rule's name, and the default name of its jobs.
	Name string `json:"name" jsonschema:"required"`
	// The bucket to watch, without gs://. The default is the inbox.
	Bucket string `json:"bucket,omitempty"`
	// A glob over the whole object name, such as "runs/{run:*}/**/*.{jpg,png}". It excludes files.
	Match pattern.Glob `json:"match,omitzero"`
	// Files that must all be there, by the variable that each becomes an input under. One ending in / is a folder.
	// One with only some of the captures is shared by many sets.
	Files map[string]pattern.Glob `json:"files,omitempty"`
	// Globs of objects that the rule leaves alone.
	Exclude []pattern.Glob `json:"exclude,omitempty"`
	// The content type that objects must have, such as "image/*".
	ContentType string `json:"contentType,omitempty"`
	// The size of the smallest object to take.
	MinSize api.ObjectSize `json:"minSize,omitempty"`
	// The size of the largest object to take.
	MaxSize api.ObjectSize `json:"maxSize,omitempty"`
	// Takes empty objects too. A glob that spells out a file's name always does.
	Empty bool `json:"empty,omitempty"`
	// The rule is paused once it has started more jobs in an hour. The default is 50000, and 0 holds every job.
	MaxPerHour *int64 `json:"maxPerHour,omitempty" jsonschema:"minimum=0"`
	// The request to run, with the object as its payload. It has no key.
	Job request.Request `json:"job" jsonschema:"required"`
}

// JobFiles bounds the job files in the inbox.
type JobFiles struct {
	// Job files are paused once they have started more jobs in an hour. The default is 50000, and 0 holds every job.
	MaxPerHour *int64 `json:"maxPerHour,omitempty" jsonschema:"minimum=0"`
}

// MaxPerHour returns the hourly limit of each trigger, by the name that job.TriggerOf gives it.
func (c *Config) MaxPerHour() map[string]int64 {
	byDefault := new(int64(DefaultMaxPerHour))
	all := map[string]int64{job.JobFilesTrigger: *cmp.Or(c.JobFiles.MaxPerHour, byDefault)}
	for _, r := range c.Rules {
		all[r.Name] = *cmp.Or(r.MaxPerHour, byDefault)
	}
	return all
}

// Members returns the variables of the rule's files, without its folders. The payload's comes first,
// and the others follow in order. The payload is the first file that is not shared.
func (r Rule) Members() []string {
	isFolder := func(name string) bool { return strings.HasSuffix(r.Files[name].String(), "/") }
	names := slices.DeleteFunc(slices.Sorted(maps.Keys(r.Files)), isFolder)
	if i := slices.IndexFunc(names, func(name string) bool { return !r.Shares(r.Files[name]) }); i > 0 {
		return slices.Concat(names[i:i+1], names[:i], names[i+1:])
	}
	return names
}

// Shares reports whether one of the rule's globs lacks a capture of its set, so that many sets have the same file.
func (r Rule) Shares(glob pattern.Glob) bool { return len(glob.Captures()) < len(r.captures()) }

// captures returns the names that any of the rule's files captures, in order.
func (r Rule) captures() []string {
	all := map[string]string{}
	for _, glob := range r.Files {
		maps.Copy(all, glob.Captures())
	}
	return slices.Sorted(maps.Keys(all))
}

// Globs returns the globs of the objects that can start the rule. The first is that of its payload.
func (r Rule) Globs() []pattern.Glob {
	var globs []pattern.Glob
	for _, name := range r.Members() {
		globs = append(globs, r.Files[name])
	}
	if len(globs) == 0 {
		return []pattern.Glob{r.Match}
	}
	return globs
}

func (r Rule) validate(at document.Position, errs *document.Errors) {
	if r.Bucket != "" {
		errs.Check(at.Field("bucket"), request.CheckBucket(r.Bucket))
	}
	switch {
	case len(r.Files) == 0:
		errs.Check(at.Field("match"), checkGlob(r.Match.String()))
	case r.Match.String() != "":
		errs.Add(at.Field("files"), "cannot be used with `match`; keep one or the other")
	default:
		r.validateFiles(at.Field("files"), errs)
	}
	for i, glob := range r.Exclude {
		errs.Check(at.Field("exclude").Index(i), checkGlob(glob.String()))
	}
	if _, err := path.Match(r.ContentType, ""); err != nil || r.ContentType != "" && !strings.Contains(r.ContentType, "/") {
		errs.Add(at.Field("contentType"), "must be a type such as text/csv or image/*, not %s", document.Quote(r.ContentType))
	}
	if r.MaxSize > 0 && r.MaxSize < r.MinSize {
		errs.Add(at.Field("maxSize"), "is below minSize, so nothing could match")
	}
	checkMaxPerHour(r.MaxPerHour, at, errs)
	if r.Job.Key != "" {
		errs.Add(r.Job.At.Field("key"), "cannot be set in a rule: each upload is a job of its own")
	}
	r.validateJob(errs)
}

func checkMaxPerHour(limit *int64, at document.Position, errs *document.Errors) {
	if limit != nil && *limit < 0 {
		errs.Add(at.Field("maxPerHour"), "must not be negative")
	}
}

func (r Rule) validateFiles(at document.Position, errs *document.Errors) {
	switch {
	case len(r.Members()) == 0:
		errs.Add(at, "needs a file, such as a marker, since only an upload can start the rule")
	case r.Shares(r.Globs()[0]):
		errs.Add(at, "needs a file, not a folder, that has every capture (%s), since its name tells one set from another",
			strings.Join(r.captures(), ", "))
	}
	for _, name := range slices.Sorted(maps.Keys(r.Files)) {
		glob, at := r.Files[name], at.Field(name)
		errs.Check(at, request.CheckVariable(name))
		errs.Check(at, checkGlob(strings.TrimSuffix(glob.String(), "/")))
		switch {
		case !glob.IsFixed():
			errs.Add(at,
				"has a wildcard outside a capture; write it like {sample:*} in every file, so that each leads to the others")
		case r.Job.Inputs[name] != "":
			errs.Add(at, "is also set in the job's `inputs`; rename one of the two")
		}
	}
}

func checkGlob(glob string) error {
	switch {
	case glob == "":
		return errors.New(`is required: a glob such as "photos/**/*.jpg"`)
	case strings.HasPrefix(glob, "gs://") || strings.HasPrefix(glob, "/") || strings.HasPrefix(glob, "./"):
		return errors.New("is matched against object names, so it must not start with gs://, / or ./; name a bucket in `bucket`")
	case strings.HasSuffix(glob, "/"):
		return fmt.Errorf("matches only a folder; for the objects in it, write %s", document.Quote(glob+"**"))
	}
	return nil
}
