package cli

import (
	"cmp"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/agent/protocol"
	"github.com/chutejobs/chute/internal/spec/config"
	"github.com/chutejobs/chute/internal/spec/pattern"
	"github.com/chutejobs/chute/internal/spec/request"
	"github.com/chutejobs/chute/internal/spec/rule"
	"github.com/chutejobs/chute/internal/ui/snapshot"
)

// planUploads finds every file before the first is sent, so that a typo uploads nothing.
func (c *cli) planUploads(sources []string, destination string) ([]*upload, error) {
	folder, err := api.ParseLocation(destination)
	if err != nil {
		return nil, misused(fmt.Errorf("the last argument is where to upload to: %w", err))
	}
	var uploads []*upload
	from := map[string]string{}
	for _, source := range sources {
		files, err := c.filesOf(source)
		if err != nil {
			return nil, refused(err)
		}
		for _, inside := range files {
			file := filepath.Join(source, inside)
			name := path.Join(folder.Name, strings.TrimPrefix(filepath.Base(source)+"/", "../"), inside)
			if other, taken := from[name]; taken {
				return nil, refused(fmt.Errorf("%s and %s would both become %s", other, file, name))
			}
			from[name] = file
			uploads = append(uploads, &upload{file: file, object: rule.Object{Bucket: folder.Bucket, Name: name}})
		}
	}
	return uploads, nil
}

// filesOf lists the paths to upload within a folder, or "." for a file.
func (c *cli) filesOf(source string) ([]string, error) {
	if info, err := os.Stat(source); err != nil || !info.IsDir() {
		return []string{"."}, err
	}
	found, err := listFolder(source)
	if err != nil {
		return nil, err
	}
	if len(found.skipped) > 0 {
		c.stderr.Printf("%s: left out %s\n", cell(source), firstFew(found.skipped))
	}
	const remedy = "list what should stay here in " + snapshot.ChuteIgnore
	if len(found.gitIgnored) > 0 {
		c.warn("%s: Git ignores %s, which the upload includes; %s", cell(source), firstFew(found.gitIgnored), remedy)
	}
	for _, what := range found.unwanted {
		c.warn("%s: %s goes too; %s", cell(source), what, remedy)
	}
	return found.files, nil
}

// listing is the content of a folder that is dropped. What Git ignores is uploaded, since data usually is ignored.
type listing struct {
	files, skipped, gitIgnored, unwanted []string
}

func listFolder(folder string) (found listing, _ error) {
	own := snapshot.OwnIgnores(folder, snapshot.ChuteIgnore)
	git, err := snapshot.RepositoryIgnores(folder, snapshot.GitIgnore)
	if err != nil {
		return found, err
	}
	// With the slash, it enters a link to a folder too.
	err = filepath.WalkDir(folder+"/", func(file string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		name, err := filepath.Rel(folder, file)
		if err != nil {
			return err
		}
		isFolder, shown := entry.IsDir(), name
		if isFolder {
			shown += "/"
		}
		switch parent := path.Dir(name); {
		case name == ".":
		case snapshot.IsToolData(entry.Name()) || own.Match(name, isFolder):
			found.skipped = append(found.skipped, shown)
			if isFolder {
				return fs.SkipDir
			}
			return nil
		case git.Match(name, isFolder) && (parent == "." || !git.Match(parent, true)):
			found.gitIgnored = append(found.gitIgnored, shown)
		}
		if !isFolder {
			found.addFile(name)
			return nil
		}
		if err := own.Enter(name); err != nil {
			return err
		}
		return git.Enter(name)
	})
	return found, err
}

func (l *listing) addFile(name string) {
	l.files = append(l.files, name)
	if what := snapshot.Unwanted(name); what != "" {
		l.unwanted = append(l.unwanted, what)
	}
}

// stage orders uploads, so that whatever a file starts finds the rest.
type stage int

const (
	stageData stage = iota
	// stagePipeline is for a file that starts a rule's pipeline, which reads its items at once.
	stagePipeline
	stageMarker
	stageJobFile
)

func stageOf(at api.Location, rules []config.Rule, inbox string) stage {
	switch {
	case request.IsJobFile(at.Name):
		return stageJobFile
	case protocol.IsMarker(at.Name):
		return stageMarker
	}
	latest := stageData
	spellsName := func(glob pattern.Glob) bool { return path.Base(glob.String()) == at.Base() }
	for _, r := range rules {
		switch {
		case cmp.Or(r.Bucket, inbox) != at.Bucket || !canMatch(&r, at):
		case slices.ContainsFunc(r.Globs(), spellsName):
			return stageMarker
		case r.Job.IsPipeline():
			latest = stagePipeline
		}
	}
	return latest
}

// inRounds groups the uploads that may go at once. A folder's marker also speaks for the markers below it.
func inRounds(uploads []*upload, rules []config.Rule, inbox string) (ordered [][]*upload) {
	type turn struct {
		stage stage
		depth int
	}
	rounds := map[turn][]*upload{}
	for _, u := range uploads {
		t := turn{stage: stageOf(u.object.Location(), rules, inbox)}
		if t.stage == stageMarker {
			t.depth = strings.Count(u.object.Name, "/")
		}
		rounds[t] = append(rounds[t], u)
	}
	earlier := func(a, b turn) int { return cmp.Or(cmp.Compare(a.stage, b.stage), cmp.Compare(b.depth, a.depth)) }
	for _, t := range slices.SortedFunc(maps.Keys(rounds), earlier) {
		ordered = append(ordered, rounds[t])
	}
	return ordered
}
