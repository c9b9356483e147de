package console

import (
	"context"
	"net/http"

	"github.com/chutejobs/chute/internal/job"
	"github.com/chutejobs/chute/internal/job/quota"
	"github.com/chutejobs/chute/internal/ui/remote"
)

// mostNodes keeps the page of a large cluster small. Its totals count every node.
const mostNodes = 60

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
