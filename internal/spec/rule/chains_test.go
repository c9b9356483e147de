package rule_test

import (
	"strings"
	"testing"

	"github.com/chutejobs/chute/internal/spec/rule"
	"github.com/chutejobs/chute/test/expect"
)

func TestARuleThatAPartialOutputCanStartIsWarnedOf(t *testing.T) {
	t.Parallel()
	for _, tc := range []struct {
		output, second string
		warnings       int
	}{
		{"gs://inbox/b/{{object.stem}}.txt", `match: "b/*.txt"`, 1},
		{"gs://inbox/b/", `match: "b/*/result.csv"`, 1},
		{"gs://inbox/b/", `match: "b/*/undone"`, 1},
		{"gs://inbox/b/", `files: {R1: "b/{s:*}_1", R2: "b/{s:*}_2"}`, 1},
		// The marker of an earlier job would complete this set.
		{"gs://inbox/b/", `files: {DATA: "b/{s:*}/data", DONE: "b/{s:*}/_SUCCESS"}`, 1},
		{"gs://other/b/", `bucket: other, match: "b/**"`, 1},
		{"gs://other/b/", `match: "b/**"`, 0},
		{"gs://inbox/b/", `match: "c/**"`, 0},
		{"gs://inbox/b/x/", `match: "b/**", exclude: ["b/x/**"]`, 0},
		{"gs://inbox/b/", `match: "b/*/_SUCCESS"`, 0},
		{"gs://inbox/b/", `match: "b/*.done"`, 0},
		{"gs://inbox/b/", `files: {PARTS: "b/{s:*}/", DONE: "b/{s:*}/_SUCCESS"}`, 0},
	} {
		second := "  - {name: second, " + tc.second + ", job: {image: a}}\n"
		cfg := parse(t, "rules:\n"+ruleText("first", "a/*", tc.output)+second)
		warnings := rule.ChainWarnings(cfg, inbox)
		expect.Equal(t, "warnings of "+tc.second+" after "+tc.output, len(warnings), tc.warnings)
		for _, warning := range warnings {
			const want = "chute.yaml:2: rules[0].job.outputs.OUT: rule `second` matches this output of rule `first`"
			if !strings.HasPrefix(warning.Error(), want) {
				t.Errorf("the warning is %q, want %q", warning, want)
			}
		}
	}
}
