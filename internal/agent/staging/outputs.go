package staging

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/agent/protocol"
)

// maxObjectName is Cloud Storage's limit, in bytes.
const maxObjectName = 1024

// Outputs is what a command has written.
type Outputs struct {
	area Area
	// named has the job's outputs by their variables.
	named map[string]api.Location
	files map[api.Location]outputFile
	// reused has the objects that stand for files which the command did not write.
	reused map[api.Location]bool
	// skipped has the entries of folders that are neither files nor links to files.
	skipped []api.Location
}

type outputFile struct{ variable, path string }

func (a Area) outputPath(at api.Location) string {
	return localPath(filepath.Join(a.Folder, "out"), at)
}

// Collect finds all outputs before any is uploaded, so that a job that lacks one leaves none.
func (a Area) Collect(ctx context.Context) (*Outputs, error) {
	o := &Outputs{
		area: a, named: map[string]api.Location{}, files: map[api.Location]outputFile{}, reused: map[api.Location]bool{},
	}
	for _, variable := range slices.Sorted(maps.Keys(a.Job.Outputs)) {
		file := a.Job.Outputs[variable]
		at, err := api.ParseLocation(file.URI)
		switch {
		case err != nil:
		case at.IsFolder():
			err = o.addFolder(variable, at)
		case file.Wildcard:
			err = o.addMatches(ctx, variable, at)
		default:
			err = o.addFile(ctx, variable, at)
		}
		if err != nil {
			return nil, asFailure(err, protocol.OutputMissing, "output "+variable)
		}
		o.named[variable] = at
	}
	for at, file := range o.files {
		if len(at.Name) > maxObjectName || !utf8.ValidString(at.Name) || strings.ContainsAny(at.Name, "\r\n") {
			return nil, missingOutput(file.variable, "no object can be named %q", at.Name)
		}
	}
	return o, nil
}

func missingOutput(variable, format string, values ...any) error {
	return &Failure{protocol.OutputMissing, "output " + variable + ": " + fmt.Sprintf(format, values...)}
}

// add reports whether there is a file at path, or a link to one.
func (o *Outputs) add(variable string, at api.Location, path string) bool {
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() {
		return false
	}
	o.files[at] = outputFile{variable, path}
	return true
}

func (o *Outputs) addFile(ctx context.Context, variable string, at api.Location) error {
	if o.add(variable, at, o.area.outputPath(at)) {
		return nil
	}
	if info, err := os.Stat(o.area.outputPath(at)); err == nil && info.IsDir() {
		return missingOutput(variable, "the command made a folder, and %s names a file; end it with / for a folder", at)
	}
	if o.area.Job.ReuseOutputs {
		exists, err := o.area.Client.Exists(ctx, at)
		o.reused[at] = exists
		if exists || err != nil {
			return err
		}
	}
	return missingOutput(variable, "the command did not write %s", at)
}

func (o *Outputs) addMatches(ctx context.Context, variable string, pattern api.Location) error {
	folder, matcher, found := o.area.outputPath(pattern.Folder()), wildcard(pattern.Base()), false
	entries, err := os.ReadDir(folder)
	if err != nil {
		return missingOutput(variable, "%v", err)
	}
	for _, entry := range entries {
		name := entry.Name()
		if matcher.MatchString(name) && o.add(variable, within(pattern.Folder(), name), filepath.Join(folder, name)) {
			found = true
		}
	}
	if found {
		return nil
	}
	if o.area.Job.ReuseOutputs {
		if existing, err := o.area.matches(ctx, pattern); len(existing) > 0 || err != nil {
			return err
		}
	}
	return missingOutput(variable, "the command wrote nothing that matches %s", pattern)
}

func (o *Outputs) addFolder(variable string, folder api.Location) error {
	// With the slash, the folder itself may be a link.
	root := o.area.outputPath(folder) + "/"
	err := filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		if at := within(folder, strings.TrimPrefix(path, root)); !o.add(variable, at, path) {
			o.skipped = append(o.skipped, at)
		}
		return nil
	})
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return missingOutput(variable, "%v", err)
	}
	return nil
}

// Upload writes the markers and then the job files last, so that whatever they start finds the rest.
func (o *Outputs) Upload(ctx context.Context) error {
	var data, markers, jobFiles []api.Location
	for at := range o.files {
		switch {
		case protocol.IsJobFile(at.Name):
			jobFiles = append(jobFiles, at)
		case protocol.IsMarker(at.Name):
			markers = append(markers, at)
		default:
			data = append(data, at)
		}
	}
	if err := transferAll(ctx, data, o.upload); err != nil {
		return err
	}
	// A folder's marker also speaks for the markers below it.
	slices.SortFunc(markers, func(a, b api.Location) int { return strings.Count(b.Name, "/") - strings.Count(a.Name, "/") })
	for _, at := range markers {
		if err := o.upload(ctx, at); err != nil {
			return err
		}
	}
	return transferAll(ctx, jobFiles, o.upload)
}

// Warning says what the upload leaves out. It is empty if that is nothing.
func (o *Outputs) Warning() string {
	if len(o.skipped) == 0 {
		return ""
	}
	return fmt.Sprintf("only files and links to files are uploaded, which left out %d, such as %s", len(o.skipped), o.skipped[0])
}

func (o *Outputs) upload(ctx context.Context, at api.Location) error {
	file := o.files[at]
	err := o.area.Client.Upload(ctx, at, file.path)
	if errors.Is(err, fs.ErrPermission) {
		return missingOutput(file.variable, "%v", err)
	}
	return asFailure(err, protocol.OutputMissing, "output "+file.variable)
}
