package console

import (
	"context"
	"net/http"
	"slices"

	"github.com/chutejobs/chute/internal/job"
	"github.com/chutejobs/chute/internal/job/quota"
	"github.com/chutejobs/chute/internal/ui/display"
	"github.com/chutejobs/chute/internal/ui/remote"
)

type queuesPage struct{ Queues []queueCard }

func (queuesPage) template() string { return "queues.html" }

type queueCard struct {
	Name          string
	Waiting, Held int
	IsPaused      bool
	Gauges        []gauge
	Budget        *budgetGauge
}

// gauge is an account with its bar.
type gauge struct {
	Resource, Limit, Free string
	// Taken is the sum of the Parts, which is what counts against the limit.
	Taken string
	Parts []gaugePart
	// Bar is drawn only for what has a limit.
	Limited bool
	Bar     []segment
}

// gaugePart is what the attempts in one stage hold.
type gaugePart struct {
	Stage, Amount string
	Tone          display.Tone
	IsZero        bool
}

func gauges(accounts []quota.Account) (all []gauge) {
	for _, a := range accounts {
		g := gauge{
			Resource: a.Resource, Limited: a.Limit != nil, Limit: a.Format(a.Limit), Free: a.Format(a.FutureIdle),
			Taken: a.Format(new(a.Used + a.Pipelined + a.Releasing)),
			Parts: []gaugePart{
				{"used", a.Format(&a.Used), display.Running, a.Used == 0},
				{"pipelined", a.Format(&a.Pipelined), display.Waiting, a.Pipelined == 0},
				{"releasing", a.Format(&a.Releasing), display.Cancelled, a.Releasing == 0},
			},
		}
		used, pipelined, releasing := a.Shares()
		g.Bar = stack(g.Parts[0].segment(used), g.Parts[1].segment(pipelined), g.Parts[2].segment(releasing))
		all = append(all, g)
	}
	return all
}

func (p gaugePart) segment(share float64) segment {
	return segment{Tone: p.Tone, Share: share, Title: p.Amount + " " + p.Stage}
}

type budgetGauge struct {
	remote.Budget
	// IsSpent is set while the budget holds the queue's new attempts.
	IsSpent bool
}

func (b budgetGauge) Bar() []segment {
	spent := segment{Tone: display.Running, Share: 1, Title: b.String() + " spent"}
	if b.SpentUSD < b.MonthlyUSD {
		spent.Share = b.SpentUSD / b.MonthlyUSD
	}
	if b.IsSpent {
		spent.Tone = display.Failed
	}
	return stack(spent)
}

func (c *console) queues(ctx context.Context, _ *http.Request) (view, error) {
	all, err := c.chute.Queues(ctx)
	if err != nil {
		return nil, err
	}
	budgets, err := c.chute.Budgets(ctx)
	if err != nil {
		return nil, err
	}
	var page queuesPage
	for _, q := range all {
		card := queueCard{Name: q.Name, Waiting: int(q.Waiting), Held: int(q.Held), Gauges: gauges(q.Resources)}
		card.IsPaused = slices.ContainsFunc(q.Pauses, func(pause job.PauseOrder) bool { return pause.Rule == "" })
		if budget, exists := budgets[q.Name]; exists {
			card.Budget = &budgetGauge{budget, q.OverBudget != ""}
		}
		page.Queues = append(page.Queues, card)
	}
	return page, nil
}
