package protocol

import (
	"regexp"
	"strings"
)

var markerName = regexp.MustCompile(`(?i)(?:^|/)_?(?:success|done)$|\.(?:success|done)$`)

// IsMarker reports whether a name or a glob is, by convention, that of a file
// which a job writes last to say that its other files are whole.
func IsMarker(name string) bool { return markerName.MatchString(name) }

// IsJobFile reports whether an object of this name in the inbox is a request.
func IsJobFile(objectName string) bool {
	name := strings.ToLower(objectName)
	return strings.HasSuffix(name, ".job.yaml") || strings.HasSuffix(name, ".job.yml") || strings.HasSuffix(name, ".job.json")
}
