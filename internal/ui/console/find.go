package console

import (
	"context"
	"net/http"
	"strings"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/gcp/store"
)

// find opens a job if a text is the start of its id and finds no other. Otherwise it leads to the list.
func (c *console) find(ctx context.Context, r *http.Request) (view, error) {
	text := strings.TrimSpace(r.FormValue("id"))
	if text == "" {
		return redirect("/"), nil
	}
	var left skipped
	found, err := c.chute.Store.Reporting(left.add).Page(ctx, store.Filter{Search: text}, store.Cursor{}, 2)
	switch start := strings.ToLower(text); {
	case err != nil:
		return nil, err
	case api.IsJobID(start): // A pack has a page too, and a pipeline's id also finds its jobs.
		return redirect("/jobs/" + start), nil
	case len(found.Records) == 1 && len(left.Skipped) == 0 && strings.HasPrefix(found.Records[0].ID, start):
		return redirect("/jobs/" + found.Records[0].ID), nil
	default:
		return redirect(selection{}.With("search", text)), nil
	}
}
