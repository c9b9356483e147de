package api

import (
	"fmt"
	"strings"
)

// Location is an object or a folder in Cloud Storage. Its text form is a gs:// URI,
// in which the name stands as it is, without percent-encoding.
type Location struct {
	Bucket string
	// Name is an object's name. A folder's ends in a slash, or is empty for the bucket's root.
	Name string
}

// IsFolder reports whether l is a folder rather than one object.
func (l Location) IsFolder() bool { return l.Name == "" || strings.HasSuffix(l.Name, "/") }

// Folder returns the folder that holds l, or l itself if it is one.
func (l Location) Folder() Location {
	return Location{Bucket: l.Bucket, Name: l.Name[:strings.LastIndex(l.Name, "/")+1]}
}

// Base returns the name of the object within its folder; it is empty for a folder.
func (l Location) Base() string { return l.Name[len(l.Folder().Name):] }

func (l Location) String() string { return "gs://" + l.Bucket + "/" + l.Name }

// MarshalText implements encoding.TextMarshaler.
func (l Location) MarshalText() ([]byte, error) { return []byte(l.String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (l *Location) UnmarshalText(text []byte) (err error) {
	*l, err = ParseLocation(string(text))
	return err
}

// ParseLocation reads gs://BUCKET/NAME.
func ParseLocation(uri string) (Location, error) {
	rest, isURI := strings.CutPrefix(uri, "gs://")
	bucket, name, _ := strings.Cut(rest, "/")
	if !isURI || bucket == "" {
		return Location{}, fmt.Errorf("%q is not of the form gs://BUCKET/NAME", uri)
	}
	return Location{Bucket: bucket, Name: name}, nil
}
