package console

import (
	"context"
	"net/http"
)

func (c *console) cancel(ctx context.Context, r *http.Request) (view, error) {
	// Reading first keeps a wrong id from leaving a cancel that waits for its job.
	record, err := c.chute.Get(ctx, r.PathValue("id"))
	if err == nil {
		_, err = c.chute.Cancel(ctx, record.ID)
	}
	return redirect("/jobs/" + record.ID), err
}
