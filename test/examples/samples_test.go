package examples_test

import (
	"fmt"
	"io/fs"
	"os"
	"path"
	"regexp"
	"testing"

	"github.com/chutejobs/chute/internal/agent/protocol"
	"github.com/chutejobs/chute/internal/spec/config"
	"github.com/chutejobs/chute/internal/spec/request"
	"github.com/chutejobs/chute/internal/spec/rule"
)

var yamlFence = regexp.MustCompile("(?ms)^ *```ya?ml *([^\n]*)\n(.*?)^ *```$")

func parse(kind, name, text string) error {
	switch kind {
	case "request":
		// The command line sends an archive in place of a local folder.
		draft, archives := request.ReadDraft(name, []byte(text)), map[string]string{}
		for _, folder := range draft.LocalFolders() {
			archives[folder] = "gs://chute-work/code/sample.tar.gz"
		}
		draft.ReplaceFolders(archives)
		_, err := draft.Finish()
		return err
	case "config":
		cfg, err := config.Parse(name, []byte(text))
		if err != nil {
			return err
		}
		return rule.CheckLoops(cfg, "chute-inbox")
	default:
		return fmt.Errorf("%s: open the sample with ```yaml request or ```yaml config", name)
	}
}

// readAll returns the text of the README and of every file in docs and examples.
func readAll(t *testing.T) map[string]string {
	t.Helper()
	repository, files := os.DirFS(root), map[string]string{}
	for _, top := range []string{"README.md", "docs", "examples"} {
		err := fs.WalkDir(repository, top, func(name string, entry fs.DirEntry, err error) error {
			switch {
			case err != nil:
				return err
			case entry.Name() == "node_modules" || entry.Name() == ".chute":
				return fs.SkipDir
			case entry.IsDir():
				return nil
			}
			text, err := fs.ReadFile(repository, name)
			files[name] = string(text)
			return err
		})
		if err != nil {
			t.Fatal(err)
		}
	}
	return files
}

func TestSamplesParse(t *testing.T) {
	found := map[string]int{}
	check := func(kind, name, text string) {
		found[kind]++
		if err := parse(kind, name, text); err != nil {
			t.Error(err)
		}
	}
	for name, text := range readAll(t) {
		switch {
		case protocol.IsJobFile(name):
			check("request", name, text)
		case path.Ext(name) == ".yaml" || path.Ext(name) == ".yml":
			check("config", name, text)
		case path.Ext(name) == ".md":
			for i, fence := range yamlFence.FindAllStringSubmatch(text, -1) {
				check(fence[1], fmt.Sprintf("%s (sample %d)", name, i+1), fence[2])
			}
		}
	}
	if found["request"] == 0 || found["config"] == 0 {
		t.Errorf("found only %v", found)
	}
}
