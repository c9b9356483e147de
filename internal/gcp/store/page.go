package store

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"cloud.google.com/go/firestore"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/job"
)

// mostScanned bounds the records that one page reads and passes over.
const mostScanned = 1000

// Cursor is a place among the jobs, newest first. The zero value is the start.
type Cursor struct {
	CreatedAt time.Time
	ID        string
}

func (c Cursor) String() string { return strconv.FormatInt(c.CreatedAt.UnixMicro(), 10) + "." + c.ID }

// ParseCursor reads what String wrote.
func ParseCursor(text string) (Cursor, error) {
	digits, id, _ := strings.Cut(text, ".")
	micros, err := strconv.ParseUint(digits, 10, 57) // More bits would pass the last year that Firestore knows.
	if err != nil || !api.IsJobID(id) {
		return Cursor{}, fmt.Errorf("%q is not a place in the list of jobs", text)
	}
	return Cursor{time.UnixMicro(int64(micros)), id}, nil
}

// Page is a stretch of a list.
type Page struct {
	Records []job.Record
	// Next is where the list goes on. It is nil at the end.
	Next *Cursor
}

// Page returns up to size of the jobs that f selects, after a cursor. Its cost does not
// grow with the number of jobs, so with several conditions it can be short and yet have a next.
func (s *Store) Page(ctx context.Context, f Filter, after Cursor, size int) (Page, error) {
	queries, err := s.narrowest(ctx, f)
	if err != nil {
		return Page{}, err
	}
	var feeds []*feed
	for _, query := range queries {
		one := newFeed(query, size+1)
		if after.ID != "" {
			one.query = one.query.OrderBy(firestore.DocumentID, firestore.Desc).StartAfter(after.CreatedAt, after.ID)
		}
		feeds = append(feeds, one)
	}
	var page Page
	for passed := 0; ; {
		next, found, err := takeNewest(ctx, feeds)
		switch {
		case err != nil:
			return Page{}, fmt.Errorf("list jobs: %w", err)
		case !found:
			return page, nil
		case len(page.Records) == size || passed == mostScanned:
			page.Next = &after
			return page, nil
		case next.unreadable != nil:
			s.report(ctx, next.unreadable)
			passed++
		case f.selects(&next.record):
			page.Records = append(page.Records, next.record)
		default:
			passed++
		}
		after = next.place
	}
}

// narrowest returns the queries for the condition that the fewest jobs meet. Each count costs one read.
func (s *Store) narrowest(ctx context.Context, f Filter) ([]firestore.Query, error) {
	chosen, fewest, groups := []firestore.Query{s.allShards()}, int64(math.MaxInt64), f.tagGroups()
	for _, group := range groups {
		var (
			queries []firestore.Query
			jobs    int64
		)
		for _, tag := range slices.Compact(slices.Sorted(slices.Values(group))) {
			query := s.allShards().Where("tags", "array-contains", tag)
			if queries = append(queries, query); len(groups) > 1 {
				n, err := count(ctx, query.OrderBy("createdAt", firestore.Desc).Limit(mostScanned))
				if err != nil {
					return nil, err
				}
				jobs += n
			}
		}
		if jobs < fewest {
			chosen, fewest = queries, jobs
		}
	}
	return chosen, nil
}

// isNewer breaks ties as the index does, so that a cursor holds for all feeds.
func isNewer(a, b Cursor) bool {
	return cmp.Or(a.CreatedAt.Compare(b.CreatedAt), cmp.Compare(a.ID, b.ID)) > 0
}
