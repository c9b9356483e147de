package rule_test

import (
	"strings"
	"testing"

	"github.com/chutejobs/chute/internal/spec/config"
	"github.com/chutejobs/chute/internal/spec/rule"
	"github.com/chutejobs/chute/test/expect"
)

func TestAnObjectThatIsStillStagedStartsNothingUnlessTheGlobSpellsItOut(t *testing.T) {
	t.Parallel()
	const spark = "out/_temporary/0/_temporary/attempt_1/part-00000.csv"
	for _, c := range []struct {
		glob, name string
		starts     bool
	}{
		{"out/**/part-*", spark, false},
		{"out/**/part-*", "out/part-00000.csv", true},
		{"out/**/part-*", "out/.spark-staging-7f/day=1/part-0.csv", false},
		{"out/**/part-*", "out/part-0.csv.part", false},
		{"out/_temporary/**", spark, true},
		{"**", "not_temporary/a.csv", true},
		{"**", "a.csv._COPYING_", false},
		{"**", "in/a.csv.filepart", false},
		{"**", "in/a.csv.8f3a61c2.partial", false},
		{"**", "in/a.partial.csv", true},
		{"**/weights", "run/step-5.tmp/weights", false},
		{"**/weights", "run/5.orbax-checkpoint-tmp-17/weights", false},
		{"tmp/**", "tmp/a.tmp", false},
		{"cad/*.{step,part}", "cad/gear.part", true},
		{"**", "in/.a.csv.x7Kq2b", false},
		{"**", "in/.env.sample", true},
		{"in/.*", "in/.a.csv.x7Kq2b", true},
	} {
		cfg, err := config.Parse("chute.yaml", []byte(`rules: [{name: r, match: "`+c.glob+`", job: {image: alpine}}]`))
		expect.NoError(t, err)
		whyNot := rule.Evaluate(cfg, "inbox", rule.Object{Bucket: "inbox", Name: c.name, Size: 1})[0].WhyNot
		if c.starts && whyNot != "" || !c.starts && !strings.Contains(whyNot, "has not finished") {
			t.Errorf("%s for %s: got %q, want a job: %t", c.glob, c.name, whyNot, c.starts)
		}
	}
}
