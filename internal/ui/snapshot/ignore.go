package snapshot

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/git-pkgs/gitignore"

	"github.com/chutejobs/chute/internal/spec/document"
)

// The files whose patterns say what to leave out.
const (
	GitIgnore   = ".gitignore"
	ChuteIgnore = ".chuteignore"
)

const maxIgnoreFile = 1 << 20

// IsToolData reports whether a name is that of Git's own data or of `chute dev`'s, which no pattern brings back.
func IsToolData(name string) bool { return strings.EqualFold(name, ".git") || name == ".chute" }

// Ignores are the patterns that apply during a walk of one folder. Its methods take paths within that, with slashes.
type Ignores struct {
	files   []string
	matcher *gitignore.Matcher
	// top is the folder that the matcher's paths start from, and walked is the way from there to the folder of the walk.
	top, walked string
}

// OwnIgnores reads patterns from the files with these names, in the folder and below it. A later name overrides an earlier one.
func OwnIgnores(folder string, files ...string) *Ignores {
	return &Ignores{files: files, matcher: gitignore.New(""), top: folder}
}

// RepositoryIgnores is OwnIgnores with the patterns of the folder's parents too, up to the top of its repository.
// A folder that those leave out is wanted all the same, since it was named. It then has only its own.
func RepositoryIgnores(folder string, files ...string) (*Ignores, error) {
	folder, err := realPath(folder)
	if err != nil {
		return nil, err
	}
	top, names := repositoryOf(folder)
	ignores := OwnIgnores(top, files...)
	for _, name := range names {
		if err := ignores.Enter("."); err != nil {
			return nil, err
		}
		if ignores.Match(name, true) {
			return OwnIgnores(folder, files...), nil
		}
		ignores.walked = path.Join(ignores.walked, name)
	}
	return ignores, nil
}

func realPath(folder string) (string, error) {
	// Links go first, since a .. after one leads to the parent of its target.
	folder, err := filepath.EvalSymlinks(folder)
	if err != nil || filepath.IsAbs(folder) {
		return folder, err
	}
	current, err := os.Getwd()
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(current + string(filepath.Separator) + folder)
}

// repositoryOf returns the top of a folder's repository, and the names that lead down from there. Without one, it is the top.
func repositoryOf(folder string) (top string, names []string) {
	for top = folder; ; top = filepath.Dir(top) {
		if _, err := os.Lstat(filepath.Join(top, ".git")); err == nil {
			return top, names
		}
		if top == filepath.Dir(top) {
			return folder, nil
		}
		names = slices.Insert(names, 0, filepath.Base(top))
	}
}

// Enter reads a folder's patterns. The walk calls it for each folder, from "." on, before it asks about what is inside.
func (i *Ignores) Enter(folder string) error {
	scope := path.Join(i.walked, folder)
	if scope == "." {
		scope = ""
	}
	for _, name := range i.files {
		file := filepath.Join(i.top, filepath.FromSlash(scope), name)
		if info, err := os.Stat(file); errors.Is(err, fs.ErrNotExist) || err == nil && !info.Mode().IsRegular() {
			continue
		}
		// One that cannot be read is an error, since it may name a secret.
		data, err := os.ReadFile(file)
		if err != nil {
			return err
		}
		patterns, errs := document.Text(file, data, maxIgnoreFile)
		if err := errs.Err(); err != nil {
			return err
		}
		i.matcher.AddPatterns([]byte(patterns), scope)
	}
	return nil
}

// Match reports whether the patterns leave out a file or a folder.
func (i *Ignores) Match(name string, isFolder bool) bool {
	return i.matcher.MatchPath(path.Join(i.walked, name), isFolder)
}
