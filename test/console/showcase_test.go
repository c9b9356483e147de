package console

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/gcp/store"
	"github.com/chutejobs/chute/internal/job"
	"github.com/chutejobs/chute/internal/local/dev"
	"github.com/chutejobs/chute/test/cluster"
	"github.com/chutejobs/chute/test/expect"
	"github.com/chutejobs/chute/test/harness"
)

var screenshots = flag.String("screenshots", "", "save a picture of every page in this `folder`")

func (b tab) checkPage(name, path, selector string, parts ...string) {
	b.t.Helper()
	b.visit(path)
	b.await(selector, parts...)
	b.fits(name)
}

// The widths of the screens. A half is half of a wide monitor, just above where the layout for phones ends.
const (
	phone   = 390
	half    = 910
	desktop = 1280
)

const (
	// sideways lists what scrolls sideways: the page, or a card in it.
	sideways = `[document.documentElement, ...document.querySelectorAll('.card')]
		.filter((e) => e.scrollWidth > e.clientWidth)
		.map((e) => e.localName + '#' + e.id + ' by ' + (e.scrollWidth - e.clientWidth) + ' pixels')`
	// cutLabels lists the labels that reach past the edge of their drawing.
	cutLabels = `[...document.querySelectorAll('svg text')]
		.filter((e) => e.getBoundingClientRect().right > e.ownerSVGElement.getBoundingClientRect().right)
		.map((e) => e.textContent)`
)

// fits checks the page at each width and in each scheme, and takes its pictures if they are asked for.
func (b tab) fits(name string) {
	b.t.Helper()
	for _, scheme := range []string{"dark", "light"} {
		_, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
			Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}},
		})
		expect.NoError(b.t, err)
		background := evaluate[string](b, "getComputedStyle(document.body).backgroundColor")
		if (background == "rgb(15, 18, 22)") != (scheme == "dark") {
			b.t.Errorf("%s has the background %s in the %s scheme", name, background, scheme)
		}
		if scheme == "dark" && *screenshots == "" {
			continue // Both schemes have one layout.
		}
		for _, width := range []int64{phone, half, desktop} {
			b.do(chromedp.EmulateViewport(width, 720))
			if wide := evaluate[[]string](b, sideways); len(wide) > 0 {
				b.t.Errorf("on a screen of %d pixels, %s scrolls sideways: %v", width, name, wide)
			}
			if cut := evaluate[[]string](b, cutLabels); len(cut) > 0 {
				b.t.Errorf("on a screen of %d pixels, %s cuts the labels %v", width, name, cut)
			}
			if *screenshots != "" {
				b.photograph(fmt.Sprintf("%s-%d-%s.png", name, width, scheme), width)
			}
		}
	}
}

func (b tab) photograph(file string, width int64) {
	b.t.Helper()
	const tallest = 1200
	b.do(chromedp.EmulateViewport(width, min(tallest, evaluate[int64](b, "document.documentElement.scrollHeight"))))
	picture, err := chromedp.Run(b.ctx, chromedp.CaptureScreenshot())
	expect.NoError(b.t, err)
	expect.NoError(b.t, os.WriteFile(filepath.Join(*screenshots, file), picture, 0o600))
}

// stretched copies a job that took seconds into the past, as if it had taken longer.
func stretched(r job.Record, key string, created time.Time, took time.Duration) job.Record {
	origin, factor := r.CreatedAt, float64(took)/float64(r.FinishedAt.Sub(r.CreatedAt))
	r.ID, r.Key, r.Version, r.EstimatedCost = api.JobID(r.Name, key), key, time.Time{}, r.EstimatedCost*factor
	r.Attempts, r.History = slices.Clone(r.Attempts), slices.Clone(r.History)
	times := []*time.Time{&r.CreatedAt, &r.StartedAt, &r.FinishedAt}
	for i := range r.Attempts {
		r.Attempts[i].EstimatedCost *= factor
		times = append(times, &r.Attempts[i].SubmittedAt, &r.Attempts[i].StartedAt, &r.Attempts[i].FinishedAt)
	}
	for i := range r.History {
		times = append(times, &r.History[i].Time)
	}
	for _, at := range times {
		if !at.IsZero() {
			*at = created.Add(time.Duration(float64(at.Sub(origin)) * factor))
		}
	}
	return r
}

const alignment = `echo "[bwa] reading reference GRCh38 (3.1 Gbp)"; ` +
	`for n in 1 2 3; do echo "[bwa] aligned $((n * 400000)) read pairs"; sleep 0.5; done`

func TestEveryPageWithADaysWork(t *testing.T) {
	t.Parallel()
	config, err := os.ReadFile("testdata/showcase.yaml")
	expect.NoError(t, err)
	c := harness.Start(t, string(config), func(o *dev.Options) { o.MaxTasks = 32 })
	b := openTab(t, c.Local.URL)
	b.checkPage("empty", "/", "#jobs", "No jobs yet")

	const align = "name: align; queue: genomics; resources: {cpu: 16, memory: 64Gi, spot: true}; " +
		"labels: {study: ST-2041, sample: s%d}"
	c.Upload("gs://chute-inbox/reads/s42.fq.gz", "reads")
	c.Upload("gs://chute-inbox/photos/2026/harbour.jpg", "photo")
	thumbnail := c.AwaitEnd(c.AwaitJobs(store.Filter{}, 1)[0].ID, api.Succeeded, api.ReasonCompleted)
	aligned := c.AwaitEnd(c.Submit(script(fmt.Sprintf(align, 41), alignment)), api.Succeeded, api.ReasonCompleted)
	rejected := c.Submit("name: merge\nimage: alpine\ntimout: 1h\nresources: {memory: 32}")
	c.Run("dev", "fault", "preempt", "--job", "align")
	failing := fmt.Sprintf(align, 42) + "; retry: {failures: 1}; " +
		"inputs: {READS: gs://chute-inbox/reads/s42.fq.gz}; outputs: {OUT: gs://chute-results/aligned/s42/}"
	const truncated = alignment + `; echo "[bwa] s42.fq.gz: unexpected end of file" >&2; exit 1`
	failed := c.AwaitEnd(c.Submit(script(failing, truncated)), api.Failed, api.ReasonExitCode)

	var past []job.Record
	random := rand.New(rand.NewPCG(1, 2))
	for i := range 420 {
		model, took := thumbnail, 50*time.Second
		if draw := random.IntN(100); draw < 6 {
			model, took = failed, 40*time.Minute
		} else if draw < 40 {
			model, took = aligned, 25*time.Minute
		}
		age := time.Hour + time.Duration((random.Float64()+random.Float64())*9*float64(time.Hour))
		took = time.Duration((0.6 + random.Float64()*0.8) * float64(took))
		past = append(past, stretched(model, fmt.Sprint(i), time.Now().Add(-age), took))
	}
	long := stretched(failed, "s42", time.Now().Add(-55*time.Minute), 47*time.Minute)
	save(t, c, append(past, long))

	const train = "name: train; queue: training; resources: {cpu: 20, memory: 80Gi, accelerator: 'l4:2'}; labels: {model: %s}"
	c.AwaitState(c.Submit(script(fmt.Sprintf(train, "ranker-v7"), "sleep 600")), api.Running, api.ReasonStarted)
	c.Run("dev", "fault", "stock-out", "--job", "train")
	pending := c.AwaitState(c.Submit(script(fmt.Sprintf(train, "ranker-v8"), "sleep 600")), api.Pending, api.ReasonStockOut)
	fields := "name: call-variants; queue: genomics; resources: {cpu: 4, memory: 16Gi}; " +
		"array: {count: 24, parallelism: 6}; labels: {study: ST-2041}"
	command := `echo "calling region $CHUTE_TASK_INDEX"; [ "$CHUTE_TASK_INDEX" -lt 13 ] || sleep 600; [ "$CHUTE_TASK_INDEX" != 7 ]`
	array := c.Submit(script(fields, command))
	queued := c.Submit(script(fmt.Sprintf(train, "ranker-v9"), "sleep 600"))

	b.checkPage("array", "/jobs/"+array, "main", "calling region 18", "12 succeeded")
	b.checkPage("jobs", "/", "#activity", "succeeded")
	b.checkPage("filtered", "/?state=failed&label=study%3DST-2041", "#activity", "failed")
	b.checkPage("failed", "/jobs/"+long.ID, "#lines", "unexpected end of file")
	b.checkPage("succeeded", "/jobs/"+thumbnail.ID, "#lines", "wrote a thumbnail")
	b.checkPage("rejected", "/jobs/"+rejected, "#why", "did you mean")
	b.checkPage("pending", "/jobs/"+pending.ID, "#log", "No output so far")
	b.checkPage("queued", "/jobs/"+queued, "#why", "needs 2 l4")
	b.click("#cancel")
	b.fits("question")
	b.checkPage("found", "/find?id=train", "#jobs", queued)
	b.checkPage("missing", "/find?id=nothing", "main", "No such job")
	showPacksAndAPipeline(c, b)
	showQueuesAndSchedules(t, c, b)
}

func showPacksAndAPipeline(c *harness.Chute, b tab) {
	const packed = "name: checksum; queue: genomics; pack: {size: 2, wait: 1h}"
	first := c.Submit(script(packed, "echo checked s41.fq.gz"))
	c.Submit(script(packed, "echo checked s42.fq.gz"))
	pipeline := c.Submit(`name: sequencing-run
image: alpine
queue: genomics
each: {values: [s41, s42, s43]}
env: {SAMPLE: "{{item.value}}"}
steps:
  align: {script: '[ "$SAMPLE" != s42 ]'}
  report: {needs: [align], once: true, script: "true"}
`)
	member := c.AwaitEnd(first, api.Succeeded, api.ReasonCompleted)
	b.checkPage("packed", "/jobs/"+member.ID, "#log", "checked s41.fq.gz")
	b.checkPage("pack", "/jobs/"+member.Current().Pack, "#why", "Succeeded")
	b.checkPage("pipeline", "/jobs/"+pipeline, "#why", "StepFailed")
	b.checkPage("steps", "/?pipeline="+pipeline, "#jobs", "align of s42")
}

func showQueuesAndSchedules(t *testing.T, c *harness.Chute, b tab) {
	nightly := strings.TrimSpace(c.Run("schedules", "run", "nightly-report"))
	b.checkPage("schedules", "/schedules", "#schedules", nightly, "Succeeded")
	b.checkPage("costs", "/costs?by=queue", "#costs", "of $2")
	b.checkPage("line", "/queues/training/line", "#line", "1 waiting", "needs 2 l4")
	order(t, c, job.PauseOrder{Scope: job.Scope{Queue: "genomics"}, Paused: true, Reason: "the reference is being replaced"})
	held := c.AwaitState(c.Submit(script("name: align; queue: genomics", "true")), api.Queued, api.ReasonPaused)
	for name, path := range map[string]string{
		"paused": "/jobs/" + held.ID, "held": "/queues/genomics/held", "holds": "/holds", "queues": "/queues",
	} {
		b.checkPage(name, path, "#holds", "the reference is being replaced", "It holds 1 job")
	}
}

func TestRolesAndNodesOnACluster(t *testing.T) {
	t.Parallel()
	k := cluster.Setup(t)
	expect.NoError(t, k.AddNode(t.Context(), cluster.Node{Name: "general-1"}))
	expect.NoError(t, k.AddNode(t.Context(), cluster.Node{
		Name: "gpu-1", Labels: map[string]string{"cloud.google.com/gke-accelerator": "nvidia-l4"},
		Allocatable: corev1.ResourceList{"nvidia.com/gpu": resource.MustParse("4")},
	}))
	access := k.Join(t)
	const config = "targets: [{name: gke-main, gke: {kubeconfig: %q, namespace: %s}}]"
	c := harness.Start(t, fmt.Sprintf(config, access.Kubeconfig, access.Namespace))
	b := openTab(t, c.Local.URL)
	fields := "name: train; roles: {worker: {replicas: 3, resources: {cpu: 4, memory: 16Gi, accelerator: l4}}, " +
		"ps: {replicas: 1}}"
	command := `echo "rank $CHUTE_NODE_RANK has joined"; sleep 600`
	id := c.Submit(script(fields, command))
	b.checkPage("roles", "/jobs/"+id, "main", "3 running", "1 running", "worker: 4 CPU", "worker-2 rank", "ps-0 rank")
	b.checkPage("clusters", "/queues", "#cluster-gke-main > .gauges", "nvidia.com/gpu", "13 used", "32")
	b.click("#clusters summary")
	b.await("#clusters details[open]", "2 nodes", "gpu-1")
	b.fits("nodes")
}

func TestTheLongestNamesWidenNoPage(t *testing.T) {
	name := strings.Repeat("m", 63)
	c, b := start(t, strings.ReplaceAll(`
queues:
  NAME: {limits: {jobs: 0, cpu: 10000, memory: 30Ti}, budget: {monthlyUsd: 250000}}
rules:
  - {name: NAME, match: "**", job: {image: alpine, queue: NAME, command: ["true"]}}
schedules:
  - name: NAME
    cron: "0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25 3 1 1 *"
    timeZone: America/Argentina/Buenos_Aires
    job: {image: alpine, command: ["true"]}
`, "NAME", name))
	c.Upload("gs://chute-inbox/"+strings.Repeat(name, 2), "text")
	waiting := c.AwaitState(c.AwaitJobs(store.Filter{}, 1)[0].ID, api.Queued, api.ReasonInLine)
	ended := c.AwaitEnd(strings.TrimSpace(c.Run("schedules", "run", name)), api.Succeeded, api.ReasonCompleted)
	// Its axis has a long label close to the end.
	slow := stretched(ended, "slow", time.Now().Add(-2*time.Hour), 97*time.Minute)
	save(t, c, []job.Record{slow})
	b.checkPage("long-line", "/queues/"+name+"/line", "#line", waiting.ID)
	b.checkPage("long-axis", "/jobs/"+slow.ID, "#attempts", "30m")
	order(t, c, job.PauseOrder{Scope: job.Scope{Queue: name}, Paused: true, Reason: strings.Repeat(name, 7)})
	for page, path := range map[string]string{
		"queues": "/queues", "held": "/queues/" + name + "/held", "schedules": "/schedules", "costs": "/costs",
		"job": "/jobs/" + waiting.ID, "jobs": "/?queue=" + name, "error": "/queues/" + name + name + "/line",
	} {
		b.checkPage("long-"+page, path, "#holds", "It holds 1 job")
	}
}
