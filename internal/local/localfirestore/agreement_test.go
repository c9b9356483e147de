package localfirestore_test

import (
	"context"
	"crypto/rand"
	"fmt"
	"math"
	"strings"
	"testing"
	"time"

	"cloud.google.com/go/firestore"
	"cloud.google.com/go/firestore/apiv1/firestorepb"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/chutejobs/chute/internal/gcp"
	"github.com/chutejobs/chute/test/emulator"
	"github.com/chutejobs/chute/test/expect"
)

// pair is the stand-in and Google's emulator, to be asked the same things.
type pair struct{ ours, googles fixture }

func startPair(t *testing.T, docs map[string]data) pair {
	t.Helper()
	database := "test-" + strings.ToLower(rand.Text()[:12])
	options := gcp.EmulatorOptions(emulator.Firestore(t))
	client, err := firestore.NewClientWithDatabase(t.Context(), "test", database, options...)
	expect.NoError(t, err)
	t.Cleanup(func() { _ = client.Close() })
	p := pair{ours: start(t), googles: fixture{Client: client}}
	expect.NoError(t, p.ours.setAll(t.Context(), docs))
	expect.NoError(t, p.googles.setAll(t.Context(), docs))
	return p
}

// answer is what a caller can tell of a reply. Only the text of an error may differ.
type answer struct {
	Code      codes.Code
	Documents []string
}

func answerOf(docs []*firestore.DocumentSnapshot, err error) answer {
	a := answer{Code: status.Code(err)}
	for _, doc := range docs {
		a.Documents = append(a.Documents, fmt.Sprintf("%s %#v", doc.Ref.ID, doc.Data()))
	}
	return a
}

// ask runs a query, and then counts its results.
func ask(ctx context.Context, query firestore.Query) (results, count answer) {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	results = answerOf(query.Documents(ctx).GetAll())
	counted, err := query.NewAggregationQuery().WithCount("n").Get(ctx)
	n, _ := counted["n"].(*firestorepb.Value)
	return results, answer{Code: status.Code(err), Documents: []string{fmt.Sprint(n.GetIntegerValue())}}
}

var (
	noon = time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC)
	// oddValues has each kind of value, and neighbours that are easily put in the wrong order.
	oddValues = []any{
		nil, false, true, math.NaN(), math.Inf(-1), -1, 0, 1, 1.0, 1.5, 2, 1<<53 + 1, float64(1 << 53),
		noon, noon.Add(time.Microsecond), "", "a", "a/", "a/b", "a~", "é", "\uffff", "😀", []byte{1},
		[]any{}, []any{1}, []any{1, "a"}, []any{nil, math.NaN()}, data{}, data{"x": 1}, data{"x": 1, "y": 0},
	}
)

// oddDocuments has every odd value in the field v, and a document without that field.
func oddDocuments() map[string]data {
	docs := map[string]data{"things/none": {"n": 0}}
	for i, value := range oddValues {
		docs[fmt.Sprintf("things/d%02d", i*7%len(oddValues))] = data{"v": value, "n": i % 3, "tags": []any{i % 2, value != nil}}
	}
	return docs
}

func TestQueriesAgreeWithGooglesEmulator(t *testing.T) {
	t.Parallel()
	p := startPair(t, oddDocuments())
	type collection = *firestore.CollectionRef
	type query = firestore.Query
	const id, asc, desc = firestore.DocumentID, firestore.Asc, firestore.Desc
	for name, build := range map[string]func(collection) query{
		"everything":            func(c collection) query { return c.Query },
		"ascending":             func(c collection) query { return c.OrderBy("v", asc) },
		"descending":            func(c collection) query { return c.OrderBy("v", desc) },
		"ids descending":        func(c collection) query { return c.OrderBy(id, desc) },
		"the last ids":          func(c collection) query { return c.OrderBy(id, desc).StartAfter("d05").Limit(2) },
		"a match, ids down":     func(c collection) query { return c.Where("n", "==", 1).OrderBy(id, desc) },
		"a prefix of ids":       func(c collection) query { return c.OrderBy(id, asc).StartAt("d1").EndBefore("d1~") },
		"a range of ids":        func(c collection) query { return c.Where(id, ">", c.Doc("d27")) },
		"a prefix of text":      func(c collection) query { return c.Where("v", ">", "a").Where("v", "<", "a~") },
		"a range of two kinds":  func(c collection) query { return c.Where("v", ">", 0).Where("v", "<", "b") },
		"below a number":        func(c collection) query { return c.Where("v", "<", 1) },
		"within a microsecond":  func(c collection) query { return c.Where("v", ">=", noon.Add(time.Nanosecond)) },
		"null in a list":        func(c collection) query { return c.Where("v", "in", []any{nil, 1}) },
		"NaN in a list":         func(c collection) query { return c.Where("v", "in", []any{math.NaN(), 1}) },
		"an array in a list":    func(c collection) query { return c.Where("v", "in", []any{[]any{1}}) },
		"any of null and NaN":   func(c collection) query { return c.Where("v", "array-contains-any", []any{nil, math.NaN()}) },
		"two matches of one":    func(c collection) query { return c.Where("n", "in", []int{0, 1}).Where("n", "in", []int{1, 2}) },
		"matches that conflict": func(c collection) query { return c.Where("n", "==", 0).Where("n", "==", 1) },
		"30 values":             func(c collection) query { return c.Where("n", "in", make([]int, 30)) },
		"31 values":             func(c collection) query { return c.Where("n", "in", make([]int, 31)) },
		"no values":             func(c collection) query { return c.Where("n", "in", []int{}) },
		"a value for a list":    func(c collection) query { return c.Where("n", "in", 1) },
		"a field in a map":      func(c collection) query { return c.Where("v.x", "==", 1) },
		"a limit of zero":       func(c collection) query { return c.Limit(0) },
		"a negative limit":      func(c collection) query { return c.Limit(-1) },
		"an offset past all":    func(c collection) query { return c.Offset(100) },
		"no fields":             func(c collection) query { return c.Select() },
		"some fields":           func(c collection) query { return c.Select("v.x", "n", "absent") },
		"one order twice":       func(c collection) query { return c.OrderBy("v", asc).OrderBy("v", asc) },
		"an order after the id": func(c collection) query { return c.OrderBy(id, asc).OrderBy("v", asc) },
		"a reserved field":      func(c collection) query { return c.Where("__x__", "==", 1) },
		"elements of the id":    func(c collection) query { return c.Where(id, "array-contains", c.Doc("d01")) },
		"crossed cursors":       func(c collection) query { return c.OrderBy("v", asc).StartAt(2).EndAt(0) },
	} {
		t.Run(name, func(t *testing.T) {
			results, count := ask(t.Context(), build(p.ours.Collection("things")))
			wantResults, wantCount := ask(t.Context(), build(p.googles.Collection("things")))
			expect.Equal(t, "results", results, wantResults)
			expect.Equal(t, "count", count, wantCount)
		})
	}
}

func TestWritesAgreeWithGooglesEmulator(t *testing.T) {
	t.Parallel()
	p := startPair(t, map[string]data{"things/other": {}})
	type ref = *firestore.DocumentRef
	ctx := t.Context()
	set := func(content data) func(ref, time.Time) error {
		return func(doc ref, _ time.Time) error { return errorOf(doc.Set(ctx, content)) }
	}
	update := func(doc ref, path string, value any, conditions ...firestore.Precondition) error {
		return errorOf(doc.Update(ctx, []firestore.Update{{Path: path, Value: value}}, conditions...))
	}
	for name, write := range map[string]func(doc ref, version time.Time) error{
		"the same content":      set(data{"a": 1, "m": data{"x": 1}}),
		"a double for an int":   set(data{"a": 1.0, "m": data{"x": 1}}),
		"nanoseconds":           set(data{"a": noon.Add(1999)}),
		"an array in an array":  set(data{"a": []any{[]any{}}}),
		"a reserved field":      set(data{"__a__": 1}),
		"an empty field name":   set(data{"m": data{"": 1}}),
		"the largest text":      set(data{"a": make([]byte, 1<<20-200)}),
		"too large a value":     set(data{"a": make([]byte, 1<<20)}),
		"too large a document":  set(data{"a": make([]byte, 600<<10), "b": make([]byte, 600<<10)}),
		"create again":          func(doc ref, _ time.Time) error { return errorOf(doc.Create(ctx, data{})) },
		"delete a nested field": func(doc ref, _ time.Time) error { return update(doc, "m.x", firestore.Delete) },
		"a field in a number":   func(doc ref, _ time.Time) error { return update(doc, "a.b", 1) },
		"update the absent":     func(doc ref, _ time.Time) error { return update(doc.Parent.Doc("absent"), "a", 2) },
		"delete the absent":     func(doc ref, _ time.Time) error { return errorOf(doc.Parent.Doc("absent").Delete(ctx)) },
		"a reserved id":         func(doc ref, _ time.Time) error { return errorOf(doc.Parent.Doc("__a__").Set(ctx, data{})) },
		"the current version": func(doc ref, version time.Time) error {
			return update(doc, "a", 2, firestore.LastUpdateTime(version))
		},
		"an old version": func(doc ref, version time.Time) error {
			return update(doc, "a", 2, firestore.LastUpdateTime(version.Add(-time.Second)))
		},
		"a version of the absent": func(doc ref, version time.Time) error {
			return update(doc.Parent.Doc("absent"), "a", 2, firestore.LastUpdateTime(version))
		},
	} {
		type outcome struct {
			Code       codes.Code
			Stored     string
			NewVersion bool
		}
		try := func(t *testing.T, f fixture) outcome {
			path := "things/" + name
			f.set(t, path, data{"a": 1, "m": data{"x": 1}})
			version := f.get(t, path).UpdateTime
			code := status.Code(write(f.Doc(path), version))
			after := f.get(t, path)
			return outcome{code, fmt.Sprintf("%.200s", fmt.Sprint(after.Data())), !after.UpdateTime.Equal(version)}
		}
		t.Run(name, func(t *testing.T) { expect.Equal(t, "outcome", try(t, p.ours), try(t, p.googles)) })
	}
}
