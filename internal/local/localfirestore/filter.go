package localfirestore

import (
	"bytes"
	"math"
	"slices"

	"cloud.google.com/go/firestore/apiv1/firestorepb"
)

// filters are the conditions of a query, all of which must hold.
type filters struct {
	matches     []match
	comparisons []comparison
}

// match asks that a field, or an element of it, equal one of some values.
type match struct {
	path     fieldPath
	elements bool
	values   []*firestorepb.Value
	// listed is set if the query gave the values as a list.
	listed bool
}

// comparison asks that a field be above or below a value of the same kind.
type comparison struct {
	path             fieldPath
	value            *firestorepb.Value
	above, inclusive bool
}

func parseFilters(where *firestorepb.StructuredQuery_Filter) (filters, error) {
	var f filters
	if err := f.add(where); err != nil {
		return filters{}, err
	}
	disjunctions, arrays := 1, 0
	for _, m := range f.matches {
		if disjunctions *= len(m.values); disjunctions == 0 || disjunctions > maxDisjunctions {
			return filters{}, invalid("the query's lists of values make %d combinations; it needs 1 to %d",
				disjunctions, maxDisjunctions)
		}
		if m.elements && slices.Equal(m.path, namePath) {
			return filters{}, invalid("__name__ is not an array")
		}
		if m.elements {
			arrays++
		}
	}
	if arrays > 1 {
		return filters{}, invalid("the query has %d array-contains filters; the limit is 1", arrays)
	}
	f.matches = intersect(f.matches)
	return f, nil
}

// intersect makes one match of all those on the same field, since an index holds a field once.
func intersect(matches []match) (merged []match) {
	for _, m := range matches {
		if m.listed {
			m.values = slices.DeleteFunc(slices.Clone(m.values), equalsNothing)
		}
		i := slices.IndexFunc(merged, func(earlier match) bool { return earlier.servedBy(m.indexField()) })
		if i < 0 {
			merged = append(merged, m)
			continue
		}
		keys := sortKeys(m.values, ascending)
		merged[i].values = slices.DeleteFunc(merged[i].values, func(value *firestorepb.Value) bool {
			return !slices.ContainsFunc(keys, func(key []byte) bool { return bytes.Equal(key, sortKey(value, ascending)) })
		})
	}
	return merged
}

// equalsNothing reports whether a value in a list matches no document. Null and NaN have filters of their own.
func equalsNothing(value *firestorepb.Value) bool {
	return kindOf(value) == kindNull || kindOf(value) == kindNaN
}

// parseQueryField reads a field that a query filters or orders by.
func parseQueryField(field *firestorepb.StructuredQuery_FieldReference) (fieldPath, error) {
	path, err := parsePath(field.GetFieldPath())
	if err == nil && !slices.Equal(path, namePath) && slices.ContainsFunc(path, reserved) {
		return nil, invalid(`the field %q is not allowed: a name like "__x__" is reserved`, field.GetFieldPath())
	}
	return path, err
}

func (f *filters) add(filter *firestorepb.StructuredQuery_Filter) error {
	switch filter := filter.GetFilterType().(type) {
	case *firestorepb.StructuredQuery_Filter_FieldFilter:
		return f.addField(filter.FieldFilter.GetField(), filter.FieldFilter.GetOp(), filter.FieldFilter.GetValue())
	case *firestorepb.StructuredQuery_Filter_UnaryFilter:
		var value firestorepb.Value
		switch op := filter.UnaryFilter.GetOp(); op {
		case firestorepb.StructuredQuery_UnaryFilter_IS_NULL:
			value.ValueType = &firestorepb.Value_NullValue{}
		case firestorepb.StructuredQuery_UnaryFilter_IS_NAN:
			value.ValueType = &firestorepb.Value_DoubleValue{DoubleValue: math.NaN()}
		default:
			return unimplemented("the filter " + op.String())
		}
		return f.addField(filter.UnaryFilter.GetField(), firestorepb.StructuredQuery_FieldFilter_EQUAL, &value)
	case *firestorepb.StructuredQuery_Filter_CompositeFilter:
		if op := filter.CompositeFilter.GetOp(); op != firestorepb.StructuredQuery_CompositeFilter_AND {
			return unimplemented("the filter " + op.String())
		}
		for _, part := range filter.CompositeFilter.GetFilters() {
			if err := f.add(part); err != nil {
				return err
			}
		}
	}
	return nil
}

func (f *filters) addField(
	field *firestorepb.StructuredQuery_FieldReference,
	op firestorepb.StructuredQuery_FieldFilter_Operator,
	value *firestorepb.Value,
) error {
	path, err := parseQueryField(field)
	if err != nil {
		return err
	}
	one, list := []*firestorepb.Value{value}, value.GetArrayValue().GetValues()
	switch op {
	case firestorepb.StructuredQuery_FieldFilter_EQUAL:
		f.matches = append(f.matches, match{path: path, values: one})
	case firestorepb.StructuredQuery_FieldFilter_IN:
		f.matches = append(f.matches, match{path: path, values: list, listed: true})
	case firestorepb.StructuredQuery_FieldFilter_ARRAY_CONTAINS:
		f.matches = append(f.matches, match{path: path, values: one, elements: true})
	case firestorepb.StructuredQuery_FieldFilter_ARRAY_CONTAINS_ANY:
		f.matches = append(f.matches, match{path: path, values: list, listed: true, elements: true})
	case firestorepb.StructuredQuery_FieldFilter_LESS_THAN:
		f.comparisons = append(f.comparisons, comparison{path: path, value: value})
	case firestorepb.StructuredQuery_FieldFilter_LESS_THAN_OR_EQUAL:
		f.comparisons = append(f.comparisons, comparison{path: path, value: value, inclusive: true})
	case firestorepb.StructuredQuery_FieldFilter_GREATER_THAN:
		f.comparisons = append(f.comparisons, comparison{path: path, value: value, above: true})
	case firestorepb.StructuredQuery_FieldFilter_GREATER_THAN_OR_EQUAL:
		f.comparisons = append(f.comparisons, comparison{path: path, value: value, above: true, inclusive: true})
	default:
		return unimplemented("the filter " + op.String())
	}
	return nil
}

// order returns the whole order of the results: what the query asks for or else
// the compared field, and then the name.
func (f filters) order(orderBy []*firestorepb.StructuredQuery_Order) (index, error) {
	var order index
	for _, by := range orderBy {
		path, err := parseQueryField(by.GetField())
		if err != nil {
			return nil, err
		}
		decides := func(earlier indexField) bool { return earlier.isName() || slices.Equal(earlier.path, path) }
		if slices.ContainsFunc(order, decides) {
			return nil, invalid("the query orders by %s twice, or after __name__", by.GetField().GetFieldPath())
		}
		field := indexField{path, ascending}
		if by.GetDirection() == firestorepb.StructuredQuery_DESCENDING {
			field.mode = descending
		}
		order = append(order, field)
	}
	for _, c := range f.comparisons {
		if len(order) == 0 {
			order = index{{c.path, ascending}}
		}
		if !slices.Equal(c.path, order[0].path) {
			return nil, unimplemented("a range on any field but the first of the query's order")
		}
	}
	order = order.withName()
	for _, m := range f.matches {
		if slices.ContainsFunc(order, m.servedBy) {
			return nil, unimplemented("equality on the document's name, or on a field that the query also orders by")
		}
	}
	return order, nil
}

func (m match) servedBy(f indexField) bool {
	return m.elements == (f.mode == contains) && slices.Equal(m.path, f.path)
}

func (m match) indexField() indexField {
	if m.elements {
		return indexField{m.path, contains}
	}
	return indexField{m.path, ascending}
}
