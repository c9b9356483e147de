package localstorage

import (
	"cmp"
	"compress/gzip"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"
)

// download serves an object's content, for the JSON and the XML API alike.
func (s *Server) download(w http.ResponseWriter, r *http.Request, at []object) error {
	content, attrs, err := s.openObject(r, asTarget, at[0])
	if err != nil {
		return err
	}
	defer content.Close()
	if mustDecompress(r, attrs) {
		plain, err := gzip.NewReader(content)
		if err != nil {
			return badRequest("the object's content encoding is gzip, but its content is not: %v", err)
		}
		describe(w.Header(), attrs)
		w.Header().Set("X-Guploader-Response-Body-Transformations", "gunzipped")
		if _, err := io.Copy(w, plain); err != nil { //nolint:gosec // It is streamed, to the client that asked for it.
			panic(http.ErrAbortHandler) // The client must not take a part for the whole.
		}
		return nil
	}
	describe(w.Header(), attrs)
	if attrs.ContentEncoding != "" {
		w.Header().Set("Content-Encoding", attrs.ContentEncoding)
		// ServeContent sets the length of encoded content only for a range.
		w.Header().Set("Content-Length", strconv.FormatInt(attrs.Size, 10))
	}
	modified, _ := time.Parse(time.RFC3339, attrs.Updated) // The zero time is left out.
	http.ServeContent(w, r, "", modified, content)
	return nil
}

// mustDecompress reports whether Cloud Storage would apply decompressive transcoding, which ignores any range.
func mustDecompress(r *http.Request, attrs attributes) bool {
	return attrs.ContentEncoding == "gzip" && !strings.Contains(r.Header.Get("Accept-Encoding"), "gzip") &&
		!strings.Contains(attrs.CacheControl, "no-transform")
}

func describe(header http.Header, attrs attributes) {
	for name, value := range map[string]string{
		"Cache-Control":                  attrs.CacheControl,
		"Content-Disposition":            attrs.ContentDisposition,
		"Content-Language":               attrs.ContentLanguage,
		"Content-Type":                   cmp.Or(attrs.ContentType, defaultType),
		"Etag":                           strconv.Quote(attrs.etag()),
		"X-Goog-Generation":              strconv.FormatInt(attrs.Generation, 10),
		"X-Goog-Metageneration":          strconv.FormatInt(attrs.Metageneration, 10),
		"X-Goog-Storage-Class":           attrs.StorageClass,
		"X-Goog-Stored-Content-Encoding": cmp.Or(attrs.ContentEncoding, "identity"),
		"X-Goog-Stored-Content-Length":   strconv.FormatInt(attrs.Size, 10),
	} {
		if value != "" {
			header.Set(name, value)
		}
	}
	header.Add("X-Goog-Hash", "crc32c="+attrs.Crc32c)
	if attrs.Md5Hash != "" {
		header.Add("X-Goog-Hash", "md5="+attrs.Md5Hash)
	}
	for key, value := range attrs.Metadata {
		header.Set(metadataHeader+key, value)
	}
}
