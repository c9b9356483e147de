// Package request parses and validates job requests. It applies no defaults and
// knows nothing of the configuration: that is the work of package resolve.
package request

import (
	"bytes"
	"encoding/json"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/spec/document"
)

// MaxSize is the most bytes that a request may have, as written and as JSON.
const MaxSize = document.MaxSize

// Request is a request with the position at which it was written, so that errors can name lines.
type Request struct {
	api.Request
	At document.Position `json:"-"`
	// Rows are the tasks of an array with a table, once those have been read.
	Rows []api.Task `json:"-"`
}

// Parse reads a request in YAML or JSON; filename is only for messages. An error
// is a [document.Errors]. Beside it, the request holds only the name, key and
// labels that could be read and are themselves valid.
func Parse(filename string, data []byte) (Request, error) {
	r, errs := document.Decode[Request](filename, data)
	return r.checked(errs)
}

func (r Request) checked(errs document.Errors) (Request, error) {
	r.Validate(&errs)
	if err := errs.Err(); err != nil {
		return r.Identity(), err
	}
	return r, nil
}

// JSON returns the request's canonical form, which Parse reads back. Requests
// that mean the same have the same bytes. Empty fields are left out, so that a
// new field does not change the form of older requests.
func (r Request) JSON() []byte {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(r.withPlainAccelerators()); err != nil {
		panic(err) // Every field can be encoded.
	}
	return bytes.TrimSuffix(out.Bytes(), []byte("\n"))
}
