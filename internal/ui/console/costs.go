package console

import (
	"cmp"
	"context"
	"net/http"

	"github.com/chutejobs/chute/internal/ui/remote"
)

// mostCosted bounds the reads of one page of totals, which does not refresh itself.
const mostCosted = 10_000

// costsPage has the totals that `chute cost` gives.
type costsPage struct {
	selection
	remote.Costs
	By remote.Grouping
}

func (costsPage) template() string { return "costs.html" }

// Groupings returns those that need no key.
func (costsPage) Groupings() []remote.Grouping {
	return []remote.Grouping{remote.ByQueue, remote.ByRule, remote.ByName}
}

// CostsURL returns the address of the selection's totals.
func (s selection) CostsURL(by remote.Grouping) string {
	query := s.query()
	query.Set("by", string(by))
	return listURL("/costs", query)
}

func (c *console) costs(ctx context.Context, r *http.Request) (view, error) {
	selected := readSelection(r.URL.Query())
	filter, err := selected.filter()
	if err != nil {
		return nil, err
	}
	by, err := remote.ParseGrouping(cmp.Or(r.URL.Query().Get("by"), string(remote.ByQueue)))
	if err != nil {
		return nil, badRequest{err}
	}
	costs, err := c.chute.Costs(ctx, filter, by, mostCosted)
	return costsPage{selection: selected, Costs: costs, By: by}, err
}
