package localstorage

import (
	"cmp"
	"io"
	"mime"
	"mime/multipart"
	"net/http"
	"regexp"
	"strings"
)

const metadataHeader = "X-Goog-Meta-"

// singleQuotedBoundary is how gcloud writes a boundary. MIME allows only double quotes, but Cloud Storage takes both.
var singleQuotedBoundary = regexp.MustCompile(`boundary='([^']*)'`)

func (s *Server) upload(w http.ResponseWriter, r *http.Request, at []object) error {
	query := r.URL.Query()
	if query.Has("upload_id") {
		return s.continueUpload(w, r)
	}
	given, content, err := readUpload(r)
	if err != nil {
		return err
	}
	target := object{at[0].bucket, cmp.Or(query.Get("name"), given.Name)}
	if cmp.Or(given.Bucket, target.bucket) != target.bucket || cmp.Or(given.Name, target.name) != target.name {
		return badRequest("the URL and the body of the upload name different objects")
	}
	if err := s.disk.checkName(target.name); err != nil {
		return err
	}
	given.ContentEncoding = cmp.Or(query.Get("contentEncoding"), given.ContentEncoding)
	given.Metadata = withHeaderMetadata(given.Metadata, r.Header)
	if err := given.check(); err != nil {
		return err
	}
	if content == nil {
		return s.startUpload(w, r, target, given)
	}
	created, err := s.create(r, target, content, func(sums *checksums) (attributes, error) {
		attrs := sums.attributes(given.editable)
		return attrs, checkSums(attrs, given, r.Header)
	})
	if err != nil {
		return err
	}
	return reply(w, r, created)
}

// readUpload reads up to the content, which is nil at the start of a resumable upload.
func readUpload(r *http.Request) (given description, content io.Reader, err error) {
	switch uploadType := r.URL.Query().Get("uploadType"); uploadType {
	case "media":
		given.ContentType = r.Header.Get("Content-Type")
		return given, r.Body, nil
	case "multipart":
		return readMultipart(r)
	case "resumable":
		given, err = readDescription(r)
		given.ContentType = cmp.Or(given.ContentType, r.Header.Get("X-Upload-Content-Type"))
		return given, nil, err
	default:
		return given, nil, badRequest("uploadType is %q; use media, multipart or resumable", uploadType)
	}
}

func readMultipart(r *http.Request) (given description, content io.Reader, err error) {
	contentType := singleQuotedBoundary.ReplaceAllString(r.Header.Get("Content-Type"), `boundary="$1"`)
	_, parameters, err := mime.ParseMediaType(contentType)
	if err != nil {
		return given, nil, badRequest("read the upload's Content-Type: %v", err)
	}
	parts := multipart.NewReader(r.Body, parameters["boundary"])
	first, err := parts.NextPart()
	if err != nil {
		return given, nil, badRequest("read the upload's first part: %v", err)
	}
	body, err := readJSON(first)
	if err != nil {
		return given, nil, err
	}
	if given, err = parseDescription(body); err != nil {
		return given, nil, err
	}
	second, err := parts.NextPart()
	if err != nil {
		return given, nil, badRequest("read the upload's second part: %v", err)
	}
	if encoding := second.Header.Get("Content-Transfer-Encoding"); strings.EqualFold(encoding, "base64") {
		return given, nil, notImplemented("Content-Transfer-Encoding: " + encoding)
	}
	given.ContentType = cmp.Or(given.ContentType, second.Header.Get("Content-Type"))
	return given, second, nil
}

func withHeaderMetadata(metadata map[string]string, header http.Header) map[string]string {
	if metadata == nil {
		metadata = map[string]string{}
	}
	for name := range header {
		if key, ok := strings.CutPrefix(name, metadataHeader); ok {
			metadata[strings.ToLower(key)] = header.Get(name)
		}
	}
	return metadata
}
