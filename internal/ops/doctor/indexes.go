package doctor

import (
	"context"
	"encoding/json"
	"strings"

	"cloud.google.com/go/firestore"

	"github.com/chutejobs/chute/infra"
)

type index struct {
	CollectionGroup string
	Fields          []indexField
}

type indexField struct{ FieldPath, Order, ArrayConfig string }

// indexes tries, for each index that a deployment makes, a query that only that index serves.
func (d *Doctor) indexes(ctx context.Context) []Finding {
	var file struct {
		Indexes        []index
		FieldOverrides []struct {
			CollectionGroup, FieldPath string
			Indexes                    []indexField
		}
	}
	if err := json.Unmarshal(infra.FirestoreIndexes, &file); err != nil {
		return []Finding{newFinding("indexes", err, "Fix infra/firestore.indexes.json, and build chute again.")}
	}
	for _, override := range file.FieldOverrides {
		for _, field := range override.Indexes {
			field.FieldPath = override.FieldPath
			file.Indexes = append(file.Indexes, index{override.CollectionGroup, []indexField{field}})
		}
	}
	return each(ctx, callTimeout, file.Indexes, d.tryIndex)
}

func (d *Doctor) tryIndex(ctx context.Context, index index) Finding {
	query := d.Chute.Cloud.Firestore.Collection(index.CollectionGroup).Select().Limit(1)
	var names []string
	for i, field := range index.Fields {
		names = append(names, field.FieldPath)
		switch {
		case field.ArrayConfig != "":
			query = query.Where(field.FieldPath, "array-contains", "")
		case i < len(index.Fields)-1:
			query = query.Where(field.FieldPath, "==", 0)
		case field.Order == "DESCENDING":
			query = query.OrderBy(field.FieldPath, firestore.Desc)
		default:
			query = query.OrderBy(field.FieldPath, firestore.Asc)
		}
	}
	_, err := query.Documents(ctx).GetAll()
	return newFinding("index "+index.CollectionGroup+" ("+strings.Join(names, ", ")+")", err,
		redeploy+" An index takes some minutes to build.")
}
