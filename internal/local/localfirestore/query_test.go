package localfirestore_test

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"cloud.google.com/go/firestore"
	"cloud.google.com/go/firestore/apiv1/firestorepb"
	"google.golang.org/grpc/codes"

	"github.com/chutejobs/chute/test/expect"
)

// ids returns the ids of the query's results, joined by spaces.
func ids(t testing.TB, query firestore.Query) string {
	t.Helper()
	docs, err := query.Documents(t.Context()).GetAll()
	expect.NoError(t, err)
	var found []string
	for _, doc := range docs {
		found = append(found, doc.Ref.ID)
	}
	return strings.Join(found, " ")
}

func startWithSamples(t *testing.T) fixture {
	f := start(t)
	for _, collection := range []string{"jobs/", "things/"} {
		expect.NoError(t, f.setAll(t.Context(), map[string]data{
			collection + "a": {
				"shard":  0,
				"due":    30,
				"owner":  "x",
				"tags":   []string{"red", "red", "big"},
				"labels": data{"a.b": "1"},
			},
			collection + "b": {"shard": 1, "due": 10, "owner": "y", "tags": []string{"red"}},
			collection + "c": {"shard": 0, "due": 20, "owner": "y", "tags": []string{"big"}},
			collection + "d": {"shard": 1, "due": 20, "owner": "x", "tags": "red"},
			collection + "e": {"shard": 2, "due": 5, "owner": "x"},
			collection + "f": {"shard": 0, "due": nil},
			collection + "g": {"shard": 0},
			collection + "h": {"shard": 1, "due": "soon"},
		}))
	}
	return f
}

func TestQueriesReturnAndCountTheirMatchesInOrder(t *testing.T) {
	f := startWithSamples(t)
	jobs, things := f.Collection("jobs"), f.Collection("things")
	shards := jobs.Where("shard", "in", []int{1, 0, 1})
	byDue, latest := shards.OrderBy("due", firestore.Asc), things.OrderBy("due", firestore.Desc)
	for name, c := range map[string]struct {
		query firestore.Query
		want  string
	}{
		"everything":                    {jobs.Query, "a b c d e f g h"},
		"in merges ranges":              {byDue, "f b c d a h"},
		"a range keeps to its kind":     {shards.Where("due", "<=", 20), "b c d"},
		"open range":                    {shards.Where("due", ">", 10).Where("due", "<", 30), "c d"},
		"empty range":                   {shards.Where("due", ">", 30).Where("due", "<", 10), ""},
		"descending closed range":       {latest.Where("due", ">=", 10).Where("due", "<=", 20), "d c b"},
		"descending open range":         {latest.Where("due", ">", 10).Where("due", "<", 30), "d c"},
		"limit and offset":              {byDue.Offset(1).Limit(2), "b c"},
		"start at, end before":          {byDue.StartAt(20).EndBefore(30), "c d"},
		"start after, end at":           {byDue.StartAfter(10).EndAt(30), "c d a"},
		"after a document among equals": {byDue.StartAfter(f.get(t, "jobs/c")), "d a h"},
		"descending after a document":   {latest.StartAfter(f.get(t, "things/d")), "c b e f"},
		"after an id":                   {jobs.OrderBy(firestore.DocumentID, firestore.Asc).StartAfter("f"), "g h"},
		"array-contains":                {shards.Where("tags", "array-contains", "red").OrderBy("due", firestore.Desc), "a b"},
		"array-contains-any":            {things.Where("tags", "array-contains-any", []string{"red", "big"}), "a b c"},
		"merged composite indexes":      {byDue.Where("owner", "==", "x"), "d a"},
		"merged automatic indexes":      {things.Where("shard", "==", 0).Where("owner", "==", "y").Where("due", "==", 20.0), "c"},
		"null":                          {things.Where("due", "==", nil), "f"},
		"a field inside an override":    {jobs.WherePath(firestore.FieldPath{"labels", "a.b"}, "==", "1"), "a"},
	} {
		t.Run(name, func(t *testing.T) {
			wantEqual(t, ids(t, c.query), c.want)
			result, err := c.query.NewAggregationQuery().WithCount("n").Get(t.Context())
			expect.NoError(t, err)
			wantEqual(t, result["n"].(*firestorepb.Value).GetIntegerValue(), int64(len(strings.Fields(c.want))))
		})
	}
}

func TestQueriesThatFirestoreRefusesAreRefused(t *testing.T) {
	f := start(t)
	jobs, things := f.Collection("jobs"), f.Collection("things")
	for name, c := range map[string]struct {
		query firestore.Query
		want  codes.Code
	}{
		"exempt field":                {jobs.Where("owner", "==", "x"), codes.FailedPrecondition},
		"part of a composite":         {jobs.OrderBy("due", firestore.Asc), codes.FailedPrecondition},
		"a composite backwards":       {jobs.Where("shard", "==", 0).OrderBy("due", firestore.Desc), codes.FailedPrecondition},
		"one filter too many":         {jobs.Where("shard", "==", 0).Where("x", "==", 0).Where("due", ">", 0), codes.FailedPrecondition},
		"a mode the override omits":   {jobs.OrderBy("labels.a", firestore.Desc), codes.FailedPrecondition},
		"equality and order":          {things.Where("a", "==", 0).OrderBy("b", firestore.Asc), codes.FailedPrecondition},
		"ids descending":              {things.OrderBy(firestore.DocumentID, firestore.Desc), codes.FailedPrecondition},
		"31 values":                   {things.Where("a", "in", make([]int, 31)), codes.InvalidArgument},
		"no values":                   {things.Where("a", "in", []int{}), codes.InvalidArgument},
		"36 combinations":             {things.Where("a", "in", make([]int, 6)).Where("b", "in", make([]int, 6)), codes.InvalidArgument},
		"array-contains on two lists": {things.Where("a", "array-contains", 1).Where("b", "array-contains", 1), codes.InvalidArgument},
	} {
		t.Run(name, func(t *testing.T) {
			wantCode(t, errorOf(c.query.Documents(t.Context()).GetAll()), c.want)
			wantCode(t, errorOf(c.query.NewAggregationQuery().WithCount("n").Get(t.Context())), c.want)
		})
	}
}

func TestSelectReturnsOnlyTheNamedFields(t *testing.T) {
	first := startWithSamples(t).Collection("jobs").Limit(1)
	docs, err := first.Select("owner", "missing.field").Documents(t.Context()).GetAll()
	expect.NoError(t, err)
	wantEqual(t, docs[0].Data(), data{"owner": "x"})
	docs, err = first.Select().Documents(t.Context()).GetAll()
	expect.NoError(t, err)
	wantEqual(t, docs[0].Data(), data{})
}

func TestQueriesFollowUpdatesAndDeletes(t *testing.T) {
	f := startWithSamples(t)
	expect.NoError(t, errorOf(f.Doc("jobs/a").Update(t.Context(), []firestore.Update{{Path: "due", Value: 1}})))
	expect.NoError(t, errorOf(f.Doc("jobs/b").Update(t.Context(), []firestore.Update{{Path: "due", Value: firestore.Delete}})))
	expect.NoError(t, errorOf(f.Doc("jobs/c").Delete(t.Context())))
	wantEqual(t, ids(t, f.Collection("jobs").Where("shard", "in", []int{0, 1}).Where("due", ">", 0)), "a d")
}

func TestValuesSortInFirestoresOrder(t *testing.T) {
	f := start(t)
	values := []any{
		nil, false, true,
		math.NaN(), math.Inf(-1), math.MinInt64, math.MinInt64 + 1, -1.5, -1, 0, 0.5, 1,
		float64(1 << 53), 1<<53 + 1, float64(1<<53 + 2), math.MaxInt64 - 1, math.MaxInt64, float64(1 << 63), math.Inf(1),
		time.Unix(-1, 0), time.Unix(0, 0), time.Unix(0, 1000),
		"", "a", "a\x00", "a\x00b", "a\x01", "ab", "é",
		[]byte{0}, []byte{0, 255}, []byte{255},
		f.Doc("a/b"), f.Doc("a/b/c/d"), f.Doc("a/b-"),
		[]any{}, []any{1}, []any{1, 2}, []any{2},
		data{}, data{"a": 1}, data{"a": 1, "b": 0}, data{"a": 2}, data{"b": 0},
	}
	docs, want := map[string]data{}, []string{}
	for i, value := range values {
		id := fmt.Sprint(999 - i) // Against the order, so that a false tie shows.
		docs["things/"+id], want = data{"v": value}, append(want, id)
	}
	expect.NoError(t, f.setAll(t.Context(), docs))
	wantEqual(t, ids(t, f.Collection("things").OrderBy("v", firestore.Asc)), strings.Join(want, " "))
	slices.Reverse(want)
	wantEqual(t, ids(t, f.Collection("things").OrderBy("v", firestore.Desc)), strings.Join(want, " "))
}

// BenchmarkQueryAmongOthers shows that a query's time does not depend on the
// documents that it does not return.
func BenchmarkQueryAmongOthers(b *testing.B) {
	for _, size := range []int{1000, 100_000} {
		b.Run(fmt.Sprint(size), func(b *testing.B) {
			f := start(b)
			for first := 0; first < size; first += 1000 {
				docs := map[string]data{}
				for i := first; i < first+1000; i++ {
					docs[fmt.Sprint("jobs/", i)] = data{"shard": i % 4, "due": i}
				}
				expect.NoError(b, f.setAll(b.Context(), docs))
			}
			for b.Loop() {
				wantEqual(
					b, ids(b, f.Collection("jobs").Where("shard", "in", []int{0, 1, 2, 3}).Where("due", "<", 5)),
					"0 1 2 3 4",
				)
			}
		})
	}
}
