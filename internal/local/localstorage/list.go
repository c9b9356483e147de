package localstorage

import (
	"cmp"
	"encoding/base64"
	"iter"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	storagev1 "google.golang.org/api/storage/v1"
)

const maxPageSize = 1000

// listing selects a page of names.
type listing struct {
	prefix, delimiter string
	// start is the first name that may be listed, and end, if set, the first that may not.
	start, end        string
	trailingDelimiter bool
	pageSize          int
}

func parseListing(query url.Values) (listing, error) {
	size, err := strconv.ParseUint(cmp.Or(query.Get("maxResults"), "0"), 10, 32)
	if err != nil {
		return listing{}, badRequest("maxResults: %v", err)
	}
	next, err := base64.URLEncoding.DecodeString(query.Get("pageToken"))
	if err != nil {
		return listing{}, badRequest("pageToken is not one that a listing returned")
	}
	return listing{
		prefix: query.Get("prefix"), delimiter: query.Get("delimiter"),
		start: max(query.Get("startOffset"), string(next)), end: query.Get("endOffset"),
		trailingDelimiter: strings.EqualFold(query.Get("includeTrailingDelimiter"), "true"),
		pageSize:          min(cmp.Or(int(size), maxPageSize), maxPageSize),
	}, nil
}

func pageToken(next string) string { return base64.URLEncoding.EncodeToString([]byte(next)) }

func (l listing) selects(name string) bool {
	return strings.HasPrefix(name, l.prefix) && name >= l.start && (l.end == "" || name < l.end)
}

// reaches reports whether a name in the folder could be selected.
func (l listing) reaches(folder string) bool {
	return (strings.HasPrefix(folder, l.prefix) || strings.HasPrefix(l.prefix, folder)) &&
		(folder >= l.start || strings.HasPrefix(l.start, folder)) && (l.end == "" || folder < l.end)
}

// group returns the prefix under which the name is listed, or "" if it is listed itself.
func (l listing) group(name string) string {
	before, _, found := strings.Cut(name[len(l.prefix):], l.delimiter)
	if l.delimiter == "" || !found {
		return ""
	}
	return l.prefix + before + l.delimiter
}

func (s *Server) list(w http.ResponseWriter, r *http.Request, at []object) error {
	l, err := parseListing(r.URL.Query())
	if err != nil {
		return err
	}
	page, err := s.page(at[0].bucket, l)
	if err != nil {
		return err
	}
	return reply(w, r, page)
}

func (s *Server) page(bucket string, l listing) (*storagev1.Objects, error) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	page := &storagev1.Objects{Kind: "storage#objects"}
	grouped := func(name string) bool {
		return len(page.Prefixes) > 0 && strings.HasPrefix(name, page.Prefixes[len(page.Prefixes)-1])
	}
	for name, err := range s.disk.names(bucket, "", func(dir string) bool { return l.reaches(dir) && !grouped(dir) }) {
		if err != nil {
			return nil, err
		}
		if !l.selects(name) || grouped(name) {
			continue
		}
		attrs, err := s.disk.stat(object{bucket, name})
		if err != nil {
			return nil, err
		}
		if !attrs.exists() {
			continue
		}
		if len(page.Items)+len(page.Prefixes) >= l.pageSize {
			page.NextPageToken = pageToken(name)
			break
		}
		group := l.group(name)
		if group != "" {
			page.Prefixes = append(page.Prefixes, group)
		}
		if group == "" || group == name && l.trailingDelimiter {
			page.Items = append(page.Items, s.resource(object{bucket, name}, attrs))
		}
	}
	return page, nil
}

// names yields the names of a folder's files and those below it, in a listing's
// order. It reads only the folders that it is told to enter.
func (d disk) names(bucket, folder string, enter func(folder string) bool) iter.Seq2[string, error] {
	return func(yield func(string, error) bool) {
		children, err := d.children(bucket, folder)
		if err != nil {
			yield("", err)
			return
		}
		for _, child := range children {
			if isFile := child == folder || !strings.HasSuffix(child, "/"); isFile {
				if !yield(child, nil) {
					return
				}
			} else if enter(child) {
				for name, err := range d.names(bucket, child, enter) {
					if !yield(name, err) {
						return
					}
				}
			}
		}
	}
}

// children returns the sorted names in a folder. Those of folders end with a slash, and its marker has its own name.
func (d disk) children(bucket, folder string) ([]string, error) {
	entries, err := os.ReadDir(filepath.Join(d.root, bucket, folder))
	var names []string
	for _, entry := range entries {
		switch {
		case entry.IsDir():
			names = append(names, folder+entry.Name()+"/")
		case entry.Name() == markerFile:
			names = append(names, folder)
		case entry.Type().IsRegular():
			names = append(names, folder+entry.Name())
		}
	}
	slices.Sort(names)
	return names, err
}

// listManagedFolders finds none. gcloud asks before it removes a folder or a bucket.
func (*Server) listManagedFolders(w http.ResponseWriter, r *http.Request, _ []object) error {
	return reply(w, r, storagev1.ManagedFolders{Kind: "storage#managedFolders"})
}
