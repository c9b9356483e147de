package localstorage

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"time"

	storagev1 "google.golang.org/api/storage/v1"
)

const (
	// maxMetadataBytes leaves room for the rest of an object's attributes in
	// the 4 KiB that ext4 gives a file's extended attributes.
	maxMetadataBytes = 2 << 10
	defaultType      = "application/octet-stream"
	defaultClass     = "STANDARD"
)

// editable is the part of an object's attributes that clients choose.
type editable struct {
	CacheControl       string            `json:"cacheControl,omitempty"`
	ContentDisposition string            `json:"contentDisposition,omitempty"`
	ContentEncoding    string            `json:"contentEncoding,omitempty"`
	ContentLanguage    string            `json:"contentLanguage,omitempty"`
	ContentType        string            `json:"contentType,omitempty"`
	CustomTime         string            `json:"customTime,omitempty"`
	Metadata           map[string]string `json:"metadata,omitempty"`
	StorageClass       string            `json:"storageClass,omitempty"`
}

func (e editable) check() error {
	size := len(e.ContentDisposition)
	for key, value := range e.Metadata {
		size += len(key) + len(value) + len(`"":"",`)
	}
	if size > maxMetadataBytes {
		return badRequest("the object has %d bytes of metadata; local storage keeps at most %d", size, maxMetadataBytes)
	}
	if _, err := time.Parse(time.RFC3339, e.CustomTime); e.CustomTime != "" && err != nil {
		return badRequest("customTime: %v", err)
	}
	return nil
}

// attributes are what is stored with an object's content. The zero value stands for an absent object.
type attributes struct {
	editable
	Crc32c         string `json:"crc32c"`
	Md5Hash        string `json:"md5Hash,omitempty"`
	ComponentCount int64  `json:"componentCount,omitempty"`
	Created        string `json:"created"`
	Updated        string `json:"updated"`
	Generation     int64  `json:"generation"`
	Metageneration int64  `json:"metageneration"`
	Size           int64  `json:"-"`
}

// decodeAttributes also reads those of earlier releases, which have no metageneration and spell out an unset time.
func decodeAttributes(encoded []byte) (attributes, error) {
	attrs := attributes{Metageneration: 1}
	err := json.Unmarshal(encoded, &attrs)
	if attrs.CustomTime == timestamp(time.Time{}) {
		attrs.CustomTime = ""
	}
	return attrs, err
}

func (a attributes) exists() bool { return a.Generation != 0 }

func (a attributes) etag() string { return fmt.Sprintf("%x-%x", a.Generation, a.Metageneration) }

// asNewGeneration returns the attributes of an object that is created now, in place of the generation previous.
func (a attributes) asNewGeneration(now time.Time, previous int64) attributes {
	a.Generation, a.Metageneration = max(now.UnixMicro(), previous+1), 1
	a.Created, a.Updated = timestamp(now), timestamp(now)
	a.ContentType, a.StorageClass = cmp.Or(a.ContentType, defaultType), cmp.Or(a.StorageClass, defaultClass)
	return a
}

func timestamp(t time.Time) string { return t.UTC().Format("2006-01-02T15:04:05.999999Z") }

// resource describes an object as the JSON API does.
func (s *Server) resource(o object, a attributes) *storagev1.Object {
	path := "/storage/v1/b/" + o.bucket + "/o/" + url.PathEscape(o.name)
	return &storagev1.Object{
		Kind: "storage#object", Id: fmt.Sprintf("%s/%s/%d", o.bucket, o.name, a.Generation),
		SelfLink:  "http://" + s.addr + path,
		MediaLink: fmt.Sprintf("http://%s/download%s?generation=%d&alt=media", s.addr, path, a.Generation),
		Bucket:    o.bucket, Name: o.name, Size: uint64(a.Size), ForceSendFields: []string{"Size"},
		Generation: a.Generation, Metageneration: a.Metageneration, Etag: a.etag(),
		Crc32c: a.Crc32c, Md5Hash: a.Md5Hash, ComponentCount: a.ComponentCount,
		TimeCreated: a.Created, TimeFinalized: a.Created, TimeStorageClassUpdated: a.Created, Updated: a.Updated,
		CacheControl: a.CacheControl, ContentDisposition: a.ContentDisposition, ContentEncoding: a.ContentEncoding,
		ContentLanguage: a.ContentLanguage, ContentType: a.ContentType, CustomTime: a.CustomTime,
		Metadata: a.Metadata, StorageClass: a.StorageClass,
	}
}

// description is what a request says of the object that it writes.
type description struct {
	editable
	Name, Bucket    string
	Crc32c, Md5Hash string
}

// unservedObjectFields would change how an object behaves. Any other field is kept, or is only for output.
var unservedObjectFields = []string{
	"acl", "contexts", "customerEncryption", "eventBasedHold", "kmsKeyName", "retention", "temporaryHold",
}

func parseDescription(body []byte) (description, error) {
	var d description
	if len(body) == 0 {
		return d, nil
	}
	if err := refuseFields(body, func(name string) bool { return slices.Contains(unservedObjectFields, name) }); err != nil {
		return d, err
	}
	if err := json.Unmarshal(body, &d); err != nil {
		return d, badRequest("read the object's description: %v", err)
	}
	return d, d.check()
}

func readDescription(r *http.Request) (description, error) {
	body, err := readJSON(r.Body)
	if err != nil {
		return description{}, err
	}
	return parseDescription(body)
}

// refuseFields fails if the JSON object gives a value to a field that is unserved.
func refuseFields(body []byte, unserved func(name string) bool) error {
	var fields map[string]any
	if err := json.Unmarshal(body, &fields); err != nil {
		return badRequest("read the request's body: %v", err)
	}
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		if unserved(name) && hasValue(fields[name]) {
			return notImplemented("the field " + name)
		}
	}
	return nil
}

// hasValue reports whether decoded JSON holds more than zero values, which clients send for what they leave unset.
func hasValue(value any) bool {
	switch value := value.(type) {
	case map[string]any:
		return slices.ContainsFunc(slices.Collect(maps.Values(value)), hasValue)
	case []any:
		return len(value) > 0
	}
	return value != nil && value != false && value != "" && value != 0.0
}
