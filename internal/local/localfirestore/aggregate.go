package localfirestore

import (
	"cmp"
	"fmt"

	"cloud.google.com/go/firestore/apiv1/firestorepb"
	"google.golang.org/protobuf/proto"
)

// aggregation is a count, a sum of integers, or one of each. As in Firestore, a sum needs an index
// that has its field, so a count beside it leaves out the documents that lack the field.
type aggregation struct {
	*plan
	countAlias, sumAlias string
	summed               fieldPath
}

func (s *schema) planAggregation(parent string, q *firestorepb.StructuredAggregationQuery) (a aggregation, err error) {
	if len(q.GetAggregations()) == 0 {
		return a, invalid("the query has no aggregation")
	}
	query := q.GetStructuredQuery()
	var count *firestorepb.StructuredAggregationQuery_Aggregation_Count
	for i, each := range q.GetAggregations() {
		switch alias := cmp.Or(each.GetAlias(), fmt.Sprint("field_", i+1)); {
		case alias == a.countAlias || alias == a.sumAlias:
			err = invalid("two aggregations have the alias %q", alias)
		case each.GetCount() != nil && count == nil:
			a.countAlias, count = alias, each.GetCount()
		case each.GetSum() != nil && a.summed == nil:
			a.sumAlias = alias
			if a.summed, err = parseQueryField(each.GetSum().GetField()); err == nil {
				query, err = orderedForSum(query, each.GetSum().GetField())
			}
		default:
			err = unimplemented("aggregations other than one count and one sum")
		}
		if err != nil {
			return a, err
		}
	}
	a.plan, err = s.plan(parent, query)
	switch upTo := count.GetUpTo(); {
	case err != nil || upTo == nil:
		return a, err
	case upTo.GetValue() <= 0:
		return a, invalid("a count's upper bound is %d; it must be positive", upTo.GetValue())
	case a.summed != nil:
		return a, unimplemented("a bounded count beside a sum")
	default:
		a.limit = min(a.limit, int(upTo.GetValue()))
		return a, nil
	}
}

// orderedForSum returns the query whose index a sum needs: by the field of its range, if any, and then by the summed one.
func orderedForSum(
	q *firestorepb.StructuredQuery, summed *firestorepb.StructuredQuery_FieldReference,
) (*firestorepb.StructuredQuery, error) {
	if q == nil || len(q.GetOrderBy()) > 0 || q.GetLimit() != nil || q.GetOffset() != 0 || q.GetStartAt() != nil ||
		q.GetEndAt() != nil {
		return nil, unimplemented("a sum over a query with an order, a limit, an offset or a cursor")
	}
	ordered := proto.CloneOf(q)
	if ranged := rangeField(q.GetWhere()); ranged != nil && ranged.GetFieldPath() != summed.GetFieldPath() {
		ordered.OrderBy = append(ordered.OrderBy, &firestorepb.StructuredQuery_Order{Field: ranged})
	}
	ordered.OrderBy = append(ordered.OrderBy, &firestorepb.StructuredQuery_Order{Field: summed})
	return ordered, nil
}

// rangeField returns the field of a filter's first comparison, or nil.
func rangeField(filter *firestorepb.StructuredQuery_Filter) *firestorepb.StructuredQuery_FieldReference {
	for _, part := range filter.GetCompositeFilter().GetFilters() {
		if field := rangeField(part); field != nil {
			return field
		}
	}
	if parsed, _ := parseFilters(filter); len(parsed.comparisons) == 0 { // The plan reports a bad filter.
		return nil
	}
	return filter.GetFieldFilter().GetField()
}

func (a aggregation) result(t tables, ids [][]byte) (*firestorepb.AggregationResult, error) {
	values := fields{}
	if a.countAlias != "" {
		values[a.countAlias] = integerValue(int64(len(ids)))
	}
	if a.sumAlias != "" {
		sum, err := a.sum(t, ids)
		if err != nil {
			return nil, err
		}
		values[a.sumAlias] = integerValue(sum)
	}
	return &firestorepb.AggregationResult{AggregateFields: values}, nil
}

// sum passes over what is not a number, as Firestore does.
func (a aggregation) sum(t tables, ids [][]byte) (sum int64, _ error) {
	for _, id := range ids {
		doc, err := t.document(a.collection + "/" + string(id))
		if err != nil {
			return 0, err
		}
		value := a.summed.get(doc.GetFields())
		_, isDouble := value.GetValueType().(*firestorepb.Value_DoubleValue)
		next := sum + value.GetIntegerValue()
		if isDouble || (next < sum) != (value.GetIntegerValue() < 0) {
			return 0, unimplemented("a sum that is not a 64-bit integer")
		}
		sum = next
	}
	return sum, nil
}

func integerValue(n int64) *firestorepb.Value {
	return &firestorepb.Value{ValueType: &firestorepb.Value_IntegerValue{IntegerValue: n}}
}
