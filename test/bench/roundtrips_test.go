package bench

import (
	"encoding/pem"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"sync"
	"testing"
	"time"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/control/holds"
	"github.com/chutejobs/chute/internal/gcp"
	"github.com/chutejobs/chute/test/cluster"
	"github.com/chutejobs/chute/test/expect"
)

// anyFunction is the caller of a call to a cluster, whose proxy cannot tell the functions apart.
const anyFunction = ""

type call struct {
	caller, name   string
	begun, replied time.Time
}

// callLog keeps calls in the order of their replies. A nil log keeps none.
type callLog struct {
	mu    sync.Mutex
	calls []call
}

func (l *callLog) add(c call) {
	if l == nil {
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.calls = append(l.calls, c)
}

// chain returns the longest run of a function's calls since a time in which each began after the reply to the one
// before, and which ends in the first call with the given name. So calls that overlap count once.
func (l *callLog) chain(function string, since time.Time, last string) []string {
	l.mu.Lock()
	defer l.mu.Unlock()
	calls := slices.DeleteFunc(slices.Clone(l.calls), func(c call) bool {
		return c.begun.Before(since) || c.caller != function && c.caller != anyFunction
	})
	chains := make([][]string, len(calls))
	for i, c := range calls {
		for j, earlier := range calls[:i] {
			if !earlier.replied.After(c.begun) && len(chains[j]) > len(chains[i]) {
				chains[i] = chains[j]
			}
		}
		chains[i] = append(slices.Clone(chains[i]), c.name)
		if c.name == last {
			return chains[i]
		}
	}
	return nil
}

func TestCallsThatOverlapCountOnce(t *testing.T) {
	at := func(second int64) time.Time { return time.Unix(second, 0) }
	log := callLog{calls: []call{
		{"f", "too early", at(0), at(1)},
		{"f", "read", at(1), at(2)},
		{"g", "another function's", at(2), at(3)},
		{"f", "beside the read", at(1), at(3)},
		{anyFunction, "look", at(3), at(4)},
		{"f", "beside the launch", at(4), at(6)},
		{"f", "launch", at(5), at(7)},
	}}
	expect.Equal(t, "chain", log.chain("f", at(1), "launch"), []string{"read", "look", "launch"})
}

// moveAway points an identity's kubeconfig at a proxy that is a round trip away from the cluster.
func moveAway(b *testing.B, access cluster.Access, calls *callLog) {
	b.Helper()
	server, err := url.Parse(access.Server)
	expect.NoError(b, err)
	transport, err := rest.TransportFor(access.Config())
	expect.NoError(b, err)
	proxy := httptest.NewTLSServer(&httputil.ReverseProxy{
		Rewrite:   func(r *httputil.ProxyRequest) { r.SetURL(server) },
		Transport: distantTransport{distance{anyFunction, calls}, transport},
	})
	b.Cleanup(proxy.Close)
	config, err := clientcmd.LoadFromFile(access.Kubeconfig)
	expect.NoError(b, err)
	for _, entry := range config.Clusters {
		entry.Server = proxy.URL
		entry.CertificateAuthorityData = pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: proxy.Certificate().Raw})
	}
	expect.NoError(b, clientcmd.WriteToFile(*config, access.Kubeconfig))
}

// BenchmarkRoundTrips reports the worse of Batch and GKE. A job lasts long enough that its end finds the functions idle.
func BenchmarkRoundTrips(b *testing.B) {
	const length = 4 * time.Second
	most := map[string]int{}
	measure := func(config, launch, watcher string, calls *callLog) {
		r := startRegion(b, calls, config, tasksTake(length))
		// A renewal of the lease is beside a job's calls, but could seem to come before them.
		r.instances["WatchGKE"].Watcher.Timing.Term = time.Hour
		event := "Publish " + r.Cloud.Settings.TopicID(gcp.Completions)
		for i, instance := range []string{"Cold", "", "AfterIdling"} {
			if instance == "AfterIdling" {
				time.Sleep(holds.InForceAfter - length)
			}
			published := newStamps()
			publish(r.Chute, published, "alpine", i, 1)
			for id, begun := range published.at {
				record := r.AwaitEnd(id, api.Succeeded, api.ReasonCompleted)
				r.settle()
				for key, chain := range map[string][]string{
					"roundTripsToCreate" + instance: calls.chain("OnRequest", begun, launch),
					"roundTripsToEvent":             calls.chain(watcher, record.Current().FinishedAt, event),
				} {
					if len(chain) == 0 {
						b.Fatalf("%s: the last call was never made", key)
					}
					b.Logf("%s with %s: %q", key, watcher, chain)
					most[key] = max(most[key], len(chain))
				}
			}
		}
	}
	measure("", "CreateJob", "WatchBatch", new(callLog))

	k, calls := newCluster(b, 1, length), new(callLog)
	access := k.Join(b)
	moveAway(b, access, calls)
	measure("targets:\n"+access.Target("gke"), "POST jobs", "WatchGKE", calls)
	for key, n := range most {
		report(key, float64(n))
	}
}
