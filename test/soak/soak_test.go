// Package soak sends jobs through the deployed functions while it kills them and
// takes their services away. It then judges by what it saw from outside: the
// tasks that ran, the Jobs in the cluster and the events that were published.
package soak

import (
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"cloud.google.com/go/pubsub/v2/apiv1/pubsubpb"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/gcp"
	"github.com/chutejobs/chute/internal/local/dev"
	"github.com/chutejobs/chute/test/cluster"
	"github.com/chutejobs/chute/test/cluster/kubelet"
	"github.com/chutejobs/chute/test/deployed"
	"github.com/chutejobs/chute/test/expect"
	"github.com/chutejobs/chute/test/harness"
)

var (
	jobs = flag.Int("jobs", 200, "how many jobs to send")
	seed = flag.Uint64("seed", 1, "the seed of the workload and of the faults")
)

const sendEvery = 60 * time.Millisecond

// order is one job that a user wants. Its name is the start of its job's id.
type order struct {
	name, target, queue string
	keyed, uploaded     bool
	// endless jobs run until they are cancelled.
	endless bool
	shape   shape
}

// shape is how many containers an order has.
type shape struct {
	name, fields string
	// tasks must each run once. Each is its role and its number.
	tasks []string
}

var (
	single = shape{"single", "", []string{"/0"}}
	array  = shape{"array", "array: {count: 3, parallelism: 2}\n", []string{"/0", "/1", "/2"}}
	// Batch runs only one role. Neither group has a chief, so each succeeds only once all of it has.
	workers  = shape{"workers", "roles: {worker: {replicas: 2}}\n", []string{"worker/0", "worker/1"}}
	twoRoles = shape{"two roles", "roles: {actor: {replicas: 2}, learner: {}}\n", []string{"actor/0", "actor/1", "learner/0"}}
)

func newOrder(number int, random *rand.Rand, packed shape) order {
	o := order{name: fmt.Sprint("o", number), target: "batch", queue: "default", shape: single}
	if random.IntN(4) == 0 {
		o.target = "gke"
	}
	if random.IntN(10) == 0 {
		o.queue = "limited"
	}
	switch kind := random.IntN(20); {
	case kind == 0:
		o.keyed, o.endless = true, true
	case kind < 4:
		o.uploaded = true
	case kind < 12:
		o.keyed = true
	}
	switch kind := number % 10; {
	case kind == 0:
		o.shape = array
	case kind == 1 && o.target == "gke":
		o.shape = twoRoles
	case kind == 1:
		o.shape = workers
	case kind < 5 && o.target == "batch" && !o.endless:
		o.shape = packed
	}
	return o
}

func (o order) request() string {
	image := "alpine"
	if o.endless {
		image = kubelet.ImageNeverExits
	}
	text := fmt.Sprintf(
		"name: %s\nimage: %s\ntargets: [%s]\nqueue: %s\nresources: {cpu: 10m, memory: 16Mi}\n", o.name, image, o.target,
		o.queue,
	)
	text += o.shape.fields
	if o.shape.fields != "" && o.shape.name != "pack" {
		text += "command: [work]\n"
	}
	if o.keyed {
		text += "key: k\n"
	}
	return text
}

// mix counts the orders of each kind.
func mix(orders []order) map[string]int {
	counts := map[string]int{}
	for _, o := range orders {
		counts[o.target+" "+o.shape.name]++
	}
	return counts
}

// orderOf returns the name of the order that a job id belongs to.
func orderOf(id string) string {
	name, _, _ := strings.Cut(id, "-")
	return name
}

// send returns once Google has taken the order, and for an endless job its cancel too.
func (o order) send(ctx context.Context, c *harness.Chute, cancelAfter time.Duration) {
	if o.uploaded {
		c.Upload("gs://chute-inbox/"+o.name+".job.yaml", o.request())
		return
	}
	c.Publish(gcp.Requests, &pubsubpb.PubsubMessage{Data: []byte(o.request())})
	if o.endless && pause(ctx, cancelAfter) {
		c.Publish(
			gcp.Requests,
			&pubsubpb.PubsubMessage{Attributes: map[string]string{"action": "cancel", "jobId": api.JobID(o.name, "k")}},
		)
	}
}

func pause(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}

func TestNothingIsLostOrDoubledInAStorm(t *testing.T) {
	k := cluster.Setup(t, func(opts *cluster.Options) { opts.Instant, opts.Linger = true, time.Second })
	for i := range 10 {
		expect.NoError(t, k.AddNode(t.Context(), cluster.Node{Name: strconv.Itoa(i)}))
	}
	var clusterIsDown atomic.Bool
	access := k.Intercept(t, k.Join(t), func(w http.ResponseWriter, r *http.Request, apiServer http.Handler) {
		if clusterIsDown.Load() {
			http.Error(w, "an outage", http.StatusServiceUnavailable)
			return
		}
		apiServer.ServeHTTP(w, r)
	})
	seen := newWitness(t, k, access.Namespace)
	in := deployed.Start(
		t,
		"queues: {limited: {limits: {jobs: 50}}}\ntargets:\n  - {name: batch, batch: {region: us-central1}}\n"+access.Target(
			"gke",
		),
		func(opts *dev.Options) { opts.Runner, opts.MaxTasks, opts.SweepEvery = seen, 500, 2*time.Second },
	)
	in.Local.PubSub.SetDuplicates(0.1)
	weather := startStorm(t, in.Functions, map[string]func(bool){
		"Firestore": in.Local.Firestore.SetUnavailable, "Pub/Sub": in.Local.PubSub.SetUnavailable,
		"Batch": in.Local.Batch.SetUnavailable, "GKE": clusterIsDown.Store,
	})

	random, ticks := rand.New(rand.NewPCG(*seed, 0)), time.Tick(sendEvery)
	var (
		orders  []order
		senders sync.WaitGroup
	)
	for number := range *jobs {
		<-ticks
		o, cancelAfter := newOrder(number, random, seen.agents.shape()), time.Duration(random.Int64N(int64(5*time.Second)))
		orders = append(orders, o)
		senders.Go(func() { o.send(t.Context(), in.Chute, cancelAfter) })
	}
	senders.Wait()
	t.Logf("seed %d: %s", *seed, weather.stop())

	t.Logf("orders by target and shape: %v", mix(orders))

	result := seen.awaitRest(in.Chute, orders)
	t.Logf("%d jobs: %s; of %d agents, %d were killed", len(orders), result, seen.agents.packs.Load(), seen.agents.killed.Load())
	if seen.agents.killed.Load() == 0 {
		t.Error("no agent was killed in mid-pack")
	}
	if !result.isClean() {
		t.Errorf("%+v", result)
	}
}
