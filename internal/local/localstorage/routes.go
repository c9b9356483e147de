package localstorage

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"google.golang.org/api/googleapi"
)

// object names an object or, without a name, a bucket.
type object struct{ bucket, name string }

// A route is a call that is served. The groups of its pattern are pairs of a
// bucket and an object name, which it passes to its handler.
type route struct {
	pattern *regexp.Regexp
	handle  func(*Server, http.ResponseWriter, *http.Request, []object) error
}

// fake-gcs-server joins names to its directory unchecked and has calls that
// reach the network or erase everything, so it gets only what is listed here.
// Patterns match the method and the escaped path.
var routes = []route{
	{regexp.MustCompile(`^(?:GET|POST) /storage/v1/b/?$`), (*Server).forward},
	{regexp.MustCompile(`^(?:GET|DELETE) /storage/v1/b/([^/]+)()$`), (*Server).forward},
	{regexp.MustCompile(`^GET /storage/v1/b/([^/]+)()/storageLayout$`), (*Server).forward},
	{regexp.MustCompile(`^GET /storage/v1/b/([^/]+)()/notificationConfigs$`), (*Server).listNotifications},
	{regexp.MustCompile(`^GET /storage/v1/b/([^/]+)()/o/?$`), (*Server).list},
	{regexp.MustCompile(`^DELETE /storage/v1/b/([^/]+)/o/(.+)$`), (*Server).delete},
	{regexp.MustCompile(`^(?:GET|HEAD) (?:/download)?/storage/v1/b/([^/]+)/o/(.+)$`), (*Server).read},
	{regexp.MustCompile(`^(?:POST|PUT) /upload/storage/v1/b/([^/]+)()/o/?$`), (*Server).upload},
	{regexp.MustCompile(`^POST /storage/v1/b/([^/]+)/o/([^/]+)/(?:rewriteTo|copyTo)/b/([^/]+)/o/([^/]+)$`), (*Server).copy},
	{regexp.MustCompile(`^POST /storage/v1/b/([^/]+)/o/([^/]+)/compose$`), (*Server).compose},
	{regexp.MustCompile(`^(?:GET|HEAD) /(?:storage/v1/|_internal/)`), (*Server).unimplemented},
	{regexp.MustCompile(`^(?:GET|HEAD) /([^/]+)/(.+)$`), (*Server).read}, // XML download
}

func (s *Server) serve(w http.ResponseWriter, r *http.Request) {
	s.calls.Add(1)
	if err := s.dispatch(w, s.normalize(r)); err != nil {
		writeError(w, err)
	}
}

func (s *Server) normalize(r *http.Request) *http.Request {
	r = r.Clone(r.Context())
	r.Host = s.addr
	r.Header.Del("Origin") // fake-gcs-server would answer it with permissive CORS headers.
	// Node's client takes the emulator's address as the base URL of the JSON API.
	if r.URL.Path == "/b" || strings.HasPrefix(r.URL.Path, "/b/") {
		r.URL.Path, r.URL.RawPath = "/storage/v1"+r.URL.Path, "/storage/v1"+r.URL.EscapedPath()
	}
	return r
}

func (s *Server) dispatch(w http.ResponseWriter, r *http.Request) error {
	for _, route := range routes {
		groups := route.pattern.FindStringSubmatch(r.Method + " " + r.URL.EscapedPath())
		if groups == nil {
			continue
		}
		var objects []object
		for pair := range slices.Chunk(groups[1:], 2) {
			name, err := url.PathUnescape(pair[1])
			if err != nil {
				return refuse(http.StatusBadRequest, "object name: %v", err)
			}
			if !s.disk.hasBucket(pair[0]) {
				return refuse(http.StatusNotFound, "bucket %q does not exist", pair[0])
			}
			objects = append(objects, object{pair[0], name})
		}
		return route.handle(s, w, r, objects)
	}
	return s.unimplemented(w, r, nil)
}

func (*Server) unimplemented(_ http.ResponseWriter, r *http.Request, _ []object) error {
	return refuse(http.StatusNotImplemented, "local storage does not implement %s %s", r.Method, r.URL.EscapedPath())
}

func (s *Server) forward(w http.ResponseWriter, r *http.Request, _ []object) error {
	s.fake.HTTPHandler().ServeHTTP(w, r)
	return nil
}

func refuse(code int, format string, args ...any) error {
	return &googleapi.Error{Code: code, Message: fmt.Sprintf(format, args...)}
}

func writeError(w http.ResponseWriter, err error) {
	refusal := &googleapi.Error{Code: http.StatusInternalServerError, Message: err.Error()}
	errors.As(err, &refusal)
	var body struct {
		Error struct {
			Code    int    `json:"code"`
			Message string `json:"message"`
		} `json:"error"`
	}
	body.Error.Code, body.Error.Message = refusal.Code, refusal.Message
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(refusal.Code)
	_ = json.NewEncoder(w).Encode(body) // A client that has left needs no reply.
}
