package console

import (
	"context"
	"fmt"
	"net/url"
	"slices"
	"time"

	"github.com/chutejobs/chute/internal/gcp/store"
	"github.com/chutejobs/chute/internal/job"
)

// mostNewer bounds the earlier pages that an address remembers. The index of lists cannot be read backwards.
const mostNewer = 20

// listPosition is the part of an address that says which of the selected jobs a page has.
type listPosition struct {
	// after is where the page starts, and newer where each page before it did, the nearest last.
	after store.Cursor
	newer []string
	// shown are the rows of a page that is open and fetches itself again, and older is where its list goes on.
	shown []string
	older *store.Cursor
}

// firstPage stands for the start of the list in listPosition.newer.
const firstPage = "first"

func readListPosition(query url.Values) (p listPosition, err error) {
	p.newer, p.shown = query["newer"], query["shown"]
	if len(p.shown) > pageSize {
		return p, badRequest{fmt.Errorf("a page has at most %d jobs", pageSize)}
	}
	if query.Get("after") != "" {
		p.after, err = store.ParseCursor(query.Get("after"))
	}
	if query.Get("older") != "" && err == nil {
		p.older = new(store.Cursor)
		*p.older, err = store.ParseCursor(query.Get("older"))
	}
	if err != nil {
		return p, badRequest{err}
	}
	return p, nil
}

func (p listPosition) isFirst() bool { return p.after.ID == "" }

func (p listPosition) start() string {
	if p.isFirst() {
		return firstPage
	}
	return p.after.String()
}

// listLinks has the addresses around a page. Each is empty if there is no such page.
type listLinks struct {
	Newest, Newer, Older string
	// Again is the same page with the jobs that it has now, and Held with the ones that it shows.
	Again, Held string
}

func (p listPosition) links(s selection, page store.Page) listLinks {
	address := func(start string, newer []string) url.Values {
		query := s.query()
		if start != firstPage {
			query["after"], query["newer"] = []string{start}, newer[max(len(newer)-mostNewer, 0):]
		}
		return query
	}
	links, held := listLinks{Again: listURL("/", address(p.start(), p.newer))}, address(p.start(), p.newer)
	if !p.isFirst() {
		links.Newest = listURL("/", s.query())
	}
	if last := len(p.newer) - 1; last >= 0 {
		links.Newer = listURL("/", address(p.newer[last], p.newer[:last]))
	}
	if page.Next != nil {
		links.Older = listURL("/", address(page.Next.String(), append(slices.Clone(p.newer), p.start())))
		held.Set("older", page.Next.String())
	}
	for i := range page.Records {
		held.Add("shown", page.Records[i].ID)
	}
	links.Held = listURL("/", held)
	return links
}

// changes is how a page would differ if it were opened now.
type changes struct {
	// Arrived counts the jobs that the page would gain. AtLeast is set if there may be more.
	Arrived int
	AtLeast bool
	// Left counts the rows that the filter no longer selects.
	Left int
}

// hold returns the rows that an open page shows, as they are now, in place of those of the fresh page.
func (p listPosition) hold(
	ctx context.Context,
	jobs *store.Store,
	f store.Filter,
	fresh store.Page,
) (store.Page, changes, error) {
	held := fresh
	held.Records, held.Next = nil, p.older
	byID := map[string]job.Record{}
	for _, r := range fresh.Records {
		byID[r.ID] = r
	}
	isFresh := func(id string) bool { return byID[id].ID != "" }
	others, err := jobs.GetAll(ctx, slices.DeleteFunc(slices.Clone(p.shown), isFresh))
	if err != nil {
		return held, changes{}, err
	}
	var changed changes
	for _, id := range p.shown {
		r, isOther := others[id]
		if isOther && !f.Selects(&r) {
			changed.Left++
		}
		if isOther {
			held.Records = append(held.Records, r)
		} else if isFresh(id) {
			held.Records = append(held.Records, byID[id])
		}
	}
	if len(held.Records) == 0 {
		return fresh, changes{}, nil
	}
	top, above := store.CursorAt(&held.Records[0]), 0
	for i := range fresh.Records {
		at := store.CursorAt(&fresh.Records[i])
		if !slices.Contains(p.shown, at.ID) && (p.older == nil || at.IsNewerThan(*p.older)) {
			changed.Arrived++
		}
		if at.IsNewerThan(top) {
			above++
		}
	}
	changed.AtLeast = above == pageSize && fresh.Next != nil
	if changed.AtLeast && p.isFirst() {
		f.Since = top.CreatedAt.Add(time.Microsecond)
		n, known, err := jobs.Count(ctx, f)
		changed.Arrived, changed.AtLeast = max(n, changed.Arrived), !known
		return held, changed, err
	}
	return held, changed, nil
}
