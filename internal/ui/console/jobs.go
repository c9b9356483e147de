package console

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/gcp/store"
	"github.com/chutejobs/chute/internal/job"
	"github.com/chutejobs/chute/internal/ui/display"
)

const pageSize = 50

type jobsPage struct {
	selection
	Tones         []display.Tone
	Queues, Rules []string
	Rows          []row
	// PackAdvice is by rule.
	PackAdvice map[string]string
	// Paged is set on any page but the first.
	Paged bool
	Next  *store.Cursor
	skipped
}

// skipped holds the records that a page leaves out, since they cannot be decoded.
type skipped struct{ Skipped []*job.UnreadableError }

func (s *skipped) add(_ context.Context, unreadable *job.UnreadableError) {
	s.Skipped = append(s.Skipped, unreadable)
}

func (jobsPage) template() string { return "jobs.html" }

// StoppedShort reports whether the search gave up before it had filled the page.
func (p jobsPage) StoppedShort() bool { return p.Next != nil && len(p.Rows) < pageSize }

// row is a job in a list.
type row struct {
	api.Job
	Took      time.Duration
	LastWords []logLine
}

func rowsOf(records []job.Record, now time.Time) (rows []row) {
	for _, r := range records {
		rows = append(rows, row{r.Job, cmp.Or(r.FinishedAt, now).Sub(r.CreatedAt), lastWords(&r.Job, 1)})
	}
	return rows
}

func (c *console) jobs(ctx context.Context, r *http.Request) (view, error) {
	page := jobsPage{selection: readSelection(r.URL.Query()), Tones: display.Tones(), Paged: r.FormValue("after") != ""}
	filter, err := page.filter()
	if err != nil {
		return nil, err
	}
	var after store.Cursor
	if page.Paged {
		if after, err = store.ParseCursor(r.FormValue("after")); err != nil {
			return nil, badRequest{err}
		}
	}
	found, err := c.chute.Store.Reporting(page.add).Page(ctx, filter, after, pageSize)
	if err == nil {
		err = c.chute.Explain(ctx, found.Records)
	}
	if err == nil {
		page.Queues, page.Rules, err = c.choices(ctx)
	}
	// A queue or a rule may have left the configuration, and still have jobs.
	page.Queues, page.Rules = including(page.Queues, page.Queue), including(page.Rules, page.Rule)
	page.Rows, page.Next = rowsOf(found.Records, time.Now()), found.Next
	if !page.Paged {
		page.PackAdvice = job.PackAdvice(found.Records)
	}
	return page, err
}

func (c *console) choices(ctx context.Context) (queues, rules []string, _ error) {
	cfg, err := c.chute.Store.Config(ctx)
	if errors.Is(err, store.ErrNoConfig) {
		return nil, nil, nil
	} else if err != nil {
		return nil, nil, err
	}
	for _, rule := range cfg.Rules {
		rules = append(rules, rule.Name)
	}
	return cfg.QueueNames(), rules, nil
}

func including(names []string, name string) []string {
	if name == "" || slices.Contains(names, name) {
		return names
	}
	return append(names, name)
}

type foundPage struct {
	Prefix string
	Rows   []row
	// More is set if the prefix may start further ids.
	More bool
	skipped
}

func (foundPage) template() string { return "found.html" }

var notInID = regexp.MustCompile(`[^a-z0-9-]+`)

// find opens the job whose id starts with some text, or lists them if there are several.
func (c *console) find(ctx context.Context, r *http.Request) (view, error) {
	// A name is spelled as it is in an id.
	prefix := notInID.ReplaceAllString(strings.ToLower(strings.TrimSpace(r.FormValue("id"))), "-")
	const longestID = 41
	if prefix == "" {
		return redirect("/"), nil
	}
	prefix = prefix[:min(len(prefix), longestID)]
	ids, err := c.chute.Store.WithPrefix(ctx, prefix, pageSize)
	if err != nil {
		return nil, err
	}
	page := foundPage{Prefix: prefix, More: len(ids) == pageSize}
	byID, err := c.chute.Store.Reporting(page.add).GetAll(ctx, ids)
	records := slices.SortedFunc(maps.Values(byID), func(a, b job.Record) int { return b.CreatedAt.Compare(a.CreatedAt) })
	records = slices.DeleteFunc(records, func(r job.Record) bool { return r.IsPlaceholder() })
	switch {
	case err != nil:
		return nil, err
	case len(page.Skipped) > 0:
		// The list is shown even for one job or none, since it carries the warning.
	case len(records) == 0:
		return nil, fmt.Errorf("%s: %w", prefix, job.ErrNotFound)
	case len(records) == 1:
		return redirect("/jobs/" + records[0].ID), nil
	}
	err = c.chute.Explain(ctx, records)
	page.Rows = rowsOf(records, time.Now())
	return page, err
}
