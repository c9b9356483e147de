package remote

import (
	"context"
	"errors"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/gcp/gcs"
	"github.com/chutejobs/chute/internal/job"
)

// OutputFile is an object that one of a job's outputs stands for.
type OutputFile struct {
	gcs.Version
	// Path tells it from the others: a pipeline's step and item, the variable, a task's index,
	// and then each part of the object's name within the output. The parts can be any text.
	Path []string
}

// Outputs is what is now in the places that a job writes to.
type Outputs struct {
	// Declared is false for a job that names no output.
	Declared bool
	Files    []OutputFile
	// Foreign has the files that were written before the job began, or after it had ended.
	Foreign []OutputFile
	// Missing has the files that a job wrote before it succeeded, and that are gone.
	Missing []api.Location
	// Replaced has those that something else has written since. What is there now is among Foreign.
	Replaced []api.Location
}

// output is one output of a job or of a task.
type output struct {
	job                string
	at                 api.Location
	wildcard, required bool
	path               []string
	written            period
}

// Outputs lists the files of a job, of its tasks and of a pipeline's jobs.
func (c *Client) Outputs(ctx context.Context, work Work) (Outputs, error) {
	var outputs []output
	for _, j := range work.jobs {
		outputs = append(outputs, j.outputs()...)
	}
	// Many jobs may share a folder, which is listed only once.
	type place struct {
		at       api.Location
		wildcard bool
	}
	numbers := map[place]int{}
	var distinct []output
	for _, o := range outputs {
		if _, known := numbers[place{o.at, o.wildcard}]; !known {
			numbers[place{o.at, o.wildcard}], distinct = len(distinct), append(distinct, o)
		}
	}
	found := make([][]gcs.Version, len(distinct))
	err := inParallel(ctx, len(distinct), func(ctx context.Context, i int) (err error) {
		found[i], err = c.filesOf(ctx, distinct[i])
		return err
	})
	if err != nil {
		return Outputs{}, err
	}
	return sortOut(outputs, func(o output) []gcs.Version { return found[numbers[place{o.at, o.wildcard}]] }), nil
}

// sortOut divides the files into the job's own and foreign ones. A file is foreign if no output was being written at its time.
// Where a job and its retry each wrote a file in a folder of their own, it keeps the retry's.
func sortOut(outputs []output, filesOf func(output) []gcs.Version) Outputs {
	all, taken := Outputs{Declared: len(outputs) > 0}, map[api.Location]bool{}
	writers := map[string]string{}
	for _, o := range outputs {
		switch isOwn := func(v gcs.Version) bool { return o.written.has(v.Written) }; {
		case !o.required:
		case len(filesOf(o)) == 0:
			all.Missing = append(all.Missing, o.at)
		case !slices.ContainsFunc(filesOf(o), isOwn):
			all.Replaced = append(all.Replaced, o.at)
		}
		for _, v := range filesOf(o) {
			if !o.written.has(v.Written) {
				continue
			}
			file := o.file(v)
			// A retry's file stands for an earlier one only if their addresses differ in nothing but the job's id.
			key := strings.Join(file.Path, "\x00") + "\x00" + strings.ReplaceAll(v.String(), o.job, "")
			if writer, isWritten := writers[key]; !isWritten || writer == o.job {
				all.Files, writers[key] = append(all.Files, file), o.job
			}
			taken[v.Location] = true
		}
	}
	for _, o := range outputs {
		for _, v := range filesOf(o) {
			if !taken[v.Location] {
				all.Foreign, taken[v.Location] = append(all.Foreign, o.file(v)), true
			}
		}
	}
	return all
}

func (o output) file(v gcs.Version) OutputFile {
	return OutputFile{v, slices.Concat(o.path, strings.Split(strings.TrimPrefix(v.Name, o.at.Folder().Name), "/"))}
}

// outputs lists those of the latest run first. An output that several tasks share is listed once, as the job's.
func (j workJob) outputs() (outputs []output) {
	type named struct {
		variable string
		at       api.Location
	}
	base := slices.DeleteFunc([]string{j.step, j.item}, func(part string) bool { return part == "" })
	added := map[named]bool{}
	for _, r := range j.runs {
		add := func(locations map[string]api.Location, wildcards []string, task string) {
			for _, variable := range slices.Sorted(maps.Keys(locations)) {
				o := output{
					job:      r.ID,
					at:       locations[variable],
					wildcard: slices.Contains(wildcards, variable),
					written:  j.period(),
				}
				o.required = j.last().State == api.Succeeded && !o.at.IsFolder()
				o.path = slices.Concat(base, []string{variable})
				if task != "" && r.writers[o.at] == 1 {
					o.path = append(o.path, task)
				}
				if !added[named{variable, o.at}] {
					added[named{variable, o.at}], outputs = true, append(outputs, o)
				}
			}
		}
		add(r.Spec.Outputs, r.Spec.Wildcards, "")
		for _, index := range r.indexes.List() {
			add(r.task(index).Outputs, r.task(index).Wildcards, strconv.Itoa(index))
		}
	}
	return outputs
}

// onlyStars leaves * as the one special character of a pattern.
var onlyStars = strings.NewReplacer(`\`, `\\`, `?`, `\?`, `[`, `\[`)

// isSet reports whether the output stands for any number of files.
func (o output) isSet() bool { return o.at.IsFolder() || o.wildcard }

// prefix starts the name of every file of a set.
func (o output) prefix() api.Location {
	start, _, _ := strings.Cut(o.at.Base(), "*")
	return api.Location{Bucket: o.at.Bucket, Name: o.at.Folder().Name + start}
}

// names reports whether the output stands for an object.
func (o output) names(object api.Location) bool {
	within, isInFolder := strings.CutPrefix(object.Name, o.at.Folder().Name)
	switch {
	case object.Bucket != o.at.Bucket || !isInFolder:
		return false
	case o.at.IsFolder():
		return true
	case o.wildcard:
		matches, _ := path.Match(onlyStars.Replace(o.at.Base()), within) // Nothing is left in it to be malformed.
		return matches
	}
	return object == o.at
}

func (c *Client) filesOf(ctx context.Context, o output) ([]gcs.Version, error) {
	if o.isSet() {
		files, err := c.Files.FilesUnder(ctx, o.prefix())
		return slices.DeleteFunc(files, func(v gcs.Version) bool { return !o.names(v.Location) }), err
	}
	file, err := c.Files.Current(ctx, o.at)
	if errors.Is(err, job.ErrNoObject) {
		return nil, nil
	}
	return []gcs.Version{file}, err
}
