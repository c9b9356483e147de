package rule

import (
	"fmt"
	"path"
	"strconv"
	"strings"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/spec/config"
	"github.com/chutejobs/chute/internal/spec/document"
)

// Object is an uploaded object. As JSON it is spelled as Cloud Storage spells it.
type Object struct {
	Bucket      string            `json:"bucket"`
	Name        string            `json:"name"`
	Generation  int64             `json:"generation,string"`
	Size        int64             `json:"size,string"`
	ContentType string            `json:"contentType,omitempty"`
	Metadata    map[string]string `json:"metadata,omitempty"`
}

// Location returns where the object is.
func (o Object) Location() api.Location { return api.Location{Bucket: o.Bucket, Name: o.Name} }

// Stem returns the object's name within its folder, without its last extension.
func (o Object) Stem() string { return strings.TrimSuffix(o.Location().Base(), o.extension()) }

func (o Object) extension() string { return path.Ext(strings.TrimLeft(o.Location().Base(), ".")) }

// Ignored reports whether an object is a folder marker or a temporary part of
// a parallel upload. Those start nothing, whatever their names end in.
func Ignored(o Object) bool {
	return strings.HasSuffix(o.Name, "/") ||
		strings.HasSuffix(o.Name, "_$folder$") ||
		strings.Contains(o.Name, "gcloud/tmp/parallel_composite_uploads/") ||
		strings.Contains(o.Name, "gsutil/tmp/parallel_composite_uploads/")
}

func valueOf(variable string, o Object, captured map[string]string) (string, error) {
	if capture, isCapture := strings.CutPrefix(variable, config.MatchPrefix); isCapture {
		return captured[capture], nil
	}
	if key, isMetadata := strings.CutPrefix(variable, config.MetadataPrefix); isMetadata {
		value, isSet := o.Metadata[key]
		if !isSet {
			return "", fmt.Errorf("the object has no metadata %s", document.Quote(key))
		}
		return value, nil
	}
	at := o.Location()
	return map[string]string{
		"object.name":       o.Name,
		"object.bucket":     o.Bucket,
		"object.dir":        strings.TrimSuffix(at.Folder().Name, "/"),
		"object.base":       at.Base(),
		"object.stem":       o.Stem(),
		"object.ext":        strings.TrimPrefix(o.extension(), "."),
		"object.generation": strconv.FormatInt(o.Generation, 10),
		"object.size":       strconv.FormatInt(o.Size, 10),
		"object.uri":        at.String(),
	}[variable], nil
}
