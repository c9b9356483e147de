package console

import (
	"context"
	"net/http"

	"github.com/chutejobs/chute/internal/control/schedules"
)

type schedulesPage struct{ Schedules []schedules.Status }

func (schedulesPage) template() string { return "schedules.html" }

func (c *console) schedules(ctx context.Context, _ *http.Request) (view, error) {
	cfg, err := c.chute.Store.Config(ctx)
	if err != nil {
		return nil, err
	}
	all, err := c.chute.Schedules(ctx, cfg)
	return schedulesPage{all}, err
}
