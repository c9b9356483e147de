package pattern_test

import (
	"maps"
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/chutejobs/chute/internal/spec/pattern"
)

func glob(t *testing.T, text string) (g pattern.Glob) {
	t.Helper()
	if err := g.UnmarshalText([]byte(text)); err != nil {
		t.Fatal(err)
	}
	return g
}

func TestGlobs(t *testing.T) {
	t.Parallel()
	for text, names := range map[string]struct{ yes, no []string }{
		"*.jpg":         {[]string{"a.jpg", ".jpg", "a\nb.jpg", "写真.jpg"}, []string{"a/b.jpg", "a.JPG", "a.jpg\n", "axjpg"}},
		"in/**/*.txt":   {[]string{"in/a.txt", "in/a/b/c.txt"}, []string{"in.txt", "inn/a.txt"}},
		"in**":          {[]string{"in", "input/a"}, []string{"a/in"}},
		"a?c":           {[]string{"abc", "aéc"}, []string{"a/c", "ac"}},
		"[a-c][!x]":     {[]string{"by"}, []string{"bx", "b/", "dy"}},
		"[!-_]":         {[]string{"A", "1"}, []string{"-", "_", "/"}},
		"[!-.][-a-]":    {[]string{"a-", "aa"}, []string{"-a", ".a", "ab"}},
		"*.{fq,fq.gz,}": {[]string{"a.fq", "a.fq.gz", "a."}, []string{"a.gz"}},
		"{a,b{1,2}}":    {[]string{"a", "b2"}, []string{"b"}},
		`\*(a)+$`:       {[]string{"*(a)+$"}, []string{"x(a)+$", "*aa"}},
	} {
		for _, name := range names.yes {
			if _, matches := glob(t, text).Match(name); !matches {
				t.Errorf("%s does not match %q", text, name)
			}
		}
		for _, name := range names.no {
			if _, matches := glob(t, text).Match(name); matches {
				t.Errorf("%s matches %q", text, name)
			}
		}
	}
}

func TestCapturesLeadBackToTheName(t *testing.T) {
	t.Parallel()
	const name = "runs/7/a_R1_b_R1.fq"
	g := glob(t, "runs/{run:[0-9]}/{sample:*}_R1.{ext:fq,fastq}")
	captured, _ := g.Match(name)
	if want := map[string]string{
		"run":    "7",
		"sample": "a_R1_b",
		"ext":    "fq",
	}; !maps.Equal(captured, want) ||
		g.Name(captured) != name {
		t.Errorf("captured %v, which names %q", captured, g.Name(captured))
	}
}

func TestABadGlobIsExplained(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]string{
		"{a,b":                    "a brace is not closed",
		"a[":                      "a [ stands alone",
		"{a:*}/{a:*}":             "captures a twice",
		"{x,{a:*}}":               "inside other braces",
		"[z-a]":                   "range",
		strings.Repeat("a", 1025): "the limit",
	} {
		if err := new(pattern.Glob).UnmarshalText([]byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.20s: got %v, want %q", text, err, want)
		}
	}
}

func TestFill(t *testing.T) {
	t.Parallel()
	values := map[string]string{"a": "{{b}}", "b": "B"}
	for _, tc := range []struct {
		template, want string
		isPath         bool
	}{
		{"{{a}} {{ b }}", "{{b}} B", false},
		{`{{"{{"}}b}}`, "{{b}}", false},
		{`{"x": {"y": 1}}`, `{"x": {"y": 1}}`, false},
		{"x{{}}y{{ }}", "x{{}}y{{ }}", false},
		{"out/{{empty}}/x", "out//x", false},
		{"out/{{empty}}/x", "out/x", true},
		{"out/{{empty}}/{{empty}}/x", "out/x", true},
		{"out/a{{empty}}/x", "out/a/x", true},
	} {
		got, err := pattern.Fill(tc.template, tc.isPath, func(variable string) (string, error) { return values[variable], nil })
		if err != nil || got != tc.want {
			t.Errorf("Fill(%q, %v) = %q, %v; want %q", tc.template, tc.isPath, got, err, tc.want)
		}
	}
	if _, err := pattern.Split("{{object.name}"); err == nil {
		t.Error("an unclosed variable was taken as text")
	}
}

func FuzzOverlapAgreesWithMatching(f *testing.F) {
	f.Add("in/**/*.jpg", "**/a*", "**/x*", "in/a.jpg")
	f.Add("*.txt", "*.jpg", "a", "a.txt")
	f.Add("[a-c]?", "{b,d}[!x]", "ba", "bb")
	f.Add("in/*", "**", "in/**", "in/a")
	f.Fuzz(func(t *testing.T, a, b, excluded, name string) {
		var globs [3]pattern.Glob
		for i, text := range []string{a, b, excluded} {
			if len(text) > 12 || !utf8.ValidString(text+name) || globs[i].UnmarshalText([]byte(text)) != nil {
				t.Skip()
			}
		}
		overlaps := func(name string) bool {
			matches := func(i int) bool { return regexp.MustCompile("^" + globs[i].Expression() + "$").MatchString(name) }
			return matches(0) && matches(1) && !matches(2)
		}
		example, found := pattern.Overlap(globs[0].Expression(), globs[1].Expression(), []string{globs[2].Expression()})
		if found && !overlaps(example) || !found && overlaps(name) {
			t.Errorf("Overlap(%q, %q, not %q) = %q, %v; %q overlaps: %v", a, b, excluded, example, found, name, overlaps(name))
		}
	})
}
