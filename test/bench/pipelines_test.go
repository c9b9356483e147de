package bench

import (
	"fmt"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/control/intake"
	"github.com/chutejobs/chute/internal/gcp"
	"github.com/chutejobs/chute/internal/gcp/store"
	"github.com/chutejobs/chute/internal/spec/request"
	"github.com/chutejobs/chute/test/expect"
	"github.com/chutejobs/chute/test/harness"
)

func uploadSheet(c *harness.Chute, items int) {
	var sheet strings.Builder
	sheet.WriteString("id,project\n")
	for i := range items {
		fmt.Fprintf(&sheet, "s%d,p%d\n", i, i%10)
	}
	c.Upload("gs://chute-inbox/sheet.csv", sheet.String())
}

// writeCounter finds the document that is written most often.
type writeCounter struct {
	mu     sync.Mutex
	writes map[string]int
	name   string
}

func (w *writeCounter) add(document string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.writes[document]++
	if w.writes[document] > w.writes[w.name] {
		w.name = document
	}
}

func (w *writeCounter) most() (document string, writes int) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.name, w.writes[w.name]
}

func BenchmarkPipelineUsage(b *testing.B) {
	var small, large usage
	b.Run("100", func(b *testing.B) { small = runPipeline(b, 100) })
	b.Run("1000", func(b *testing.B) { large = runPipeline(b, 1000) })
	if small.reads > 0 && large.reads > 0 {
		report("pipelineReadsGrowth", large.reads/small.reads)
		report("pipelineWritesGrowth", large.writes/small.writes)
	}
}

// runPipeline charges its jobs with all that the pipeline itself uses.
func runPipeline(b *testing.B, items int) (perJob usage) {
	b.Helper()
	const body = `key: k
image: alpine
resources: {cpu: 10m, memory: 16Mi}
each: {rows: "gs://chute-inbox/sheet.csv"}
env: {SAMPLE: "{{item.id}}"}
steps: {qc: {}, align: {needs: [qc]}, summary: {needs: [align], once: true}}
`
	c, jobs := harness.Start(b, "", sweepAsDeployed, tasksTake(time.Second)), 2*items+1
	uploadSheet(c, items)
	counter := &writeCounter{writes: map[string]int{}}
	c.Local.Firestore.ObserveWrites(counter.add)
	announced, before := subscribe(b, c), usageOf(c)
	id := c.Submit(body)
	announced.await(b, jobs+1)
	for _, topic := range []string{gcp.Batch, gcp.Wake, gcp.Sweep} {
		c.AwaitQuiet(topic)
	}
	perJob = usageFor(b, c, store.Filter{Pipeline: id}, jobs).per(float64(jobs), before)
	document, writes := counter.most()
	b.Logf("%s was written %d times", document, writes)
	report(fmt.Sprint("pipelineReadsPerJobAt", items), perJob.reads)
	report(fmt.Sprint("pipelineWritesPerJobAt", items), perJob.writes)
	report(fmt.Sprint("pipelineMostWritesAt", items), float64(writes))
	return perJob
}

// reportTime runs work, and reports its seconds by the clock and those of this whole process on a CPU.
func reportTime(b *testing.B, key string, work func()) {
	b.Helper()
	cpu := func() time.Duration {
		var used syscall.Rusage
		expect.NoError(b, syscall.Getrusage(syscall.RUSAGE_SELF, &used))
		return time.Duration(used.Utime.Nano() + used.Stime.Nano())
	}
	begun, before := time.Now(), cpu()
	work()
	report(key+"Seconds", time.Since(begun).Seconds())
	report(key+"CpuSeconds", (cpu() - before).Seconds())
}

// The pipeline waits for a job that is sent later, so that its expansion does not overlap its handler.
// Its own jobs are in a queue that admits none.
func BenchmarkLargestPipeline(b *testing.B) {
	body := fmt.Sprintf(`key: k
after: [%s]
queue: held
image: alpine
each: {rows: "gs://chute-inbox/sheet.csv"}
labels: {project: "{{item.project}}"}
script: sort "$IN" | uniq > "$OUT"
steps:
  qc:
    inputs: {IN: "gs://chute-inbox/{{item.id}}.fq"}
    outputs: {OUT: "gs://chute-results/{{item.id}}.fq"}
  align:
    needs: [qc]
    inputs: {IN: "gs://chute-results/{{item.id}}.fq"}
    outputs: {OUT: "gs://chute-results/{{item.id}}.sam"}
  call:
    needs: [align]
    inputs: {IN: "gs://chute-results/{{item.id}}.sam"}
    outputs: {OUT: "gs://chute-results/{{item.id}}.vcf"}
`, api.JobID("gate", "k"))
	c, id := harness.Start(b, "queues: {held: {limits: {jobs: 0}}}", sweepAsDeployed, tasksTake(0)), api.JobID("", "k")
	uploadSheet(c, request.MaxItems)

	reportTime(b, "pipelineHandler", func() {
		message := intake.Message{ID: "1", PublishTime: time.Now(), Data: []byte(body)}
		expect.NoError(b, c.Local.App.Intake.Message(b.Context(), message))
	})
	c.AwaitState(id, api.Queued, api.ReasonDependencies)

	reportTime(b, "pipelineExpansion", func() {
		c.Submit("{name: gate, key: k, image: alpine}")
		record := c.AwaitState(id, api.Running, api.ReasonStarted)
		expect.Equal(b, "jobs made", record.Expanded, 3*request.MaxItems)
	})
}
