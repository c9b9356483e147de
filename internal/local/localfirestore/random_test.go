package localfirestore_test

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"cloud.google.com/go/firestore"
	"google.golang.org/grpc/codes"

	"github.com/chutejobs/chute/test/expect"
)

func pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

// randomQuery returns the same query of the odd documents for the same seed, and its description.
func randomQuery(things *firestore.CollectionRef, seed uint64) (query firestore.Query, text string) {
	random := rand.New(rand.NewPCG(seed, 0))
	valueFor := func(field string) any {
		switch field {
		case "v":
			return pick(random, oddValues...)
		case firestore.DocumentID:
			return things.Doc(fmt.Sprintf("d%02d", random.IntN(len(oddValues))))
		}
		return random.IntN(3)
	}
	query = things.Query
	for range random.IntN(3) {
		field := pick(random, "v", "v", "v", "n", "tags", firestore.DocumentID)
		op := pick(random, "==", "<", "<=", ">", ">=", "in", "array-contains", "array-contains-any")
		value := valueFor(field)
		if op == "in" || op == "array-contains-any" {
			value = []any{value, valueFor(field)}
		}
		query, text = query.Where(field, op, value), fmt.Sprintf("%s where %s %s %#v", text, field, op, value)
	}
	if field := pick(random, "", "v", "v", firestore.DocumentID); field != "" {
		direction := pick(random, firestore.Asc, firestore.Desc)
		query, text = query.OrderBy(field, direction), fmt.Sprintf("%s order by %s %d", text, field, direction)
		cursors := []func(...any) firestore.Query{query.StartAt, query.StartAfter, query.EndAt, query.EndBefore}
		if i, value := random.IntN(2*len(cursors)), valueFor(field); i < len(cursors) {
			query, text = cursors[i](value), fmt.Sprintf("%s cursor %d at %#v", text, i, value)
		}
	}
	offset, limit := pick(random, 0, 0, 2), pick(random, 3, 100)
	return query.Select().Offset(offset).Limit(limit), fmt.Sprintf("%s offset %d limit %d", text, offset, limit)
}

func TestARandomQueryIsRefusedOrAnsweredAsByGooglesEmulator(t *testing.T) {
	t.Parallel()
	const queries = 200
	p, found := startPair(t, oddDocuments()), 0
	for seed := range uint64(queries) {
		query, text := randomQuery(p.ours.Collection("things"), seed)
		results, count := ask(t.Context(), query)
		// The emulator needs no indexes, and has features that the stand-in lacks.
		if results.Code == codes.FailedPrecondition || results.Code == codes.Unimplemented {
			continue
		}
		query, _ = randomQuery(p.googles.Collection("things"), seed)
		wantResults, wantCount := ask(t.Context(), query)
		expect.Equal(t, "results of"+text, results, wantResults)
		expect.Equal(t, "count of"+text, count, wantCount)
		if len(results.Documents) > 0 {
			found++
		}
	}
	if t.Logf("%d of %d queries found documents", found, queries); found < queries/5 {
		t.Error("too few queries found anything to compare")
	}
}
