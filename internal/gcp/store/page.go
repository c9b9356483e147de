package store

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/job"
)

// mostScanned bounds the records that one page reads and skips.
const mostScanned = 1000

// Cursor is a position in the list of jobs, newest first. The zero value is the start.
type Cursor struct {
	CreatedAt time.Time
	ID        string
}

func (c Cursor) String() string { return strconv.FormatInt(c.CreatedAt.UnixMicro(), 10) + "." + c.ID }

// CursorAt returns a job's position. Firestore keeps times to the microsecond.
func CursorAt(r *job.Record) Cursor { return Cursor{r.CreatedAt.Truncate(time.Microsecond), r.ID} }

// IsNewerThan reports whether c comes first in a list.
func (c Cursor) IsNewerThan(other Cursor) bool { return c.compare(other) > 0 }

// compare breaks ties by id, as the index does, so that one cursor is valid for every query.
func (c Cursor) compare(other Cursor) int {
	return cmp.Or(c.CreatedAt.Compare(other.CreatedAt), cmp.Compare(c.ID, other.ID))
}

// ParseCursor reads what String wrote.
func ParseCursor(text string) (Cursor, error) {
	digits, id, _ := strings.Cut(text, ".")
	micros, err := strconv.ParseUint(digits, 10, 57) // More bits would pass the last year that Firestore knows.
	if err != nil || !api.IsJobID(id) {
		return Cursor{}, fmt.Errorf("%q is not a place in the list of jobs", text)
	}
	return Cursor{time.UnixMicro(int64(micros)), id}, nil
}

// Page is one part of a list.
type Page struct {
	Records []job.Record
	// Next is where the list goes on. It is nil at the end.
	Next *Cursor
	// ExtraReads counts the records that were read beyond the page's own.
	ExtraReads int
	// TooManyIDs is set if a search could not read all the ids that start with its text.
	TooManyIDs bool
}

// Page returns up to size of the jobs that f selects, after a cursor. It skips at most mostScanned
// records, so with several conditions a page can be short and still have a next one.
func (s *Store) Page(ctx context.Context, f Filter, after Cursor, size int) (Page, error) {
	p, err := s.plan(ctx, f)
	if err != nil {
		return Page{}, err
	}
	page, skipped := Page{ExtraReads: p.byID.reads, TooManyIDs: p.byID.reads == mostScanned}, 0
	for next, err := range p.candidates(ctx, after, size+1) {
		page.ExtraReads = p.byID.reads + skipped
		switch {
		case err != nil:
			return Page{}, err
		case len(page.Records) == size || skipped == mostScanned:
			page.Next = &after
			return page, nil
		case next.unreadable != nil:
			s.report(ctx, next.unreadable)
			skipped++
		case f.selects(&next.record):
			page.Records = append(page.Records, next.record)
		default:
			skipped++
		}
		after = next.cursor
	}
	return page, nil
}

// Count returns how many jobs f selects, if an index can tell. It can for one condition and a period.
func (s *Store) Count(ctx context.Context, f Filter) (n int, known bool, _ error) {
	if len(f.tagGroups()) == 0 {
		f.States = api.States() // Packs have no such tag.
	}
	if len(f.tagGroups()) > 1 {
		return 0, false, nil
	}
	p, err := s.plan(ctx, f)
	if err != nil || len(p.byID.found) > 0 {
		return 0, false, err
	}
	total, err := countUpTo(ctx, p.queries, math.MaxInt32)
	return int(total), err == nil, err
}
