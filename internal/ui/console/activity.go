package console

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/chutejobs/chute/internal/gcp/store"
	"github.com/chutejobs/chute/internal/job"
	"github.com/chutejobs/chute/internal/ui/display"
	"github.com/chutejobs/chute/internal/ui/remote"
)

const (
	// charted bounds the reads of one chart, however busy the installation is.
	charted     = 500
	mostColumns = 40
)

// activityPage charts the newest jobs by the time of their arrival.
type activityPage struct {
	URL  string
	Jobs int
	// Complete is set if there are no older jobs.
	Complete bool
	Totals   []total
	Cost     float64
	From, To time.Time
	Step     time.Duration
	Columns  []column
}

func (activityPage) template() string { return "activity.html" }

type total struct {
	Tone display.Tone
	Jobs int
}

// column is one step of time. Its segments hang from the top, as SVG counts.
type column struct {
	Left, Width    float64
	Outcomes, Cost []segment
}

func (c *console) activity(ctx context.Context, r *http.Request) (view, error) {
	selected := readSelection(r.URL.Query())
	filter, err := selected.filter()
	if err != nil {
		return nil, err
	}
	found, err := c.chute.Store.Page(ctx, filter, store.Cursor{}, charted)
	page := chart(remote.WithoutCoveredJobs(found.Records)) // A pipeline's cost is that of its jobs.
	page.URL, page.Complete = selected.ActivityURL(), found.Next == nil
	return page, err
}

// tally counts jobs by tone, and sums their cost.
type tally struct {
	jobs map[display.Tone]int
	all  int
	cost float64
}

func (t *tally) add(r *job.Record) {
	if t.jobs == nil {
		t.jobs = map[display.Tone]int{}
	}
	t.jobs[display.ToneOf(r.State)]++
	t.all++
	t.cost += r.EstimatedCost
}

// chart takes records that are newest first.
func chart(records []job.Record) activityPage {
	if len(records) == 0 {
		return activityPage{}
	}
	newest, oldest := records[0].CreatedAt, records[len(records)-1].CreatedAt
	page := activityPage{Jobs: len(records), Step: max(roundStep(newest.Sub(oldest), mostColumns-1), time.Second)}
	page.To = newest.Truncate(page.Step).Add(page.Step)
	page.From = page.To.Add(-mostColumns * page.Step)
	var sum, tallest tally
	steps := make([]tally, mostColumns)
	for i := range records {
		step := &steps[records[i].CreatedAt.Sub(page.From)/page.Step]
		step.add(&records[i])
		sum.add(&records[i])
		tallest.all, tallest.cost = max(tallest.all, step.all), max(tallest.cost, step.cost)
	}
	for i, step := range steps {
		if step.all > 0 {
			page.Columns = append(page.Columns, step.draw(i, display.Clock(page.From.Add(time.Duration(i)*page.Step)), tallest))
		}
	}
	for _, t := range display.Tones() {
		if sum.jobs[t] > 0 {
			page.Totals = append(page.Totals, total{t, sum.jobs[t]})
		}
	}
	page.Cost = sum.cost
	return page
}

func (t *tally) draw(position int, when string, tallest tally) column {
	const gap = 0.2
	var (
		parts []segment
		said  []string
	)
	for _, shade := range []display.Tone{display.Waiting, display.Running, display.Cancelled, display.Failed, display.Succeeded} {
		if n := t.jobs[shade]; n > 0 {
			parts = append(parts, segment{Tone: shade, Share: float64(n) / float64(tallest.all)})
			said = append(said, fmt.Sprint(n, " ", shade))
		}
	}
	slices.Reverse(said)
	c := column{Left: float64(position) / mostColumns, Width: (1 - gap) / mostColumns, Outcomes: stack(parts...)}
	for i := range c.Outcomes {
		c.Outcomes[i].Start += 1 - float64(t.all)/float64(tallest.all)
		c.Outcomes[i].Title = when + ": " + strings.Join(said, ", ")
	}
	if t.cost > 0 {
		share := t.cost / tallest.cost
		c.Cost = []segment{{display.Running, 1 - share, share, when + ": " + job.FormatCost(t.cost)}}
	}
	return c
}
