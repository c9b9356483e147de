package rule_test

import (
	"strings"
	"testing"

	"github.com/chutejobs/chute/internal/spec/rule"
	"github.com/chutejobs/chute/test/expect"
)

func TestASharedFileListsTheLongestKnownPrefix(t *testing.T) {
	t.Parallel()
	for files, want := range map[string]string{
		`A: "runs/{run:*}/{s:*}.fq"`:                                      "runs/7/",
		`A: "runs/{run:*}/{s:*}.fq", B: "runs/{run:*}/qc/of-{s:*}"`:       "runs/7/qc/of-",
		`A: "{s:*}/{run:*}.fq"`:                                           "",
		`A: "a/{run:*}/{lane:*}/{s:*}", B: "many/lanes/{run:*}/{lane:*}"`: "a/7/",
	} {
		cfg := parse(t, `rules: [{name: r, job: {image: a}, files: {DONE: "{run:*}.done", `+files+`}}]`)
		verdict := started(cfg, rule.Object{Bucket: inbox, Name: "7.done"})[0]
		expect.Equal(t, files, verdict.Search().Prefix.Name, want)
	}
}

func TestWritingASharedFileIsALoop(t *testing.T) {
	t.Parallel()
	for output, loops := range map[string]bool{"done": true, "{{match.s}}.bam": false} {
		cfg := parse(t, `rules:
  - name: r
    files: {DONE: "{run:*}/done", READS: "{run:*}/{s:*}.fq"}
    job: {image: a, outputs: {OUT: "gs://inbox/{{match.run}}/`+output+`"}}
`)
		err := rule.CheckLoops(cfg, inbox)
		expect.Equal(t, output, err != nil && strings.Contains(err.Error(), "loop"), loops)
	}
}
