// Package rule decides which of the configuration's rules an upload starts, and with what request. It does no I/O.
package rule

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/agent/protocol"
	"github.com/chutejobs/chute/internal/job"
	"github.com/chutejobs/chute/internal/spec/config"
	"github.com/chutejobs/chute/internal/spec/document"
	"github.com/chutejobs/chute/internal/spec/pattern"
	"github.com/chutejobs/chute/internal/spec/request"
)

// Verdict is a rule's answer to an object.
type Verdict struct {
	Rule *config.Rule
	// WhyNot is empty if the rule starts a job.
	WhyNot string
	// Objects starts with the job's payload. For a set it has every file, but
	// only by name until Complete has been called. For a shared file it has those that all its sets have.
	Objects []Object

	// globs has the glob of each object.
	globs    []pattern.Glob
	captured map[string]string
	inbox    string
	// shared, unless nil, is the shared file whose sets are yet to be found.
	shared *Object
	// fault, unless nil, is why the job is rejected.
	fault error
}

// Evaluate returns each rule's verdict, in the rules' order. An object that can be
// more than one file of a rule's set has a verdict for each.
func Evaluate(cfg *config.Config, inbox string, o Object) (verdicts []Verdict) {
	for i := range cfg.Rules {
		r, whyNot, before := &cfg.Rules[i], "", len(verdicts)
		for _, glob := range r.Globs() {
			captured, matches := glob.Match(o.Name)
			switch why := cmp.Or(outOfReach(r, inbox, o), unmatched(r, matches), unfit(r, glob, o)); {
			case why == "":
				verdicts = append(verdicts, matched(r, inbox, glob, o, captured))
			case whyNot == "" || matches:
				whyNot = why
			}
		}
		if len(verdicts) == before {
			verdicts = append(verdicts, Verdict{Rule: r, WhyNot: whyNot})
		}
	}
	return verdicts
}

func outOfReach(r *config.Rule, inbox string, o Object) string {
	switch {
	case watched(*r, inbox) != o.Bucket:
		return "it watches gs://" + watched(*r, inbox)
	case Ignored(o):
		return "folder markers and temporary upload parts start nothing"
	case o.Bucket == inbox && protocol.IsJobFile(o.Name):
		return "a job file in the inbox is a request of its own"
	}
	return ""
}

func unmatched(r *config.Rule, matches bool) string {
	if matches {
		return ""
	}
	var globs []string
	for _, glob := range r.Globs() {
		globs = append(globs, glob.String())
	}
	return "the name does not match " + strings.Join(globs, " or ")
}

// unfit applies the conditions other than the name. In a set, a marker or a shared file has only to exist.
func unfit(r *config.Rule, glob pattern.Glob, o Object) string {
	for _, excluded := range r.Exclude {
		if _, matches := excluded.Match(o.Name); matches {
			return "the name is excluded by " + excluded.String()
		}
	}
	if part := stagingPart(glob, o.Name); part != "" {
		return fmt.Sprintf("%s marks an object that its writer has not finished, and the glob does not spell that out",
			document.Quote(part))
	}
	mediaType, _, _ := strings.Cut(strings.ToLower(o.ContentType), ";")
	hasType, _ := path.Match(strings.ToLower(r.ContentType), strings.TrimSpace(mediaType)) // The configuration has been checked.
	switch {
	case o.Size == 0 && glob.NamesAFile() && len(r.Files) > 0:
	case r.Shares(glob):
	case o.Size == 0 && !glob.NamesAFile() && !r.Empty:
		return "it is empty, and the rule does not say `empty: true`"
	case r.ContentType != "" && !hasType:
		return fmt.Sprintf("its content type is %s, not %s", document.Quote(o.ContentType), r.ContentType)
	case o.Size < int64(r.MinSize):
		return fmt.Sprintf("it has %s, less than minSize", job.FormatBytes(o.Size))
	case r.MaxSize > 0 && o.Size > int64(r.MaxSize):
		return fmt.Sprintf("it has %s, more than maxSize", job.FormatBytes(o.Size))
	}
	return ""
}

// matched is the verdict on an object that one of the rule's globs takes.
func matched(r *config.Rule, inbox string, glob pattern.Glob, o Object, captured map[string]string) Verdict {
	v := Verdict{Rule: r, captured: captured, inbox: inbox}
	if len(r.Files) == 0 {
		v.Objects = []Object{o}
		return v
	}
	if r.Shares(glob) {
		v.shared = &o
	}
	for _, member := range r.Globs() {
		if name, isWhole := member.Prefix(captured); isWhole {
			v.Objects = append(v.Objects, Object{Bucket: o.Bucket, Name: name})
			v.globs = append(v.globs, member)
		}
	}
	return v
}

// NeedsFiles reports whether the verdict stands only if Complete confirms it.
func (v Verdict) NeedsFiles() bool { return v.WhyNot == "" && len(v.Rule.Files) > 0 }

// Complete gives the verdict on a set, from those of its files that exist now, by name.
// It does not depend on which of them came last.
func (v Verdict) Complete(found map[string]Object) Verdict {
	v.Objects = slices.Clone(v.Objects)
	for i, glob := range v.globs {
		o, exists := found[v.Objects[i].Name]
		why := "it is not there"
		if exists {
			why = cmp.Or(unfit(v.Rule, glob, o), v.misfit(glob, o))
		}
		if why != "" {
			return Verdict{Rule: v.Rule, WhyNot: fmt.Sprintf("the set waits for %s: %s", v.Objects[i].Location(), why)}
		}
		v.Objects[i] = o
	}
	if !v.IsShared() {
		v.captured, _ = v.globs[0].Match(v.Objects[0].Name)
	}
	return v
}

// FirstUnder returns the name of the job's first object that starts with prefix and is not shared,
// so that a listing meets each set once.
func (v Verdict) FirstUnder(prefix string) string {
	for i, o := range v.Objects {
		isShared := len(v.globs) > 0 && v.Rule.Shares(v.globs[i])
		if !isShared && strings.HasPrefix(o.Name, prefix) {
			return o.Name
		}
	}
	return ""
}

// Request returns the job's request. Beside an error it holds only what a rejection keeps.
func (v Verdict) Request() (request.Request, error) {
	if v.fault != nil {
		var rejected request.Request
		rejected.Name = v.Rule.Name
		return rejected, v.fault
	}
	files := map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(v.Rule.Files)) {
		files[name] = api.Location{Bucket: v.Objects[0].Bucket, Name: v.Rule.Files[name].Name(v.captured)}.String()
	}
	for i, name := range v.Rule.Members() {
		files[name] = v.Objects[i].Location().String()
	}
	var errs document.Errors
	lookUp := func(variable string) (string, error) { return valueOf(variable, v.Objects[0], v.captured) }
	req := v.Rule.Request(lookUp, files, &errs)
	if err := errs.Err(); err != nil {
		return req.Identity(), fmt.Errorf("the rule %s cannot run %s: %w", v.Rule.Name, document.Quote(v.Objects[0].Name), err)
	}
	return req, nil
}
