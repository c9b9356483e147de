package console

import (
	"context"
	"net/http"

	"github.com/chutejobs/chute/internal/ui/remote"
)

// holdsPage has the banners that every other page fetches.
type holdsPage struct{ remote.HoldsInForce }

func (holdsPage) template() string { return "holds.html" }

func (c *console) holds(ctx context.Context, _ *http.Request) (view, error) {
	holds, err := c.chute.Holds(ctx)
	return holdsPage{holds}, err
}
