package rule_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/chutejobs/chute/internal/spec/config"
	"github.com/chutejobs/chute/internal/spec/request"
	"github.com/chutejobs/chute/internal/spec/rule"
)

func ruleText(name, glob, output string) string {
	return fmt.Sprintf("  - {name: %s, match: %q, job: {image: a, outputs: {OUT: %q}}}\n", name, glob, output)
}

func TestARuleThatWouldStartItselfIsRefused(t *testing.T) {
	t.Parallel()
	for _, tc := range []struct {
		glob, output string
		loops        bool
	}{
		{"**", "gs://results/", false},
		{"*.jpg", "gs://inbox", true},
		{"*.jpg", "gs://inbox/out/", false},
		{"**/*.jpg", "gs://inbox/out/", true},
		{"in/*.jpg", "gs://inbox/in/a.jpg", true},
		{"in/*.jpg", "gs://inbox/in/a.txt", false},
		{"in/*.jpg", "gs://inbox/in/", true},
		{"in/*.jpg", "gs://inbox/in/out/", false},
		{"in/**", "gs://inbox/in/out/", true},
		{"in/**", "gs://inbox/input/", false},
		{"in/a/*", "gs://inbox/in/", true},
		{"{in,out}/*", "gs://inbox/out/", true},
		{"{in,raw}/*", "gs://inbox/out/", false},
		{"{in/a,out/b}/*", "gs://inbox/out/b/", true},
		{"in{/a,/b}/*", "gs://inbox/out/", false},
		{"run[0-9]/*", "gs://inbox/runs/", false},
		{"in/[!_]*", "gs://inbox/out/", false},
		{"in[!_]*.jpg", "gs://inbox/in/", false},
		{"**/*.jpg", "gs://inbox/small/{{object.stem}}.jpg", true},
		{"**/*.jpg", "gs://inbox/small/{{object.stem}}.png", false},
		{"**/*.jpg", "gs://inbox/small/{{object.base}}", true},
		{"in/*.jpg", "{{object.uri}}.txt", false},
		{"in/*", "{{object.uri}}.txt", true},
		{"in/*", "gs://{{object.bucket}}/{{object.metadata.to}}", true},
		{"in/{n:[0-9]}.csv", "gs://inbox/in/{{match.n}}0.csv", false},
	} {
		if err := rule.CheckLoops(parse(t, "rules:\n"+ruleText("r", tc.glob, tc.output)), inbox); (err != nil) != tc.loops {
			t.Errorf("CheckLoops(%q writing to %q) = %v, want a loop: %v", tc.glob, tc.output, err, tc.loops)
		}
	}
}

func TestALoopIsReportedAtItsOutput(t *testing.T) {
	t.Parallel()
	err := rule.CheckLoops(parse(t, strings.Replace(rules, "gs://results/a", "gs://archive/a", 1)), inbox)
	const want = "chute.yaml:4: rules[2].job.outputs.OUT: rule `all` would start itself in a loop"
	if err == nil || !strings.HasPrefix(err.Error(), want) {
		t.Errorf("CheckLoops = %v, want %q", err, want)
	}
}

func TestAChainIsAllowedAndACycleIsNot(t *testing.T) {
	t.Parallel()
	chain := "rules:\n" + ruleText("a", "a/*", "gs://inbox/b/") + ruleText("b", "b/*", "gs://inbox/c/")
	if err := rule.CheckLoops(parse(t, chain+ruleText("c", "c/*", "gs://inbox/d/")), inbox); err != nil {
		t.Error(err)
	}
	if err := rule.CheckLoops(
		parse(t, chain+ruleText("c", "c/*", "gs://inbox/a/")),
		inbox,
	); err == nil ||
		!strings.Contains(err.Error(), "(a -> b -> c -> a)") {
		t.Errorf("got %v, want the cycle", err)
	}
}

func TestAnExcludeBreaksALoop(t *testing.T) {
	t.Parallel()
	cfg := parse(
		t,
		`rules: [{name: r, match: "**", exclude: ["out/**"], job: {image: a, outputs: {OUT: "gs://inbox/out/{{object.name}}"}}}]`,
	)
	if err := rule.CheckLoops(cfg, inbox); err != nil {
		t.Error(err)
	}
}

func FuzzNoAcceptedRuleMatchesItsOwnOutput(f *testing.F) {
	f.Add("in/**/*.jpg", "in/out", "a.jpg")
	f.Add("{in/a,out}/[a-c]?/*", "out/b1", "c")
	f.Add("in[!_]*", "in", "a")
	f.Add(`a\/b/*`, "a/b", "c")
	f.Fuzz(func(t *testing.T, glob, folder, file string) {
		if file == "" || request.CheckObject(folder+"/"+file) != nil {
			t.Skip()
		}
		cfg, err := config.Parse("", []byte("rules:\n"+ruleText("r", glob, "gs://inbox/"+folder+"/")))
		if err != nil || strings.Contains(folder, "{{") {
			t.Skip()
		}
		written := rule.Object{Bucket: inbox, Name: folder + "/" + file, Size: 1}
		if rule.CheckLoops(cfg, inbox) == nil && len(started(cfg, written)) > 0 {
			t.Errorf("a rule for %q may write to %q, yet %q starts it", glob, folder+"/", written.Name)
		}
	})
}
