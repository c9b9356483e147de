package console

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"time"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/gcp/store"
	"github.com/chutejobs/chute/internal/job"
	"github.com/chutejobs/chute/internal/ui/display"
	"github.com/chutejobs/chute/internal/ui/remote"
)

const pageSize = 50

type jobsPage struct {
	selection
	listLinks
	changes
	skipped
	Tones         []display.Tone
	Queues, Rules []string
	Rows          []row
	Found         store.Page
	// PackAdvice is by rule.
	PackAdvice map[string]string
}

// skipped holds the records that a page leaves out, since they cannot be decoded.
type skipped struct{ Skipped []*job.UnreadableError }

func (s *skipped) add(_ context.Context, unreadable *job.UnreadableError) {
	s.Skipped = append(s.Skipped, unreadable)
}

func (jobsPage) template() string { return "jobs.html" }

// StoppedShort reports whether the search gave up before it had filled the page.
func (p jobsPage) StoppedShort() bool { return p.Found.Next != nil && len(p.Rows) < pageSize }

// IsCostly reports whether the page takes too many reads to be fetched often.
func (p jobsPage) IsCostly() bool { return p.Found.ExtraReads > 2*pageSize }

func (c *console) jobs(ctx context.Context, r *http.Request) (view, error) {
	page := jobsPage{selection: readSelection(r.URL.Query()), Tones: display.Tones()}
	if page.Pipeline != "" && !api.IsJobID(page.Pipeline) {
		// As on the command line, the start of an id will do.
		id, err := c.chute.Resolve(ctx, page.Pipeline)
		if errors.Is(err, remote.ErrAmbiguous) {
			err = badRequest{err}
		}
		return redirect(page.With("pipeline", id)), err
	}
	filter, err := page.filter()
	if err != nil {
		return nil, err
	}
	at, err := readListPosition(r.URL.Query())
	if err != nil {
		return nil, err
	}
	page.Found, err = c.chute.Store.Reporting(page.add).Page(ctx, filter, at.after, pageSize)
	if err == nil && len(page.Found.Records) == 0 && api.IsJobID(page.Search) && page.With("search", "") == "/" {
		return redirect("/jobs/" + page.Search), nil // A pack has a page, and is in no list.
	}
	if err == nil && len(at.shown) > 0 {
		page.Found, page.changes, err = at.hold(ctx, c.chute.Store, filter, page.Found)
	}
	if err == nil {
		err = c.chute.Explain(ctx, page.Found.Records)
	}
	if err == nil {
		page.Queues, page.Rules, err = c.choices(ctx)
	}
	// A queue or a rule may have left the configuration, and still have jobs.
	page.Queues, page.Rules = including(page.Queues, page.Queue), including(page.Rules, page.Rule)
	page.Rows, page.listLinks = rowsOf(page.Found.Records, time.Now()), at.links(page.selection, page.Found)
	for i := range page.Rows {
		page.Rows[i].List = page.selection
	}
	if at.isFirst() {
		page.PackAdvice = job.PackAdvice(page.Found.Records)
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
