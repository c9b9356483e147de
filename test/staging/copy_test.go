package staging

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"os"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/gcp/store"
	"github.com/chutejobs/chute/internal/job"
	"github.com/chutejobs/chute/internal/local/dev"
	"github.com/chutejobs/chute/internal/local/runner"
	"github.com/chutejobs/chute/internal/local/runner/containertest"
	"github.com/chutejobs/chute/test/expect"
	"github.com/chutejobs/chute/test/harness"
)

func TestFilesAreCopiedInAndOut(t *testing.T) {
	onBoth(t, func(t *testing.T, c *harness.Chute) {
		for _, name := range []string{"a b.bam", "c.bam", "c.txt", "sub/d.bam"} {
			c.Upload("gs://chute-inbox/in/"+name, name+";")
		}
		// A mount would refuse the hard link.
		record := succeed(c, c.Submit(copying(`cat "${BAMS%/*}"/* >"$ALL"; ln "$ALL" "${INDEX%/*}/x.bai"; `+
			`touch "${INDEX%/*}/x.tmp"; echo '{"n": 2}' >"$RESULT"`)+`
inputs: {BAMS: "gs://chute-inbox/in/*.bam"}
outputs:
  ALL: "gs://chute-results/{{job.id}}/all"
  INDEX: "gs://chute-results/index/*.bai"
  RESULT: gs://chute-results/result.json`))
		expect.Equal(t, "what matched", c.Read("gs://chute-results/"+record.ID+"/all"), "a b.bam;c.bam;")
		expect.Equal(t, "the outputs that matched", names(t, c, dev.Results, "index/"), []string{"index/x.bai"})
		expect.Equal(t, "result", string(record.Result), `{"n":2}`)
		expect.Equal(t, "format", record.Format(), 2)
		if usage := record.Current().Usage; usage == nil || usage.PeakMemory < 100<<10 {
			t.Errorf("the usage is %+v", usage)
		}
		if stored := job.Encode(record); strings.Contains(stored, c.Env["STORAGE_EMULATOR_HOST"]) {
			t.Errorf("the record has the emulator's address: %s", stored)
		}
	})
}

func TestAFailedJobLeavesNoOutputAndNamesItsCause(t *testing.T) {
	onBoth(t, func(t *testing.T, c *harness.Chute) {
		const out = "outputs: {OUT: gs://chute-results/out"
		type failure struct {
			reason           api.Reason
			message, request string
		}
		const workdir = "workdir: gs://chute-inbox/a.tar.gz"
		c.Upload("gs://chute-inbox/a.tar.gz", "no archive")
		submitted := map[string]failure{}
		for _, f := range []failure{
			{api.ReasonExitCode, "code 3", copying(`touch "$OUT"; exit 3`) + out + "}"},
			{api.ReasonExitCode, "code 125", copying(`touch "$OUT"; exit 125`) + out + "}"},
			{api.ReasonOutputMissing, "output X: ", copying(`touch "$OUT"`) + out + ", X: gs://chute-results/x}"},
			{api.ReasonOutputMissing, "matches gs://chute-results/*.x", copying(`touch "$OUT"`) + out + ", X: gs://chute-results/*.x}"},
			{api.ReasonInputMissing, "input IN: ", copying(`touch "$OUT"`) + out + "}\ninputs: {IN: gs://chute-inbox/none*}"},
			{api.ReasonInputMissing, "not a .tar.gz file", copying("true") + workdir},
		} {
			submitted[c.Submit(f.request)] = f
		}
		for id, f := range submitted {
			harness.Contains(t, c.AwaitEnd(id, api.Failed, f.reason).Message, f.message)
		}
		expect.Equal(t, "outputs", names(t, c, dev.Results, ""), nil)
	})
}

// uploadWorkdir returns the field that names a snapshot with one program.
func uploadWorkdir(t *testing.T, c *harness.Chute) string {
	var snapshot bytes.Buffer
	zipped := gzip.NewWriter(&snapshot)
	archive := tar.NewWriter(zipped)
	program := "#!/bin/sh\ntouch made-here\necho \"$CHUTE_TASK_INDEX $RANK $1\" >\"$OUT/$CHUTE_TASK_INDEX-$CHUTE_ROLE\"\n"
	expect.NoError(t, archive.AddFS(fstest.MapFS{"run": {Data: []byte(program), Mode: 0o755}}))
	expect.NoError(t, archive.Close())
	expect.NoError(t, zipped.Close())
	c.Upload("gs://chute-work/code/a.tar.gz", snapshot.String())
	return "workdir: gs://chute-work/code/a.tar.gz#sha256=" + job.SHA256(snapshot.Bytes()) + "\n"
}

func TestAWorkdirWithMountedFiles(t *testing.T) {
	onBoth(t, func(t *testing.T, c *harness.Chute) {
		workdir := uploadWorkdir(t, c)
		request := "image: alpine\ncommand: [./run]\noutputs: {OUT: gs://chute-results/out/}\n"
		array := c.Submit(request + workdir + "args: [a]\narray: {tasks: [{env: {RANK: x}}, {env: {RANK: z}}]}")
		group := c.Submit(request + workdir + "roles: {worker: {replicas: 2, args: [b]}}")
		forged := c.Submit(request + "workdir: gs://chute-work/code/a.tar.gz#sha256=" + strings.Repeat("0", 64))
		absent := c.Submit(request + "workdir: gs://chute-work/code/b.tar.gz")

		succeed(c, array)
		expect.Equal(t, "the second task's output", c.Read("gs://chute-results/out/1-"), "1 z a\n")
		if succeed(c, group).Attempts[0].Usage == nil {
			t.Error("the group has no usage")
		}
		expect.Equal(t, "the second replica's output", c.Read("gs://chute-results/out/1-worker"), "1 1 b\n")
		harness.Contains(t, c.AwaitEnd(forged, api.Failed, api.ReasonInputMissing).Message, "has the SHA-256")
		harness.Contains(t, c.AwaitEnd(absent, api.Failed, api.ReasonInputMissing).Message, "workdir: ")
	})
}

func TestWithoutCopyAStarIsTextAndNoAgentIsInstalled(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, "")
	record := succeed(c, c.Submit(script(`touch "$OUT"`)+`outputs: {OUT: "gs://chute-results/{{ job.id }}/*.txt"}`))
	expect.Equal(t, "outputs", names(t, c, dev.Results, ""), []string{record.ID + "/*.txt"})
	harness.Contains(t, strings.Join(record.Warnings, "\n"), "OUT: its * is part of a name")
	expect.Equal(t, "format", record.Format(), 1)
	expect.Equal(t, "the work bucket", names(t, c, dev.Work, ""), nil)
}

func TestWhatARuleFillsInStaysTextOnARetry(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, `
rules:
  - name: copy
    match: "in/*.txt"
    job:
      image: alpine
      staging: copy
      script: cat "${IN%/*}"/* "$CHUTE_PAYLOAD" >"$OUT"
      inputs: {IN: "{{object.uri}}"}
      outputs: {OUT: "gs://chute-results/{{job.id}}/{{object.base}}"}`)
	const name = "*{{job.id}}.txt"
	c.Upload("gs://chute-inbox/in/"+name, "own;")
	first := c.AwaitJobs(store.Filter{}, 1)[0].ID
	succeed(c, first)
	c.Upload("gs://chute-inbox/in/a{{job.id}}.txt", "a neighbour's;")
	again := c.Run("retry", first)
	succeed(c, again)
	for _, id := range []string{first, again} {
		expect.Equal(t, "the output", c.Read("gs://chute-results/"+id+"/"+name), "own;own;")
	}
}

func TestTheAgentRunsInARealContainer(t *testing.T) {
	t.Parallel()
	image, variables := containertest.Setup(t)
	containers, err := runner.NewContainer(t.Context(), append(os.Environ(), variables...))
	expect.NoError(t, err)
	c := harness.Start(t, "", func(o *dev.Options) { o.Runner = containers })
	c.Upload("gs://chute-inbox/a.txt", "text")
	succeed(c, c.Submit("image: "+image+`
staging: copy
script: cp "$IN" "$OUT"
inputs: {IN: gs://chute-inbox/a.txt}
outputs: {OUT: gs://chute-results/a.txt}`))
	expect.Equal(t, "the output", c.Read("gs://chute-results/a.txt"), "text")
}
