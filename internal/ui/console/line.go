package console

import (
	"context"
	"fmt"
	"net/http"

	"github.com/chutejobs/chute/internal/gcp/store"
	"github.com/chutejobs/chute/internal/job"
	"github.com/chutejobs/chute/internal/ui/remote"
)

// linePage lists the jobs behind one of the counts on the page of queues.
type linePage struct {
	Queue string
	// Held is set for the jobs that are held, which are not in the line.
	Held  bool
	Total int
	Rows  []lineRow
	// Paged is set on any page but the first. Next is the rank that the next one follows.
	Paged bool
	Next  string
	skipped
}

func (linePage) template() string { return "line.html" }

type lineRow struct {
	Position int
	*job.Record
}

func (c *console) line(ctx context.Context, r *http.Request) (view, error) {
	return c.ranked(ctx, r, linePage{}, (*remote.Client).Line)
}

func (c *console) held(ctx context.Context, r *http.Request) (view, error) {
	return c.ranked(ctx, r, linePage{Held: true}, (*remote.Client).HeldJobs)
}

type rankedReader func(chute *remote.Client, ctx context.Context, queue, afterRank string, size int) (store.RankedPage, error)

func (c *console) ranked(ctx context.Context, r *http.Request, page linePage, read rankedReader) (view, error) {
	after := r.FormValue("after")
	page.Queue, page.Paged = r.PathValue("queue"), after != ""
	if page.Paged && !job.IsRank(after) {
		return nil, badRequest{fmt.Errorf("%q is not a place in a line", after)}
	}
	found, err := read(c.chute.Reporting(page.add), ctx, page.Queue, after, pageSize)
	page.Total, page.Next = int(found.Total), found.Next
	for i := range found.Records {
		page.Rows = append(page.Rows, lineRow{int(found.Before) + i + 1, &found.Records[i]})
	}
	return page, err
}
