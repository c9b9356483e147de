package remote

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/gcp/store"
)

// mostNamesakes bounds each of the two searches for the newest job of a name, which no index serves.
const mostNamesakes = 1000

// ResolveNewest is Resolve, except that a whole name means the newest job of that name.
// It reports whether there were others.
func (c *Client) ResolveNewest(ctx context.Context, text string) (id string, shared bool, _ error) {
	id, ambiguity := c.Resolve(ctx, text)
	if !errors.Is(ambiguity, ErrAmbiguous) {
		return id, false, ambiguity
	}
	hasName := func(id string) bool { return api.IsJobID(id) && id[:strings.LastIndexByte(id, '-')] == text }
	found, err := c.Store.ArrivalsWithPrefix(ctx, text+"-", mostNamesakes)
	if err != nil {
		return "", false, err
	}
	if len(found) < mostNamesakes {
		found = slices.DeleteFunc(found, func(job store.Cursor) bool { return !hasName(job.ID) })
		if len(found) == 0 {
			return "", false, ambiguity
		}
		newest := slices.MaxFunc(found, func(a, b store.Cursor) int { return a.CreatedAt.Compare(b.CreatedAt) })
		return newest.ID, len(found) > 1, nil
	}
	// A name that is so common is likely to be among the latest jobs.
	const pageSize = 100
	read := 0
	for record, err := range c.Store.List(ctx, store.Filter{WithSteps: true}, pageSize) {
		if err != nil || hasName(record.ID) {
			return record.ID, true, err
		}
		if read++; read == mostNamesakes {
			break
		}
	}
	return "", false, ambiguity
}
