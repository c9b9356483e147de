package console

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/chutejobs/chute/internal/gcp/store"
	"github.com/chutejobs/chute/internal/job"
	"github.com/chutejobs/chute/internal/ui/display"
)

const (
	// columns is few, since each costs a read for each state.
	columns = 24
	// readsPerRefresh is what an open chart may cost at the usual pace. A dearer one waits longer.
	readsPerRefresh = 500
)

// activityPage adds up the selected jobs, and charts them by the time of their arrival.
type activityPage struct {
	store.Summary
	timeAxis
	URL     string
	Jobs    int
	Totals  []total
	Cost    float64
	Columns []column
}

// Every stretches the usual pause between two refreshes to fit this one's reads.
func (p activityPage) Every(usual int) int { return usual * (1 + p.Reads/readsPerRefresh) }

// timeAxis is divided into columns.
type timeAxis struct {
	From, To time.Time
	Step     time.Duration
}

// axisOver returns round steps that cover two times. Steps of hours and days start on the local clock's.
func axisOver(first, last time.Time) timeAxis {
	step := max(roundStep(last.Sub(first), columns-1), time.Second)
	_, seconds := last.Local().Zone()
	offset := time.Duration(seconds) * time.Second
	to := last.Add(offset).Truncate(step).Add(step - offset)
	return timeAxis{From: to.Add(-columns * step), To: to, Step: step}
}

func (a timeAxis) starts() (times []time.Time) {
	for i := range time.Duration(columns) {
		times = append(times, a.From.Add(i*a.Step))
	}
	return times
}

// columnOf puts a job from a clock that is ahead of ours in the last column.
func (a timeAxis) columnOf(t time.Time) int { return min(max(int(t.Sub(a.From)/a.Step), 0), columns-1) }

// Label writes a time no more exactly than the steps need.
func (a timeAxis) Label(t time.Time) string {
	if a.Step < time.Minute {
		return t.Local().Format("Jan 2 15:04:05")
	}
	return t.Local().Format("Jan 2 15:04")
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
	page := activityPage{URL: selected.ActivityURL()}
	page.Summary, err = c.chute.Store.Summarize(ctx, filter, func(oldest time.Time) []time.Time {
		end := slices.MinFunc([]time.Time{time.Now(), cmp.Or(filter.Until, time.Now())}, time.Time.Compare)
		page.timeAxis = axisOver(oldest, slices.MaxFunc([]time.Time{oldest, end}, time.Time.Compare))
		return page.starts()
	})
	if len(page.Tallies) > 0 {
		page.chart()
	}
	return page, err
}

// tally counts jobs by tone, and sums their cost.
type tally struct {
	jobs map[display.Tone]int
	all  int
	cost job.Microdollars
}

func (t *tally) add(more store.Tally) {
	if t.jobs == nil {
		t.jobs = map[display.Tone]int{}
	}
	t.jobs[display.ToneOf(more.State)] += more.Jobs
	t.all += more.Jobs
	t.cost += more.Cost
}

func (p *activityPage) chart() {
	var sum, tallest tally
	steps := make([]tally, columns)
	for _, each := range p.Tallies {
		step := &steps[p.columnOf(each.From)]
		step.add(each)
		sum.add(each)
		tallest.all, tallest.cost = max(tallest.all, step.all), max(tallest.cost, step.cost)
	}
	for i, start := range p.starts() {
		p.Columns = append(p.Columns, steps[i].draw(i, display.Clock(start), tallest))
	}
	for _, t := range display.Tones() {
		if sum.jobs[t] > 0 {
			p.Totals = append(p.Totals, total{t, sum.jobs[t]})
		}
	}
	p.Jobs, p.Cost = sum.all, sum.cost.USD()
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
	c := column{Left: float64(position) / columns, Width: (1 - gap) / columns, Outcomes: stack(parts...)}
	for i := range c.Outcomes {
		c.Outcomes[i].Start += 1 - float64(t.all)/float64(tallest.all)
		c.Outcomes[i].Title = when + ": " + strings.Join(said, ", ")
	}
	if t.cost > 0 {
		share := t.cost.USD() / tallest.cost.USD()
		c.Cost = []segment{{display.Running, 1 - share, share, when + ": " + job.FormatCost(t.cost.USD())}}
	}
	return c
}
