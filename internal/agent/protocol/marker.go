package protocol

import "regexp"

var markerName = regexp.MustCompile(`(?i)(?:^|/)_?(?:success|done)$|\.(?:success|done)$`)

// IsMarker reports whether a name or a glob is, by convention, that of a file
// which a job writes last to say that its other files are whole.
func IsMarker(name string) bool { return markerName.MatchString(name) }
