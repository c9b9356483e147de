package cli

import (
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/chutejobs/chute/api"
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
			return checkIsFile(file)
		}
		if err := own.Enter(name); err != nil {
			return err
		}
		return git.Enter(name)
	})
	return found, err
}

// checkIsFile refuses what cannot be uploaded. To leave it out would let a marker vouch for a folder that is not whole.
func checkIsFile(file string) error {
	info, err := os.Stat(file)
	if err != nil || !info.Mode().IsRegular() {
		return fmt.Errorf("%s is neither a file nor a link to one; remove it, or list it in %s",
			cell(filepath.Clean(file)), snapshot.ChuteIgnore)
	}
	return nil
}

func (l *listing) addFile(name string) {
	l.files = append(l.files, name)
	if what := snapshot.Unwanted(name); what != "" {
		l.unwanted = append(l.unwanted, what)
	}
}
