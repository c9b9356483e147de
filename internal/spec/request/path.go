package request

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/chutejobs/chute/internal/spec/document"
)

const (
	maxObjectName = 1024 // Cloud Storage's limit
	maxSegment    = 255  // a file system's limit
)

// Path is the value of an input or an output.
type Path struct {
	// Bucket is empty if the path is relative to a job file's folder.
	Bucket string
	// Object names a folder if it is empty or ends in a slash.
	Object string
}

// ParsePath reads gs://BUCKET/OBJECT or a relative path. Every character of the
// object's name stands for itself: there are no escapes and no wildcards.
func ParsePath(text string) (Path, error) {
	if rest, ok := strings.CutPrefix(text, "gs://"); ok {
		bucket, object, _ := strings.Cut(rest, "/")
		if err := CheckBucket(bucket); err != nil {
			return Path{}, err
		}
		return Path{bucket, object}, CheckObject(object)
	}
	if err := checkRelative(text); err != nil || text == "." {
		return Path{}, err
	}
	object := strings.TrimPrefix(text, "./")
	return Path{Object: object}, CheckObject(object)
}

// notRelative matches the first segment of a URL or of a path on the user's own machine.
var notRelative = regexp.MustCompile(`(?i)^~?$|:$|^gs:|^[a-z]:\\`)

func checkRelative(text string) error {
	if first, _, _ := strings.Cut(text, "/"); notRelative.MatchString(first) {
		return fmt.Errorf("%s is neither gs://BUCKET/PATH nor a path relative to the job file", document.Quote(text))
	}
	return nil
}

var bucketForm = regexp.MustCompile(`^[a-z0-9][a-z0-9._-]+[a-z0-9]$`)

// CheckBucket refuses what cannot be the name of a bucket.
func CheckBucket(name string) error {
	const maxName, maxPart = 222, 63
	valid := len(name) <= maxName && bucketForm.MatchString(name)
	for part := range strings.SplitSeq(name, ".") {
		valid = valid && part != "" && len(part) <= maxPart
	}
	if !valid {
		return fmt.Errorf("%s is not a bucket name: 3 to 63 lower-case letters, digits, dashes, underscores and dots",
			document.Quote(name))
	}
	return nil
}

// CheckObject refuses the name of an object or folder that cannot be a path
// under its bucket's mount point.
func CheckObject(name string) error {
	switch {
	case name == "":
		return nil
	case len(name) > maxObjectName:
		return fmt.Errorf("the path has %d bytes; the limit is %d", len(name), maxObjectName)
	case strings.ContainsAny(name, "\x00\r\n"):
		return errors.New("the path contains a line break or a NUL byte")
	}
	for segment := range strings.SplitSeq(strings.TrimSuffix(name, "/"), "/") {
		switch {
		case segment == "":
			return errors.New("the path has an empty segment; remove the extra slash")
		case segment == "." || segment == "..":
			return fmt.Errorf("the path has a %s segment; name the place directly", document.Quote(segment))
		case len(segment) > maxSegment:
			return fmt.Errorf("the path has a segment of %d bytes; the limit for a file name is %d", len(segment), maxSegment)
		}
	}
	return nil
}
