// Package result says which output is a job's result, and what it may hold. Chute and the agent both go by it.
package result

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"unicode/utf8"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/agent/protocol"
)

const name = "RESULT"

// Locations lists where a result may be: the file output with the variable
// RESULT, a file output of that name, or such a file at the top of a folder output.
func Locations(outputs map[string]api.Location) []api.Location {
	var byVariable, byName, inFolder []api.Location
	for _, variable := range slices.Sorted(maps.Keys(outputs)) {
		switch at := outputs[variable]; {
		case at.IsFolder():
			inFolder = append(inFolder, api.Location{Bucket: at.Bucket, Name: at.Name + name})
		case variable == name:
			byVariable = append(byVariable, at)
		case at.Base() == name:
			byName = append(byName, at)
		}
	}
	return slices.Concat(byVariable, byName, inFolder)
}

// Parse returns a file's content as compact JSON. Its error is worded as a warning for the job.
func Parse(at api.Location, content []byte) (json.RawMessage, error) {
	if len(content) > protocol.MaxResultSize {
		return nil, fmt.Errorf("%s is larger than %d KiB, so the job has no result", at, protocol.MaxResultSize>>10)
	}
	var compact bytes.Buffer
	if err := json.Compact(&compact, bytes.TrimPrefix(content, []byte("\uFEFF"))); err != nil || !utf8.Valid(content) {
		return nil, fmt.Errorf("%s is not JSON in UTF-8, so the job has no result", at)
	}
	return compact.Bytes(), nil
}
