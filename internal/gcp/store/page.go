package store

import (
	"context"
	"fmt"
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
}

// Page returns up to size of the jobs that f selects, after a cursor. It skips at most mostScanned
// records, so with several conditions a page can be short and still have a next one.
func (s *Store) Page(ctx context.Context, f Filter, after Cursor, size int) (Page, error) {
	var page Page
	skipped := 0
	for next, err := range s.candidates(ctx, f, after, size+1) {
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
