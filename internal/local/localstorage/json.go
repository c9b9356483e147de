package localstorage

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"strings"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
)

const maxJSONBytes = 1 << 20

// readJSON returns a request's description of something, which may be empty.
func readJSON(body io.Reader) ([]byte, error) {
	text, err := io.ReadAll(io.LimitReader(body, maxJSONBytes+1))
	if err != nil {
		return nil, badRequest("read the request: %v", err)
	}
	if len(text) > maxJSONBytes {
		return nil, badRequest("the request has over %d bytes of JSON", maxJSONBytes)
	}
	return bytes.TrimSpace(text), nil
}

// patched returns current with the body of a PATCH call applied.
func patched[T any](current T, patch []byte) (result T, err error) {
	document, err := json.Marshal(current)
	if err != nil {
		return result, err
	}
	if document, err = jsonpatch.MergePatch(document, patch); err == nil {
		err = json.Unmarshal(document, &result)
	}
	if err != nil {
		return result, badRequest("apply the patch: %v", err)
	}
	return result, nil
}

// reply sends the parts of a resource that the request's fields parameter selects.
func reply(w http.ResponseWriter, r *http.Request, resource any) error {
	body, err := json.Marshal(resource)
	if err != nil {
		return err
	}
	if fields := r.URL.Query().Get("fields"); fields != "" {
		var whole any
		if err := json.Unmarshal(body, &whole); err != nil {
			return err
		}
		if body, err = json.Marshal(selectFields(whole, fieldPaths(fields))); err != nil {
			return err
		}
	}
	w.Header().Set("Content-Type", "application/json; charset=UTF-8")
	_, _ = w.Write(body) // A client that has left needs no reply.
	return nil
}

// fieldPaths expands a selection such as "a,b(c,d/e)" to the paths a, b/c and b/d/e.
func fieldPaths(selection string) (paths []string) {
	parents := []string{""}
	for rest := strings.ReplaceAll(selection, " ", "") + ","; rest != ""; {
		end := strings.IndexAny(rest, ",()")
		name, separator := rest[:end], rest[end]
		path := parents[len(parents)-1] + name
		rest = rest[end+1:]
		if separator == '(' {
			parents = append(parents, path+"/")
		} else if name != "" {
			paths = append(paths, path)
		}
		if separator == ')' && len(parents) > 1 {
			parents = parents[:len(parents)-1]
		}
	}
	return paths
}

// selectFields cuts decoded JSON down to the given paths.
func selectFields(value any, paths []string) any {
	switch value := value.(type) {
	case []any:
		for i, item := range value {
			value[i] = selectFields(item, paths)
		}
	case map[string]any:
		selected := map[string]any{}
		for name, field := range value {
			if whole, below := pathsBelow(name, paths); whole {
				selected[name] = field
			} else if len(below) > 0 {
				selected[name] = selectFields(field, below)
			}
		}
		return selected
	}
	return value
}

// pathsBelow reports whether paths select the whole field, or else which parts of it.
func pathsBelow(field string, paths []string) (whole bool, below []string) {
	for _, path := range paths {
		first, rest, deeper := strings.Cut(path, "/")
		if first != field && first != "*" {
			continue
		}
		if !deeper {
			return true, nil
		}
		below = append(below, rest)
	}
	return false, below
}
