package store_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"cloud.google.com/go/firestore"

	"github.com/chutejobs/chute/internal/gcp/store"
	"github.com/chutejobs/chute/internal/job"
	"github.com/chutejobs/chute/test/expect"
)

func (f fixture) set(t *testing.T, n int, updates ...firestore.Update) {
	t.Helper()
	_, err := f.jobs.Doc(id(n)).Update(t.Context(), updates)
	expect.NoError(t, err)
}

func recordAs(text string) firestore.Update { return firestore.Update{Path: "record", Value: text} }

// withDamage stores the jobs 0 to 9, and damages those with the given numbers. The store reports to skipped.
func withDamage(t *testing.T, numbers ...int) (_ fixture, skipped *[]string) {
	t.Helper()
	f := start(t)
	for n := range 10 {
		expect.NoError(t, f.Save(t.Context(), record(n)))
	}
	for _, n := range numbers {
		f.set(t, n, recordAs(`{"id":`))
	}
	skipped = new([]string)
	f.Store = f.Reporting(func(_ context.Context, e *job.UnreadableError) { *skipped = append(*skipped, e.ID) })
	return f, skipped
}

func TestGetSaysWhyARecordCannotBeDecoded(t *testing.T) {
	t.Parallel()
	f := start(t)
	laterFormat := []firestore.Update{{Path: "format", Value: job.LatestFormat + 1}, {Path: "record", Value: []int{1}}}
	noSpec := fmt.Sprintf(`{"id":%q,"state":"Queued","reason":"InLine"}`, id(3))
	for n, c := range []struct {
		damage []firestore.Update
		want   string
	}{
		{laterFormat, "upgrade"},
		{[]firestore.Update{recordAs(`{"id":`)}, "unexpected end of JSON"},
		{[]firestore.Update{recordAs(`{}`)}, "does not hold the job's id"},
		{[]firestore.Update{recordAs(noSpec)}, "lacks the job's target"},
	} {
		expect.NoError(t, f.Save(t.Context(), record(n)))
		f.set(t, n, c.damage...)
		_, err := f.Get(t.Context(), id(n))
		unreadable, ok := errors.AsType[*job.UnreadableError](err)
		if !ok || unreadable.ID != id(n) || !strings.Contains(err.Error(), c.want) {
			t.Errorf("Get(%s) = %v, want an UnreadableError with %q", id(n), err, c.want)
		}
	}
}

func TestAListSkipsAndReportsWhatCannotBeDecoded(t *testing.T) {
	t.Parallel()
	f, skipped := withDamage(t, 9, 8, 7, 4, 0)
	for _, pageSize := range []int{1, 2, 100} {
		*skipped = nil
		expect.Equal(t, "listed", f.list(t, store.Filter{}, pageSize), ids(6, 5, 3, 2, 1))
		expect.Equal(t, "reported", *skipped, ids(9, 8, 7, 4, 0))
	}
}

func TestPagesReportEachSkippedRecordOnce(t *testing.T) {
	t.Parallel()
	f, skipped := withDamage(t, 9, 8, 7, 4, 0)
	var listed []string
	for after := new(store.Cursor); after != nil; {
		page, err := f.Page(t.Context(), store.Filter{}, *after, 2)
		expect.NoError(t, err)
		for _, r := range page.Records {
			listed = append(listed, r.ID)
		}
		after = page.Next
	}
	expect.Equal(t, "listed", listed, ids(6, 5, 3, 2, 1))
	expect.Equal(t, "reported", *skipped, ids(9, 8, 7, 4, 0))
}

func TestABatchReadSkipsAndReportsWhatCannotBeDecoded(t *testing.T) {
	t.Parallel()
	f, skipped := withDamage(t, 2)
	records, err := f.GetAll(t.Context(), ids(1, 2, 3))
	expect.NoError(t, err)
	expect.Equal(t, "read", slices.Sorted(maps.Keys(records)), ids(1, 3))
	expect.Equal(t, "reported", *skipped, ids(2))
}

func TestANamespaceIsWatchedThroughAJobThatCanBeDecoded(t *testing.T) {
	t.Parallel()
	f, _ := withDamage(t, 0, 1, 4)
	for n, namespace := range []string{"a", "a", "a", "a", "b", "c"} {
		f.set(t, n, firestore.Update{Path: "watchKey", Value: namespace})
	}
	watched, err := f.Watched(t.Context())
	expect.NoError(t, err)
	expect.Equal(t, "watched", watched, ids(2, 5))
}
