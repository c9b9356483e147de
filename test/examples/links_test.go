package examples_test

import (
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"
)

var (
	fenced      = regexp.MustCompile("(?ms)^ *```.*?^ *```$")
	localLink   = regexp.MustCompile(`\]\(([^):\s]+)\)`)
	heading     = regexp.MustCompile(`(?m)^#+ (.*)$`)
	notInAnchor = regexp.MustCompile(`[^\w -]`)
)

func anchors(page string) (all []string) {
	for _, match := range heading.FindAllStringSubmatch(fenced.ReplaceAllString(page, ""), -1) {
		all = append(all, strings.ReplaceAll(notInAnchor.ReplaceAllString(strings.ToLower(match[1]), ""), " ", "-"))
	}
	return all
}

func TestLinksLeadSomewhere(t *testing.T) {
	files := readAll(t)
	for name, text := range files {
		if path.Ext(name) != ".md" {
			continue
		}
		if path.Dir(name) == "docs" && !strings.Contains(files["README.md"], "("+name+")") {
			t.Errorf("the README does not link to %s", name)
		}
		for _, link := range localLink.FindAllStringSubmatch(fenced.ReplaceAllString(text, ""), -1) {
			file, anchor, _ := strings.Cut(link[1], "#")
			target := name
			if file != "" {
				target = path.Join(path.Dir(name), file)
			}
			if _, err := os.Stat(path.Join(root, target)); err != nil ||
				anchor != "" && !slices.Contains(anchors(files[target]), anchor) {
				t.Errorf("%s links to %s, which does not exist", name, link[1])
			}
		}
	}
}
