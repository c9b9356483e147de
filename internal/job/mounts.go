package job

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/chutejobs/chute/api"
)

// plainFolders matches the leading folders of a name that mean nothing to a shell or a parser of options.
var plainFolders = regexp.MustCompile(`^(?:[\w.=][\w.=-]*/)*`)

// SplitPlain divides a folder into the part that is safe in a mount's options, and the
// path from there on, which has no final slash and is empty if all of it is safe.
func SplitPlain(l api.Location) (plain api.Location, rest string) {
	name := plainFolders.FindString(l.Name)
	return api.Location{Bucket: l.Bucket, Name: name}, strings.TrimSuffix(l.Name[len(name):], "/")
}

// Locations lists the payload, the workdir and every input and output, the tasks' too, in no order.
func (s *Spec) Locations() []api.Location {
	all := slices.AppendSeq(s.outputLocations(), maps.Values(s.Inputs))
	for _, task := range s.tasks() {
		all = slices.AppendSeq(all, maps.Values(task.Inputs))
	}
	if s.Payload != nil {
		all = append(all, *s.Payload)
	}
	if workdir := s.Workdir(); workdir != nil {
		all = append(all, workdir.URI)
	}
	return all
}

func (s *Spec) outputLocations() []api.Location {
	all := slices.Collect(maps.Values(s.Outputs))
	for _, task := range s.tasks() {
		all = slices.AppendSeq(all, maps.Values(task.Outputs))
	}
	return all
}

// needsFormat2ToMount counts a folder with a comma, which a reader of format 1 would put in a mount's options.
func (s *Spec) needsFormat2ToMount() bool {
	hasComma := func(output api.Location) bool { return strings.Contains(output.Folder().Name, ",") }
	return len(s.BillingProjects) > 0 || slices.ContainsFunc(s.outputLocations(), hasComma)
}
