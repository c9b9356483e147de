// Package staging copies a job's files between Cloud Storage and a folder on the local disk.
//
// An object is at in/BUCKET/NAME or out/BUCKET/NAME there, so files that are neighbours in a bucket, such as
// data and its index, are neighbours on the disk.
package staging

import (
	"context"
	"crypto/sha256"
	"fmt"
	"path/filepath"
	"regexp"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/agent/objects"
	"github.com/chutejobs/chute/internal/agent/protocol"
)

const (
	// transfers is how many of one job's files move at a time.
	transfers = 8
	// maxFileName is the most bytes that a file system takes for one part of a path.
	maxFileName = 255
)

// Area is where one job's files are.
type Area struct {
	Client *objects.Client
	Folder string
	Job    protocol.Job
}

// Failure is an error that is the job's own, so that another try would meet it too.
type Failure struct {
	Reason  protocol.Reason
	Message string
}

func (f *Failure) Error() string { return f.Message }

// asFailure turns a refusal by Cloud Storage into a Failure.
func asFailure(err error, reason protocol.Reason, what string) error {
	switch {
	case err == nil:
		return nil
	case objects.IsRefusal(err):
		return &Failure{reason, what + ": " + err.Error()}
	}
	return fmt.Errorf("%s: %w", what, err)
}

// localPath is always within root, whatever the name holds.
func localPath(root string, at api.Location) string {
	parts := []string{root, fileName(at.Bucket)}
	if at.Name != "" {
		for part := range strings.SplitSeq(strings.TrimSuffix(at.Name, "/"), "/") {
			parts = append(parts, fileName(part))
		}
	}
	return filepath.Join(parts...)
}

// fileName changes a part of an object's name only if no file can have it. A long one keeps its extension.
func fileName(part string) string {
	switch {
	case part == "", part == ".", part == "..":
		return "%" + part
	case len(part) > maxFileName, strings.Contains(part, "\x00"):
		end := strings.ToValidUTF8(part[max(0, len(part)-200):], "")
		return fmt.Sprintf("%.8x-%s", sha256.Sum256([]byte(part)), strings.ReplaceAll(end, "\x00", ""))
	}
	return part
}

// wildcard matches whole names. Only * is special in the pattern.
func wildcard(pattern string) *regexp.Regexp {
	quoted := regexp.QuoteMeta(strings.ToValidUTF8(pattern, "\uFFFD"))
	return regexp.MustCompile("^" + strings.ReplaceAll(quoted, `\*`, "[^/]*") + "$")
}

// matches lists the objects that a wildcard stands for.
func (a Area) matches(ctx context.Context, pattern api.Location) ([]api.Location, error) {
	folder, matcher := pattern.Folder(), wildcard(pattern.Base())
	start, _, _ := strings.Cut(pattern.Base(), "*")
	names, err := a.Client.List(ctx, within(folder, start), false)
	var found []api.Location
	for _, name := range names {
		if at := (api.Location{Bucket: folder.Bucket, Name: name}); !at.IsFolder() && matcher.MatchString(at.Base()) {
			found = append(found, at)
		}
	}
	return found, err
}

func within(folder api.Location, name string) api.Location {
	return api.Location{Bucket: folder.Bucket, Name: folder.Name + name}
}

// transferAll moves several files at a time, and stops at the first error.
func transferAll(ctx context.Context, files []api.Location, move func(context.Context, api.Location) error) error {
	group, running := errgroup.WithContext(ctx)
	group.SetLimit(transfers)
	for _, at := range files {
		group.Go(func() error {
			if running.Err() != nil {
				return context.Cause(running)
			}
			return move(running, at)
		})
	}
	return group.Wait()
}
