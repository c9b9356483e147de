package localfirestore

import (
	"regexp"
	"strings"

	"cloud.google.com/go/firestore/apiv1/firestorepb"
)

// Firestore's limits.
const (
	maxRequestBytes      = 10 << 20
	maxDocumentBytes     = 1 << 20
	maxValueBytes        = maxDocumentBytes - 89
	maxDepth             = 20
	maxIDBytes           = 1500
	maxNameBytes         = 6 << 10
	maxFieldNameBytes    = 1500
	maxIndexEntries      = 40_000
	maxIndexEntryBytes   = 7680
	maxIndexedValueBytes = 1500
	maxDisjunctions      = 30
)

var databaseName = regexp.MustCompile(`^projects/[^/]+/databases/[^/]+`)

func databaseOf(name string) string { return databaseName.FindString(name) }

// splitName checks the name of a document or a collection, and returns the ids
// below its database.
func splitName(name string) ([]string, error) {
	path, ok := strings.CutPrefix(name, databaseOf(name)+"/documents/")
	if !ok || databaseOf(name) == "" {
		return nil, invalid("%.200q is not projects/PROJECT/databases/DATABASE/documents/PATH", name)
	}
	if len(name) > maxNameBytes {
		return nil, invalid("a name has %d bytes; the limit is %d", len(name), maxNameBytes)
	}
	ids := strings.Split(path, "/")
	for _, id := range ids {
		switch {
		case len(id) > maxIDBytes:
			return nil, invalid("an id has %d bytes; the limit is %d", len(id), maxIDBytes)
		case id == "" || id == "." || id == ".." || reserved(id):
			return nil, invalid(`the id %q is not allowed: an id is not empty, ".", ".." or like "__x__"`, id)
		}
	}
	return ids, nil
}

func checkDocumentName(database, name string) error {
	ids, err := splitName(name)
	switch {
	case err != nil:
		return err
	case len(ids)%2 != 0:
		return invalid("%q names a collection, not a document", name)
	case databaseOf(name) != database:
		return invalid("document %q is not in the request's database %q", name, database)
	}
	return nil
}

func reserved(name string) bool {
	return len(name) >= 4 && strings.HasPrefix(name, "__") && strings.HasSuffix(name, "__")
}

// checkFields checks the fields of a document (depth 1) or of a map in it.
func checkFields(f fields, depth int) error {
	for name, value := range f {
		if name == "" || len(name) > maxFieldNameBytes || reserved(name) {
			return invalid(`the field name %.100q is not allowed: a name has 1 to %d bytes and is not like "__x__"`,
				name, maxFieldNameBytes)
		}
		if err := checkValue(name, value, depth); err != nil {
			return err
		}
	}
	return nil
}

func checkValue(field string, value *firestorepb.Value, depth int) error {
	if depth > maxDepth {
		return invalid("field %q is nested more than %d levels deep", field, maxDepth)
	}
	if size := len(value.GetStringValue()) + len(value.GetBytesValue()); size > maxValueBytes {
		return invalid("field %q has %d bytes; the limit is %d", field, size, maxValueBytes)
	}
	if kindOf(value) == kindUnknown || value.GetTimestampValue() != nil && !value.GetTimestampValue().IsValid() {
		return invalid("field %q has no value that can be stored", field)
	}
	for _, element := range value.GetArrayValue().GetValues() {
		if kindOf(element) == kindArray {
			return invalid("field %q has an array directly inside an array", field)
		}
		if err := checkValue(field, element, depth+1); err != nil {
			return err
		}
	}
	return checkFields(value.GetMapValue().GetFields(), depth+1)
}

// documentSize follows Firestore's published storage size calculation.
func documentSize(doc *firestorepb.Document) int {
	return nameSize(doc.GetName()) + fieldsSize(doc.GetFields()) + 32
}

func nameSize(name string) int {
	return len(strings.TrimPrefix(name, databaseOf(name)+"/documents")) + 16
}

func fieldsSize(f fields) (size int) {
	for name, value := range f {
		size += len(name) + 1 + valueSize(value)
	}
	return size
}

func valueSize(value *firestorepb.Value) (size int) {
	switch kindOf(value) {
	case kindNull, kindBool:
		return 1
	case kindString:
		return len(value.GetStringValue()) + 1
	case kindBytes:
		return len(value.GetBytesValue())
	case kindReference:
		return nameSize(value.GetReferenceValue())
	case kindGeoPoint:
		return 16
	case kindMap:
		return fieldsSize(value.GetMapValue().GetFields()) + 32
	case kindArray:
		for _, element := range value.GetArrayValue().GetValues() {
			size += valueSize(element)
		}
		return size
	default:
		return 8
	}
}
