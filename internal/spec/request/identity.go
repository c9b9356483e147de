package request

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/chutejobs/chute/internal/spec/document"
)

// The name, the key and each label become attributes of the completion event.
const (
	// MaxLabels is the most labels that a request may have.
	MaxLabels = 32

	maxName       = 128
	maxAttribute  = 1024 // Pub/Sub's limit on a value
	maxLabelKey   = 128
	maxLabelsSize = 8 << 10 // all of them, as they are encoded in the event
)

// validateIdentity checks the name, key and labels, and returns those that are valid.
func (r Request) validateIdentity(errs *document.Errors) Request {
	valid := Request{At: r.At}
	if err := checkAttribute(r.Name, maxName); err != nil {
		errs.Check(r.At.Field("name"), err)
	} else {
		valid.Name = r.Name
	}
	if err := CheckKey(r.Key); err != nil {
		errs.Check(r.At.Field("key"), err)
	} else {
		valid.Key = r.Key
	}
	valid.Labels = validateLabels(r.Labels, r.At.Field("labels"), errs)
	return valid
}

// CheckKey refuses text that cannot be an idempotency key.
func CheckKey(key string) error { return checkAttribute(key, maxAttribute) }

// Identity returns what a rejection may keep of the request.
func (r Request) Identity() Request {
	r.Labels = r.OwnLabels()
	return r.validateIdentity(new(document.Errors))
}

func validateLabels(labels map[string]string, at document.Position, errs *document.Errors) map[string]string {
	if len(labels) > MaxLabels {
		errs.Add(at, "has %d labels; the limit is %d", len(labels), MaxLabels)
	}
	valid, size := map[string]string{}, 0
	for _, key := range slices.Sorted(maps.Keys(labels)) {
		if err := CheckLabel(key, labels[key]); err != nil {
			errs.Check(at.Field(key), err)
			continue
		}
		encoded, _ := json.Marshal(map[string]string{key: labels[key]}) // Strings always encode.
		size += len(encoded)
		if size > maxLabelsSize {
			errs.Add(at, "together are larger than the limit of %d KiB", maxLabelsSize>>10)
		} else if len(valid) < MaxLabels {
			valid[key] = labels[key]
		}
	}
	if len(valid) == 0 {
		return nil
	}
	return valid
}

// CheckLabel says why a job cannot have a label.
func CheckLabel(key, value string) error {
	if key == "" {
		return errors.New("a label needs a key")
	}
	if err := checkAttribute(key, maxLabelKey); err != nil {
		return fmt.Errorf("the key %w", err)
	}
	return checkAttribute(value, maxAttribute)
}

func checkAttribute(text string, limit int) error {
	switch {
	case len(text) > limit:
		return fmt.Errorf("has %d bytes; the limit is %d", len(text), limit)
	case strings.ContainsFunc(text, unicode.IsControl):
		return errors.New("must not contain control characters, such as a line break or a tab")
	}
	return nil
}
