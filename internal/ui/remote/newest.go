package remote

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/gcp/store"
	"github.com/chutejobs/chute/internal/job"
)

const (
	// mostNamesakes bounds each search for the newest job of a name, which no index serves.
	mostNamesakes     = 1000
	namesakesPageSize = 100
)

// ResolveNewest is Resolve, except that a whole name means the newest job of that name.
// It reports whether there were others.
func (c *Client) ResolveNewest(ctx context.Context, text string) (id string, shared bool, _ error) {
	id, ambiguity := c.Resolve(ctx, text)
	if errors.Is(ambiguity, job.ErrNotFound) && text != "" {
		if ids, err := c.searchNamesakes(ctx, text); err != nil {
			return "", false, err
		} else if len(ids) > 0 {
			return ids[0], len(ids) > 1, nil
		}
	}
	if !errors.Is(ambiguity, ErrAmbiguous) {
		return id, false, ambiguity
	}
	hasName := func(id string) bool { return api.IsJobID(id) && id[:strings.LastIndexByte(id, '-')] == text }
	found, err := c.Store.ArrivalsWithPrefix(ctx, text+"-", mostNamesakes)
	if err != nil {
		return "", false, err
	}
	if len(found) < mostNamesakes {
		found = slices.DeleteFunc(found, func(arrival store.Cursor) bool { return !hasName(arrival.ID) })
		if len(found) == 0 {
			return "", false, ambiguity
		}
		newest := slices.MaxFunc(found, func(a, b store.Cursor) int { return a.CreatedAt.Compare(b.CreatedAt) })
		return newest.ID, len(found) > 1, nil
	}
	// A name that is so common is likely to be among the latest jobs.
	read := 0
	for record, err := range c.Store.List(ctx, store.Filter{WithSteps: true}, namesakesPageSize) {
		if err != nil || hasName(record.ID) {
			return record.ID, true, err
		}
		if read++; read == mostNamesakes {
			break
		}
	}
	return "", false, ambiguity
}

// searchNamesakes returns the two newest jobs of a name that their ids do not spell out, such as Train_v2.
func (c *Client) searchNamesakes(ctx context.Context, name string) (ids []string, _ error) {
	read := 0
	for record, err := range c.Store.List(ctx, store.Filter{Search: name}, namesakesPageSize) {
		if err != nil {
			return nil, err
		}
		if record.Name == name {
			ids = append(ids, record.ID)
		}
		if read++; len(ids) == 2 || read == mostNamesakes {
			break
		}
	}
	return ids, nil
}
