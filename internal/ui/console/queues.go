package console

import (
	"context"
	"maps"
	"net/http"
	"slices"

	"github.com/chutejobs/chute/internal/job"
	"github.com/chutejobs/chute/internal/job/quota"
	"github.com/chutejobs/chute/internal/ui/display"
	"github.com/chutejobs/chute/internal/ui/remote"
)

// mostNodes keeps the page of a large cluster small. Its totals count every node.
const mostNodes = 60

type queuesPage struct {
	Queues []queueCard
	// Paused names the rules that have reached their hourly bound.
	Paused []string
}

func (queuesPage) template() string { return "queues.html" }

type queueCard struct {
	Name    string
	Waiting int
	Gauges  []gauge
}

// gauge is an account with its bar.
type gauge struct {
	Resource, Limit, Used, Pipelined, Releasing, Free string
	// Bar is drawn only for what has a limit.
	Limited bool
	Bar     []segment
}

func gauges(accounts []quota.Account) (all []gauge) {
	for _, a := range accounts {
		g := gauge{
			Resource: a.Resource, Limited: a.Limit != nil, Limit: a.Format(a.Limit), Free: a.Format(a.FutureIdle),
			Used: a.Format(&a.Used), Pipelined: a.Format(&a.Pipelined), Releasing: a.Format(&a.Releasing),
		}
		used, pipelined, releasing := a.Shares()
		g.Bar = stack(
			segment{Tone: display.Running, Share: used, Title: g.Used + " used"},
			segment{Tone: display.Waiting, Share: pipelined, Title: g.Pipelined + " pipelined"},
			segment{Tone: display.Cancelled, Share: releasing, Title: g.Releasing + " releasing"},
		)
		all = append(all, g)
	}
	return all
}

func (c *console) queues(ctx context.Context, _ *http.Request) (view, error) {
	all, err := c.chute.Queues(ctx)
	if err != nil {
		return nil, err
	}
	var page queuesPage
	for _, q := range all {
		page.Queues = append(page.Queues, queueCard{q.Name, int(q.Waiting), gauges(q.Resources)})
	}
	page.Paused, err = c.pausedTriggers(ctx)
	return page, err
}

func (c *console) pausedTriggers(ctx context.Context) ([]string, error) {
	cfg, err := c.chute.Store.Config(ctx)
	if err != nil {
		return nil, err
	}
	holds, err := c.chute.Store.Holds(ctx)
	bounds := cfg.MaxPerHour()
	isOpen := func(trigger string) bool { return bounds[trigger] > 0 && holds.Triggers[trigger].Limit == 0 }
	return slices.DeleteFunc(slices.Sorted(maps.Keys(bounds)), isOpen), err
}

type clustersPage struct{ Clusters []clusterCard }

func (clustersPage) template() string { return "clusters.html" }

type clusterCard struct {
	Target, Error string
	NodeCount     int
	// Totals are over the nodes that take pods.
	Totals []gauge
	Nodes  []nodeCard
}

type nodeCard struct {
	Name, Closed string
	Gauges       []gauge
}

func (c *console) clusters(ctx context.Context, _ *http.Request) (view, error) {
	cfg, err := c.chute.Store.Config(ctx)
	if err != nil {
		return nil, err
	}
	var page clustersPage
	for _, capacity := range c.chute.Capacity(ctx, cfg.Targets) {
		page.Clusters = append(page.Clusters, describeCluster(capacity))
	}
	return page, nil
}

func describeCluster(capacity remote.Capacity) clusterCard {
	card := clusterCard{Target: capacity.Target, Error: capacity.Error, NodeCount: len(capacity.Nodes)}
	usage, sizes := quota.UsageByStage{}, quota.Limits{}
	for _, node := range capacity.Nodes {
		if len(card.Nodes) < mostNodes {
			card.Nodes = append(card.Nodes, nodeCard{node.Name, node.Closed, gauges(node.Resources)})
		}
		if node.Closed != "" {
			continue
		}
		for _, a := range node.Resources {
			sizes[a.Resource] += *a.Limit
			usage.Add(job.StageUsed, job.Amounts{a.Resource: a.Used}, 1)
			usage.Add(job.StagePipelined, job.Amounts{a.Resource: a.Pipelined}, 1)
			usage.Add(job.StageReleasing, job.Amounts{a.Resource: a.Releasing}, 1)
		}
	}
	card.Totals = gauges(usage.Accounts(sizes))
	return card
}
