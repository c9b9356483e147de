package backend_test

import (
	"fmt"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/chutejobs/chute/internal/backend"
	"github.com/chutejobs/chute/internal/control/intake"
	"github.com/chutejobs/chute/internal/gcp"
	"github.com/chutejobs/chute/internal/job"
	"github.com/chutejobs/chute/internal/spec/config"
	"github.com/chutejobs/chute/internal/spec/request"
	"github.com/chutejobs/chute/test/expect"
)

func list(n int, format string) string {
	items := make([]string, n)
	for i := range items {
		items[i] = fmt.Sprintf(format, i)
	}
	return strings.Join(items, ",")
}

const program = "image: alpine\nscript: work\n"

// largeRequests are each near the limit on size at a scale of 10.
var largeRequests = map[string]func(scale int) string{
	"variables and tasks": func(scale int) string {
		return program + "env: {" + list(1000*scale, "V%d: x") + "}\narray: {tasks: [" + strings.Repeat("{},", 4000*scale) + "]}"
	},
	"a bucket for each task": func(scale int) string {
		return program + "array: {tasks: [" + list(500*scale, "{outputs: {O: gs://b%04d/a}}") + "]}"
	},
	"arguments": func(scale int) string { return "image: alpine\nargs: [" + strings.Repeat("a,", 6000*scale) + "]" },
	"pipelines": func(scale int) string { return "image: alpine\nscript: " + strings.Repeat("a|", 5000*scale) + "a" },
}

// plan takes a request from its text to the objects of both backends.
func plan(tb testing.TB, text string) {
	tb.Helper()
	const targets = "targets: [{name: b, batch: {region: us-central1}}, {name: k, gke: {inCluster: true}}]"
	cfg, err := config.Parse("chute.yaml", []byte(targets))
	expect.NoError(tb, err)
	record := intake.Parse("a.job.yaml", []byte(text), "key").Record(cfg, strings.Repeat("a", job.NonceLength), time.Unix(0, 0))
	if record.Spec == nil {
		tb.Fatal(record.Message)
	}
	for _, target := range record.Spec.Targets {
		run, _ := record.FirstRun(target.Name)
		_, err := backend.Plan(run, gcp.Settings{Project: "acme", Installation: "chute"})
		expect.NoError(tb, err)
	}
}

func allocatedBytes(work func()) uint64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	work()
	runtime.ReadMemStats(&after)
	return after.TotalAlloc - before.TotalAlloc
}

func expectLinear(t *testing.T, name string, work func(scale int)) {
	t.Helper()
	work(1) // The first call also fills caches.
	small, large := allocatedBytes(func() { work(1) }), allocatedBytes(func() { work(4) })
	if large > 7*small {
		t.Errorf("%s: four times the input takes %d bytes in place of %d", name, large, small)
	}
}

func TestARequestCostsInProportionToItsSize(t *testing.T) {
	for name, text := range largeRequests {
		expectLinear(t, name, func(scale int) { plan(t, text(scale)) })
	}
	expectLinear(t, "too many roles", func(scale int) {
		text := program + "env: {" + list(1000*scale, "V%d: x") + "}\nroles: {" + list(1000*scale, "r%d: {}") + "}"
		if _, err := request.Parse("a.job.yaml", []byte(text)); err == nil {
			t.Error("the roles are accepted")
		}
	})
}

func BenchmarkLargeRequest(b *testing.B) {
	for name, text := range largeRequests {
		b.Run(name, func(b *testing.B) {
			request := text(10)
			b.SetBytes(int64(len(request)))
			for b.Loop() {
				plan(b, request)
			}
		})
	}
}

func BenchmarkWideTaskFile(b *testing.B) {
	for name, table := range map[string]string{
		"named columns": list(25_000, "V%d") + "\n" + strings.Repeat("x,", 25_000),
		"empty columns": "A" + strings.Repeat(",", 100_000) + strings.Repeat("\nx", 50_000),
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				_, err := request.ParseTasks("tasks.csv", []byte(table))
				expect.NoError(b, err)
			}
		})
	}
}
