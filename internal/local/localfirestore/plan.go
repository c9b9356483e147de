package localfirestore

import (
	"bytes"
	"cmp"
	"math"
	"path"
	"slices"

	"cloud.google.com/go/firestore/apiv1/firestorepb"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

// plan says which index ranges answer a query.
//
// The matched values make a key's prefix. The rest of it, the position, holds
// the fields of the query's order and so is the same in every index used. A
// result is a position found in every source, under any of that source's prefixes.
type plan struct {
	collection string
	sources    [][][]byte
	// Positions run from start up to, but not including, end.
	start, end    []byte
	offset, limit int
	// selected lists the fields to return. If it is nil, all are.
	selected []fieldPath
}

func (s *schema) plan(parent string, q *firestorepb.StructuredQuery) (*plan, error) {
	p, err := newPlan(parent, q)
	if err != nil {
		return nil, err
	}
	f, err := parseFilters(q.GetWhere())
	if err != nil {
		return nil, err
	}
	order, err := f.order(q.GetOrderBy())
	if err != nil {
		return nil, err
	}
	for _, c := range f.comparisons {
		if err := p.compare(order[0], c); err != nil {
			return nil, err
		}
	}
	startErr := p.applyCursor(order, q.GetStartAt(), p.startAt)
	endErr := p.applyCursor(order, q.GetEndAt(), p.endBefore)
	if err := cmp.Or(startErr, endErr); err != nil {
		return nil, err
	}
	return p, p.chooseSources(s.groupOf(p.collection), f.matches, order)
}

// newPlan reads the parts of q that do not depend on an index.
func newPlan(parent string, q *firestorepb.StructuredQuery) (*plan, error) {
	if len(q.GetFrom()) != 1 || q.GetFrom()[0].GetAllDescendants() || q.GetFindNearest() != nil {
		return nil, unimplemented("collection group or vector queries")
	}
	p := &plan{
		collection: parent + "/" + q.GetFrom()[0].GetCollectionId(),
		end:        past(nil),
		offset:     int(q.GetOffset()),
		limit:      math.MaxInt,
	}
	ids, err := splitName(p.collection)
	if err != nil {
		return nil, err
	}
	if len(ids)%2 == 0 {
		return nil, invalid("%q names a document, not a collection", p.collection)
	}
	if q.GetLimit() != nil {
		p.limit = int(q.GetLimit().GetValue())
	}
	if p.offset < 0 || p.limit < 0 {
		return nil, invalid("a query's offset and limit cannot be negative")
	}
	for _, field := range q.GetSelect().GetFields() {
		selected, err := parsePath(field.GetFieldPath())
		if err != nil {
			return nil, err
		}
		p.selected = append(p.selected, selected)
	}
	return p, nil
}

func (p *plan) startAt(position []byte) {
	if bytes.Compare(position, p.start) > 0 {
		p.start = position
	}
}

func (p *plan) endBefore(position []byte) {
	if bytes.Compare(position, p.end) < 0 {
		p.end = position
	}
}

// compare narrows the positions by c, a comparison of their first field.
func (p *plan) compare(field indexField, c comparison) error {
	key, err := p.key(field, c.value)
	if err != nil {
		return err
	}
	p.startAt([]byte{key[0]}) // Only values of the same kind compare.
	p.endBefore([]byte{key[0] + 1})
	isStart := c.above == (field.mode == ascending)
	if isStart != c.inclusive {
		key = past(key)
	}
	if isStart {
		p.startAt(key)
	} else {
		p.endBefore(key)
	}
	return nil
}

func (p *plan) applyCursor(order index, cursor *firestorepb.Cursor, bound func([]byte)) error {
	if cursor == nil {
		return nil
	}
	if len(cursor.GetValues()) > len(order) {
		return invalid("a cursor has %d values, but the query orders by %d fields", len(cursor.GetValues()), len(order))
	}
	var position []byte
	for i, value := range cursor.GetValues() {
		key, err := p.key(order[i], value)
		if err != nil {
			return err
		}
		position = append(position, key...)
	}
	if !cursor.GetBefore() {
		position = past(position)
	}
	bound(position)
	return nil
}

func (p *plan) key(field indexField, value *firestorepb.Value) ([]byte, error) {
	if !field.isName() {
		return sortKey(value, field.mode), checkValue(path.Join(field.path...), value, 1)
	}
	parent, id := path.Split(value.GetReferenceValue())
	if parent != p.collection+"/" {
		return nil, invalid("a value for __name__ must refer to a document of %s", p.collection)
	}
	return idKey(id, field.mode), nil
}

// chooseSources finds indexes that between them serve every match. As in
// Firestore, several can be merged, but none is read backwards.
func (p *plan) chooseSources(g group, matches []match, order index) error {
	candidates := slices.Concat(g.composites, []index{nameIndex}, g.singleFieldIndexes(order[0].path))
	var needed index
	for _, m := range matches {
		candidates = append(candidates, g.singleFieldIndexes(m.path)...)
		needed = append(needed, m.indexField())
	}
	slices.SortStableFunc(candidates, func(a, b index) int { return len(b) - len(a) }) // The narrowest ranges first.
	served := map[int]bool{}
	for _, x := range candidates {
		prefixes, used := x.ranges(p.collection, matches, order)
		if prefixes == nil || len(p.sources) > 0 && !slices.ContainsFunc(used, func(i int) bool { return !served[i] }) {
			continue
		}
		p.sources = append(p.sources, prefixes)
		for _, i := range used {
			served[i] = true
		}
	}
	if len(p.sources) == 0 || len(served) < len(matches) {
		return status.Errorf(codes.FailedPrecondition,
			"the query requires an index: add one on %s (%s) to firestore.indexes.json",
			path.Base(p.collection), append(needed, order...))
	}
	return nil
}

// ranges returns the prefixes under which x lists documents in the given order,
// and the matches that they satisfy. It returns nil if x does not fit the query.
func (x index) ranges(collection string, matches []match, order index) (prefixes [][]byte, used []int) {
	split := len(x) - len(order)
	if split < 0 || !slices.EqualFunc(x[split:], order, indexField.equal) {
		return nil, nil
	}
	prefixes = [][]byte{x.prefix(collection)}
	for _, field := range x[:split] {
		i := slices.IndexFunc(matches, func(m match) bool { return m.servedBy(field) })
		if i < 0 {
			return nil, nil
		}
		prefixes, used = extend(prefixes, sortKeys(matches[i].values, field.mode)), append(used, i)
	}
	return prefixes, used
}
