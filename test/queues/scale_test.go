package queues

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"cloud.google.com/go/pubsub/v2/apiv1/pubsubpb"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/gcp"
	"github.com/chutejobs/chute/internal/job"
	"github.com/chutejobs/chute/test/harness"
)

var scale = flag.Int("scale", 1, "multiplies the sizes of the tests that count what dependencies cost")

func named(prefix string, n int) (names, ids []string) {
	for i := range n {
		name := fmt.Sprint(prefix, i)
		names, ids = append(names, name), append(ids, idOf(name))
	}
	return names, ids
}

func after(ids ...string) string { return "after: [" + strings.Join(ids, ", ") + "]" }

// readsFor publishes the requests at once, in any order. It lets their jobs end once
// all are recorded, and returns the reads that the installation made up to the last event.
func readsFor(t *testing.T, requests ...[]string) int64 {
	t.Helper()
	in, jobs := start(t, ""), 0
	before := in.Local.Firestore.Counts().Reads
	for _, round := range requests {
		var messages []*pubsubpb.PubsubMessage
		for _, i := range rand.New(rand.NewPCG(1, 0)).Perm(len(round)) {
			messages = append(messages, &pubsubpb.PubsubMessage{Data: []byte(round[i])})
		}
		in.Publish(gcp.Requests, messages...)
		in.AwaitQuiet(gcp.Requests)
		jobs += len(round)
	}
	close(in.tasks.open)
	in.AwaitEvents(jobs)
	reads := in.Local.Firestore.Counts().Reads - before
	for id, copies := range in.Journal() {
		if copies[0].Type != "chute.job.v1.succeeded" {
			t.Errorf("%s ended as %s", id, copies[0].Type)
		}
	}
	return reads
}

// readsPerJob is more than a job with dependencies costs apart from reading them.
const readsPerJob = 40

func TestJobsAfterTheSameJobsReadEachOfThemOnce(t *testing.T) {
	t.Parallel()
	for _, n := range []int{4 * *scale, 40 * *scale} {
		names, ids := named("first", n)
		var firsts, seconds []string
		for i, name := range names {
			firsts = append(firsts, request(name, ""))
			seconds = append(seconds, request(fmt.Sprint("second", i), after(ids...)))
		}
		reads := readsFor(t, firsts, seconds)
		t.Logf("%d jobs after the same %[1]d: %d reads", n, reads)
		if most := int64(n*n + 2*n*readsPerJob); reads > most {
			t.Errorf("%d jobs after the same %[1]d cost %d reads, want at most %d", n, reads, most)
		}
	}
}

func TestAChainCostsTheSameForEachJobWhateverItsLength(t *testing.T) {
	t.Parallel()
	for _, n := range []int{15 * *scale, 150 * *scale} {
		names, ids := named("link", n)
		chain := []string{request(names[0], "")}
		for i := 1; i < n; i++ {
			chain = append(chain, request(names[i], after(ids[i-1])))
		}
		reads := readsFor(t, chain)
		t.Logf("a chain of %d: %d reads", n, reads)
		if reads > int64(20*n) {
			t.Errorf("a chain of %d costs %d reads, want at most 20 for each job", n, reads)
		}
	}
}

func TestAFailureFarDownALongListIsNoticedAtOnce(t *testing.T) {
	t.Parallel()
	in := start(t, "")
	names, ids := named("part", 12)
	for _, name := range names {
		in.running(name, "")
	}
	waiting := in.Await(in.Submit(request("early", after(ids...))), func(r job.Record) bool { return r.Acyclic })
	if !waiting.Deadline.IsZero() {
		t.Errorf("all have arrived, yet the job gives up at %s", waiting.Deadline)
	}
	last := waiting.Awaits[len(ids)-1]
	in.tasks.exit(last) <- 3
	harness.Contains(t, in.AwaitEnd(waiting.ID, api.Failed, api.ReasonDependencyFailed).Message, last, "Failed (ExitCode)")
	late := in.Submit(request("late", after(ids...)))
	harness.Contains(t, in.AwaitEnd(late, api.Failed, api.ReasonDependencyFailed).Message, last)
}
