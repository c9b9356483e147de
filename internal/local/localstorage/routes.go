package localstorage

import (
	"cmp"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
)

// object names an object or, without a name, a bucket.
type object struct{ bucket, name string }

// A handler gets the objects and buckets that the call's path names.
type handler func(*Server, http.ResponseWriter, *http.Request, []object) error

// A route is a call that is served.
type route struct {
	// pattern matches the method and the escaped path. Its groups are pairs of a bucket and an object name.
	pattern *regexp.Regexp
	handle  handler
	// parameters are those that the call honours, besides commonParameters.
	parameters []string
}

func newRoute(pattern string, handle handler, parameters ...string) route {
	return route{regexp.MustCompile("^" + pattern + "$"), handle, strings.Fields(strings.Join(parameters, " "))}
}

const (
	bucketPath = `/storage/v1/b/([^/]+)()`
	objectPath = `/storage/v1/b/([^/]+)/o/(.+)`
	sourcePath = `/storage/v1/b/([^/]+)/o/([^/]+)`

	bucketConditions = "ifMetagenerationMatch ifMetagenerationNotMatch"
	conditions       = "ifGenerationMatch ifGenerationNotMatch " + bucketConditions
	sourceConditions = "sourceGeneration ifSourceGenerationMatch ifSourceGenerationNotMatch " +
		"ifSourceMetagenerationMatch ifSourceMetagenerationNotMatch"
	paging = "prefix maxResults pageToken"
)

var routes = []route{
	newRoute(`GET /storage/v1/b/?`, (*Server).listBuckets, paging, "project returnPartialSuccess"),
	newRoute(`POST /storage/v1/b/?`, (*Server).insertBucket, "project"),
	newRoute(`GET `+bucketPath, (*Server).getBucket, bucketConditions),
	newRoute(`PATCH `+bucketPath, (*Server).patchBucket, bucketConditions),
	newRoute(`DELETE `+bucketPath, (*Server).deleteBucket, bucketConditions),
	newRoute(`GET `+bucketPath+`/storageLayout`, (*Server).getStorageLayout, "prefix"),
	newRoute(`GET `+bucketPath+`/notificationConfigs`, (*Server).listNotifications),
	// No bucket has older versions or managed folders, so asking for them adds nothing.
	newRoute(`GET `+bucketPath+`/managedFolders`, (*Server).listManagedFolders, "prefix pageSize"),
	newRoute(`GET `+bucketPath+`/o/?`, (*Server).list,
		paging, "delimiter startOffset endOffset includeTrailingDelimiter versions includeFoldersAsPrefixes"),
	newRoute(`(?:POST|PUT|DELETE) (?:/resumable)?/upload`+bucketPath+`/o/?`, (*Server).upload,
		conditions, "name uploadType upload_id contentEncoding"),
	newRoute(`(?:GET|HEAD) (?:/download)?`+objectPath, (*Server).get, conditions, "generation"),
	newRoute(`PATCH `+objectPath, (*Server).patch, conditions, "generation"),
	newRoute(`DELETE `+objectPath, (*Server).delete, conditions, "generation"),
	newRoute(`POST `+sourcePath+`/copyTo/b/([^/]+)/o/([^/]+)`, (*Server).copy, conditions, sourceConditions),
	newRoute(`POST `+sourcePath+`/rewriteTo/b/([^/]+)/o/([^/]+)`, (*Server).rewrite,
		conditions, sourceConditions, "maxBytesRewrittenPerCall"),
	newRoute(`POST `+sourcePath+`/moveTo/o/()([^/]+)`, (*Server).move, conditions, sourceConditions),
	newRoute(`POST `+sourcePath+`/compose`, (*Server).compose, conditions),
	newRoute(`(?:GET|HEAD) /(?:storage/v1|_internal)/.*`, (*Server).unimplemented),
	newRoute(`(?:GET|HEAD) /([^/]+)/(.+)`, (*Server).download, "generation"), // The XML API.
}

// commonParameters are for every call. No object has an ACL, so each projection is the same.
var commonParameters = []string{"alt", "fields", "prettyPrint", "projection", "quotaUser", "userProject"}

var (
	unservedHeader = regexp.MustCompile(`^(X-Goog-(Encryption-|Copy-Source|Acl$|Content-Length-Range$)|Content-Md5$)`)
	// downloadHeader matches the conditions of HTTP itself, which only downloads honour.
	downloadHeader = regexp.MustCompile(`^If-(Match|None-Match|Modified-Since|Unmodified-Since)$`)
)

func (s *Server) serve(w http.ResponseWriter, r *http.Request) {
	s.calls.Add(1)
	if err := s.dispatch(w, normalize(r)); err != nil {
		writeError(w, err)
	}
}

func normalize(r *http.Request) *http.Request {
	r = r.Clone(r.Context())
	// Java's client cannot send PATCH.
	if r.Method == http.MethodPost {
		r.Method = cmp.Or(r.Header.Get("X-Http-Method-Override"), r.Method)
	}
	// Node's client takes the emulator's address as the base URL of the JSON API.
	if r.URL.Path == "/b" || strings.HasPrefix(r.URL.Path, "/b/") {
		r.URL.Path, r.URL.RawPath = "/storage/v1"+r.URL.Path, "/storage/v1"+r.URL.EscapedPath()
	}
	return r
}

func (s *Server) dispatch(w http.ResponseWriter, r *http.Request) error {
	call := r.Method + " " + r.URL.EscapedPath()
	for _, route := range routes {
		groups := route.pattern.FindStringSubmatch(call)
		if groups == nil {
			continue
		}
		if err := cmp.Or(route.checkParameters(r.URL.Query()), checkHeaders(r)); err != nil {
			return err
		}
		var objects []object
		for pair := range slices.Chunk(groups[1:], 2) {
			name, err := url.PathUnescape(pair[1])
			if err != nil {
				return badRequest("object name: %v", err)
			}
			// A move names its bucket once.
			bucket := cmp.Or(pair[0], groups[1])
			if err := s.checkAccess(r, bucket); err != nil {
				return err
			}
			objects = append(objects, object{bucket, name})
		}
		return route.handle(s, w, r, objects)
	}
	return s.unimplemented(w, r, nil)
}

// checkParameters refuses what would otherwise be ignored. Clients send an empty value or false for what is unset.
func (route route) checkParameters(query url.Values) error {
	for name := range query {
		unset := query.Get(name) == "" || strings.EqualFold(query.Get(name), "false")
		if !unset && !slices.Contains(route.parameters, name) && !slices.Contains(commonParameters, name) {
			return notImplemented("the parameter " + name + " of this call")
		}
	}
	return nil
}

func checkHeaders(r *http.Request) error {
	isXML := !strings.Contains(r.URL.Path, "/storage/v1/")
	isDownload := isXML || r.URL.Query().Get("alt") == "media"
	for name := range r.Header {
		compressed := name == "Content-Encoding" && r.Header.Get(name) != "identity"
		if compressed || unservedHeader.MatchString(name) || downloadHeader.MatchString(name) && !isDownload {
			return notImplemented("the header " + name + " of this call")
		}
	}
	return nil
}

// checkAccess fails unless the bucket exists and somebody pays for the call.
func (s *Server) checkAccess(r *http.Request, bucket string) error {
	settings, err := s.disk.bucket(bucket)
	if err != nil {
		return err
	}
	if settings.requesterPays() && r.URL.Query().Get("userProject") == "" && r.Header.Get("X-Goog-User-Project") == "" {
		return refuse(http.StatusBadRequest, "required", "Bucket is a requester pays bucket but no user project provided.")
	}
	return nil
}

func (*Server) unimplemented(_ http.ResponseWriter, r *http.Request, _ []object) error {
	return notImplemented(r.Method + " " + r.URL.EscapedPath())
}
