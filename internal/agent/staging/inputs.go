package staging

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/agent/protocol"
)

// source is why an object is downloaded.
type source struct {
	variable   string
	generation int64
}

// Prepare downloads the inputs, and makes the outputs' folders. It returns the local path for each one's variable.
func (a Area) Prepare(ctx context.Context) (map[string]string, error) {
	paths := map[string]string{}
	if err := a.downloadInputs(ctx, paths); err != nil {
		return nil, err
	}
	for variable, file := range a.Job.Outputs {
		at, err := api.ParseLocation(file.URI)
		if err == nil {
			err = os.MkdirAll(a.outputPath(at.Folder()), 0o777)
		}
		if err != nil {
			return nil, fmt.Errorf("output %s: %w", variable, err)
		}
		paths[variable] = a.outputPath(at)
	}
	return paths, nil
}

func (a Area) downloadInputs(ctx context.Context, paths map[string]string) error {
	sources, named := map[api.Location]source{}, map[string]api.Location{}
	for _, variable := range slices.Sorted(maps.Keys(a.Job.Inputs)) {
		file := a.Job.Inputs[variable]
		at, err := api.ParseLocation(file.URI)
		if err != nil {
			return fmt.Errorf("input %s: %w", variable, err)
		}
		named[variable] = at
		found, err := a.expand(ctx, at, file.Wildcard)
		if err != nil {
			return asFailure(err, protocol.InputMissing, "input "+variable)
		}
		if len(found) == 0 {
			return &Failure{protocol.InputMissing, fmt.Sprintf("input %s: there is nothing at %s", variable, at)}
		}
		for _, object := range found {
			if err := os.MkdirAll(a.inputPath(object.Folder()), 0o777); err != nil {
				return fmt.Errorf("input %s: %w", variable, err)
			}
			if !object.IsFolder() {
				sources[object] = source{variable, cmp.Or(sources[object].generation, file.Generation)}
			}
		}
	}
	for variable, at := range named {
		paths[variable] = a.inputPath(at)
	}
	return transferAll(ctx, slices.Collect(maps.Keys(sources)), func(ctx context.Context, at api.Location) error {
		return asFailure(a.download(ctx, at, sources[at].generation), protocol.InputMissing, "input "+sources[at].variable)
	})
}

// expand lists the objects of an input. It takes a plain file's existence on trust, which saves a call.
func (a Area) expand(ctx context.Context, at api.Location, isWildcard bool) ([]api.Location, error) {
	if isWildcard {
		return a.matches(ctx, at)
	}
	if !at.IsFolder() {
		return []api.Location{at}, nil
	}
	names, err := a.Client.List(ctx, at, true)
	found := make([]api.Location, len(names))
	for i, name := range names {
		found[i] = api.Location{Bucket: at.Bucket, Name: name}
	}
	return found, err
}

// inputPath needs all folders to have been made. A bucket can hold both p and p/q, and then the file p gives way.
func (a Area) inputPath(at api.Location) string {
	path := localPath(filepath.Join(a.Folder, "in"), at)
	if at.IsFolder() {
		return path
	}
	if info, err := os.Lstat(path); err == nil && info.IsDir() {
		return filepath.Join(filepath.Dir(path), fileName(at.Base()+"%"))
	}
	return path
}

func (a Area) download(ctx context.Context, at api.Location, generation int64) error {
	content, err := a.Client.Open(ctx, at, generation)
	if err != nil {
		return err
	}
	defer content.Close()
	// A mounted input can be run, so a copy can too.
	file, err := os.OpenFile(a.inputPath(at), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o777)
	if err != nil {
		return err
	}
	return fill(file, content)
}

// fill writes a file and closes it.
func fill(file *os.File, content io.Reader) error {
	_, err := io.Copy(file, content)
	closeErr := file.Close()
	return cmp.Or(err, closeErr)
}
