package rule_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/chutejobs/chute/internal/spec/config"
	"github.com/chutejobs/chute/internal/spec/rule"
)

const (
	inbox = "inbox"
	rules = `rules:
  - {name: thumbs, match: "photos/**/*.{jpg,png}", job: {image: a, outputs: {OUT: "gs://results/"}}}
  - {name: index, match: "photos/*", job: {image: a, name: catalogue}}
  - {name: all, bucket: archive, match: "**", job: {image: a, outputs: {OUT: "gs://results/a"}}}
`
)

func parse(t *testing.T, text string) *config.Config {
	t.Helper()
	cfg, err := config.Parse("chute.yaml", []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return cfg
}

func TestWhichRulesAnUploadStarts(t *testing.T) {
	t.Parallel()
	cfg := parse(t, rules)
	for name, tc := range map[string]struct {
		bucket, object string
		size           int64
		want           string // rule/name of each job
	}{
		"every rule, in order":      {inbox, "photos/a.jpg", 1, "thumbs/thumbs index/catalogue"},
		"only ** crosses folders":   {inbox, "photos/2026/may/a b.png", 1, "thumbs/thumbs"},
		"the whole name must match": {inbox, "old/photos/a.jpg", 1, ""},
		"case matters":              {inbox, "Photos/a.jpg", 1, ""},
		"only the rule's bucket":    {"archive", "photos/a.jpg", 1, "all/all"},
		"no job file in the inbox":  {inbox, "photos/A.JOB.YAML", 1, ""},
		"a job file elsewhere":      {"archive", "a.job.yaml", 1, "all/all"},
		"no empty object":           {"archive", "a", 0, ""},
		"no folder marker":          {"archive", "a/", 1, ""},
		"no Hadoop folder marker":   {"archive", "a_$folder$", 1, ""},
		"no part from gcloud":       {"archive", "gcloud/tmp/parallel_composite_uploads/see_gcloud_storage_cp_help_for_details/1_a_0", 1, ""},
		"no part from gsutil":       {"archive", "123/gsutil/tmp/parallel_composite_uploads/for_details_see/gsutil_help_cp/a_0", 1, ""},
	} {
		var jobs []string
		for _, v := range started(cfg, rule.Object{Bucket: tc.bucket, Name: tc.object, Size: tc.size}) {
			req, _ := v.Request()
			jobs = append(jobs, v.Rule.Name+"/"+req.Name)
		}
		if got := strings.Join(jobs, " "); got != tc.want {
			t.Errorf("%s: gs://%s/%s starts %q, want %q", name, tc.bucket, tc.object, got, tc.want)
		}
	}
}

func TestBucketsListsEachWatchedOrWrittenOnce(t *testing.T) {
	t.Parallel()
	if got, want := rule.Buckets(parse(t, rules), inbox), []string{"archive", inbox, "results"}; !slices.Equal(got, want) {
		t.Errorf("Buckets = %v, want %v", got, want)
	}
}

func started(cfg *config.Config, o rule.Object) []rule.Verdict {
	return slices.DeleteFunc(rule.Evaluate(cfg, inbox, o), func(v rule.Verdict) bool { return v.WhyNot != "" })
}

func TestARuleSaysWhyItDoesNotMatch(t *testing.T) {
	t.Parallel()
	for _, tc := range []struct{ fields, name, want string }{
		{`match: "*.png"`, "a.jpg", "the name does not match *.png"},
		{`match: "*", exclude: ["_*"]`, "_a.jpg", "the name is excluded by _*"},
		{`match: "*", contentType: text/*`, "a.jpg", "its content type is `Image/JPEG; q=1`, not text/*"},
		{`match: "*", contentType: image/jpeg`, "a.jpg", ""},
		{`match: "*", minSize: 3Mi`, "a.jpg", "it has 2.0 MiB, less than minSize"},
		{`match: "*", maxSize: 1Mi`, "a.jpg", "it has 2.0 MiB, more than maxSize"},
		{`match: "*", minSize: 2Mi, maxSize: 2Mi`, "a.jpg", ""},
		{`match: "*", minSize: 1Ki`, "a.jpg", ""},
		{`match: "*", maxSize: 100B`, "a.jpg", "it has 2.0 MiB, more than maxSize"},
		{`match: "*", bucket: other`, "a.jpg", "it watches gs://other"},
	} {
		cfg := parse(t, "rules: [{name: r, job: {image: a}, "+tc.fields+"}]")
		if got := rule.Evaluate(cfg, inbox, rule.Object{Bucket: inbox, Name: tc.name, Size: 2 << 20, ContentType: "Image/JPEG; q=1"})[0].WhyNot; got != tc.want {
			t.Errorf("%s: got %q, want %q", tc.fields, got, tc.want)
		}
	}
}

func TestAnEmptyObjectStartsOnlyARuleThatAsksForIt(t *testing.T) {
	t.Parallel()
	for fields, want := range map[string]int{`match: "**"`: 0, `match: "**", empty: true`: 1, `match: "**/_SUCCESS"`: 1, `match: "*/_S*"`: 0} {
		if got := started(
			parse(t, "rules: [{name: r, job: {image: a}, "+fields+"}]"),
			rule.Object{Bucket: inbox, Name: "a/_SUCCESS"},
		); len(got) != want {
			t.Errorf("%s starts %d jobs, want %d", fields, len(got), want)
		}
	}
}

func TestTemplates(t *testing.T) {
	t.Parallel()
	cfg := parse(t, `rules:
  - name: r
    match: "{all:**}"
    job:
      image: a
      env: {V: "{{object.dir}}|{{object.base}}|{{object.stem}}|{{object.ext}}|{{object.generation}}|{{object.size}}|{{object.metadata.k}}"}
      args: ["{{object.uri}}", "{{object.bucket}}/{{object.name}}", "{{match.all}}"]
`)
	for name, want := range map[string]string{
		"a/b/c.fq.gz":        "a/b|c.fq.gz|c.fq|gz|7|3|v",
		".bashrc":            "|.bashrc|.bashrc||7|3|v",
		"a.b/c":              "a.b|c|c||7|3|v",
		`{{object.size}}: "`: `|{{object.size}}: "|{{object|size}}: "|7|3|v`,
	} {
		req, err := started(cfg, rule.Object{Bucket: inbox, Name: name, Generation: 7, Size: 3, Metadata: map[string]string{"k": "v"}})[0].Request()
		if err != nil || req.Env["V"] != want || !slices.Equal(req.Args, []string{"gs://inbox/" + name, "inbox/" + name, name}) {
			t.Errorf("%s gives %q and %q (%v), want %q", name, req.Env["V"], req.Args, err, want)
		}
	}
	if _, err := started(cfg, rule.Object{Bucket: inbox, Name: "a", Size: 1})[0].Request(); err == nil ||
		!strings.Contains(err.Error(), "no metadata `k`") {
		t.Errorf("without the metadata: %v", err)
	}
}

func TestATemplateIsRefusedWhereANameWouldBeCode(t *testing.T) {
	t.Parallel()
	for job, want := range map[string]string{
		`image: "a:{{object.stem}}"`:                                 "put the template in `env`",
		`image: a, script: "cat {{ object.name }}"`:                  "put the template in `env`",
		`image: a, command: ["{{object.name}}"]`:                     "put the template in `env`",
		`image: a, command: [/bin/bash, -ec, "cat {{object.name}}"]`: "put the template in `env`",
		`image: a, command: [python3], args: ["{{object.name}}"]`:    "put the template in `env`",
		`image: a, args: [-c, "cat {{object.name}}"]`:                "put the template in `env`",
		`image: a, outputs: {O: "gs://{{object.stem}}/a"}`:           "a bucket's name",
		`image: a, env: {A: "{{object.stemm}}"}`:                     "did you mean `object.stem`?",
		`image: a, env: {A: "{{match.sample}}"}`:                     "there is no variable `match.sample`",
		`image: a, command: [sh, -c, 'cat "$0"', "{{object.name}}"]`: "",

		`image: a, command: [awk, -F, ",", '$1=="{{object.stem}}"']`:                           "put the template in `env`",
		`image: a, command: [gawk, -v, n=1, '$n=="{{object.stem}}"']`:                          "put the template in `env`",
		`image: a, command: [bash, -c, -o, pipefail, "cat {{object.name}}"]`:                   "put the template in `env`",
		`image: a, command: [bash, -euo, pipefail, "{{object.name}}"]`:                         "put the template in `env`",
		`image: a, command: [python3, -W, ignore, "{{object.name}}"]`:                          "put the template in `env`",
		`image: a, command: [node, -r, "{{object.name}}", a.js]`:                               "put the template in `env`",
		`image: a, command: [awk, -F, ",", -v, "s={{object.stem}}", $1==s, "{{object.name}}"]`: "",
		`image: a, command: [python3, -O, a.py, "{{object.name}}", -W, "{{object.stem}}"]`:     "",

		`image: a, steps: {a: {queue: nosuch}}`:         "steps.a.queue: there is no queue `nosuch`",
		`image: a, script: "docker inspect -f {{.Id}}"`: "",
	} {
		_, err := config.Parse("", []byte(`rules: [{name: r, match: "*", job: {`+job+`}}]`))
		if (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", job, err, want)
		}
	}
}
