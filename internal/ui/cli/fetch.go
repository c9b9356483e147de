package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/job"
	"github.com/chutejobs/chute/internal/ui/download"
	"github.com/chutejobs/chute/internal/ui/remote"
)

// fetched is a file that is in place.
type fetched struct {
	Path string       `json:"path"`
	URI  api.Location `json:"uri"`
	Size int64        `json:"size"`
}

func (c *cli) fetch() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "fetch ID [DIR]",
		Short: "Download a job's outputs",
		Long: "Downloads a job's outputs to DIR/VARIABLE/, a task's own to DIR/VARIABLE/INDEX/, and those of a pipeline's\n" +
			"jobs to DIR/STEP/ITEM/VARIABLE/. DIR is the job's id by default. Run again, it fetches only what is missing\n" +
			"or differs. If the job has not succeeded, it fetches what there is and exits with 1.",
		Example: "  chute fetch train-3f9a out\n  chute fetch train-3f9a -o json | jq -r '.[].path'",
		Args:    cobra.RangeArgs(1, 2),
		ValidArgsFunction: func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
			if len(args) > 0 {
				return nil, cobra.ShellCompDirectiveFilterDirs
			}
			return c.completeIDs(cmd, args, typed)
		},
	}
	output := addFormat(cmd)
	all := cmd.Flags().Bool("all", false, "also fetch files that were written before the job began or after it ended")
	cmd.RunE = c.connected(func(ctx context.Context, chute *remote.Client, args []string) error {
		work, err := c.readWork(ctx, chute, args[0])
		if err != nil {
			return err
		}
		outputs, err := chute.Outputs(ctx, work)
		if err != nil {
			return err
		}
		if *all {
			outputs.Files, outputs.Foreign, outputs.Replaced = slices.Concat(outputs.Files, outputs.Foreign), nil, nil
		}
		dir := work.Record.ID
		if len(args) > 1 {
			dir = args[1]
		}
		files, fetchErr := c.fetchFiles(ctx, chute, dir, outputs.Files)
		c.explainOutputs(outputs)
		var printErr error
		if output.isJSON() {
			printErr = printJSON(c.stdout, files)
		} else if len(files) > 0 {
			c.stdout.Printf("%s\n", dir)
		}
		if fetchErr != nil {
			return errors.Join(fetchErr, printErr)
		}
		return errors.Join(incomplete(&work.Record, outputs), printErr)
	})
	return cmd
}

func (c *cli) explainOutputs(outputs remote.Outputs) {
	switch {
	case len(outputs.Foreign) > 0:
		c.warn("left out %s from before the job began or after it ended, such as %s; --all fetches those too",
			english.Plural(len(outputs.Foreign), "file", ""), outputs.Foreign[0].Location)
	case !outputs.Declared:
		c.stderr.Printf("The job has no outputs.\n")
	case len(outputs.Files) == 0:
		c.stderr.Printf("There are no files in the job's outputs.\n")
	}
}

// incomplete says why the files may not be all that the job was to write. It returns nil if they are.
func incomplete(r *job.Record, outputs remote.Outputs) error {
	switch {
	case !r.State.Terminal():
		return refused(fmt.Errorf("%s has not ended, so its outputs may be incomplete; it is %s", r.ID, r.State))
	case r.State != api.Succeeded:
		return refused(fmt.Errorf("%s did not succeed, so its outputs may be incomplete; it is %s (%s): %s",
			r.ID, r.State, r.Reason, r.Message))
	case len(outputs.Missing) > 0:
		return refused(fmt.Errorf("the job succeeded, but has since lost %s, such as %s",
			english.Plural(len(outputs.Missing), "output", ""), outputs.Missing[0]))
	case len(outputs.Replaced) > 0:
		return refused(fmt.Errorf("the job succeeded, but something else has since written %s, such as %s",
			english.Plural(len(outputs.Replaced), "output", ""), outputs.Replaced[0]))
	}
	return nil
}

// fetchFiles returns the files that are in place, even with an error.
func (c *cli) fetchFiles(ctx context.Context, chute *remote.Client, dir string, outputs []remote.OutputFile) ([]fetched, error) {
	done := []fetched{}
	if len(outputs) == 0 {
		return done, nil
	}
	if err := os.MkdirAll(dir, 0o777); err != nil { //nolint:gosec // The user's umask decides, as for any download.
		return done, refused(err)
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return done, refused(err)
	}
	defer root.Close()
	files, size := placeFiles(outputs)
	c.stderr.Printf("Fetching %s, %s in all.\n", english.Plural(len(files), "file", ""), job.FormatBytes(size))
	bar := c.transfer(size)
	outcomes := download.Folder{Root: root, Source: chute.Files, Progress: bar.add}.Fetch(ctx, files)
	bar.finish()
	if ctx.Err() != nil {
		return done, context.Cause(ctx)
	}
	var failures []string
	kept := 0
	for i, outcome := range outcomes {
		if outcome.Err != nil {
			failures = append(failures, fmt.Sprintf("%s: %v", files[i].Location, outcome.Err))
			continue
		}
		if outcome.Kept {
			kept++
		}
		done = append(done, fetched{filepath.Join(dir, files[i].Path), files[i].Location, files[i].Size})
	}
	c.stderr.Printf("%d downloaded, %d already there.\n", len(done)-kept, kept)
	if len(failures) > 0 {
		return done, fmt.Errorf("%s could not be fetched; the same command goes on from here:\n%s",
			english.Plural(len(failures), "file", ""), strings.Join(failures[:min(len(failures), mostToName)], "\n"))
	}
	return done, nil
}

func placeFiles(outputs []remote.OutputFile) (files []download.File, size int64) {
	names := make([][]string, len(outputs))
	for i, output := range outputs {
		names[i] = output.Path
	}
	for i, path := range download.Paths(names, runtime.GOOS == "darwin") {
		files = append(files, download.File{Version: outputs[i].Version, Path: path})
		size += outputs[i].Size
	}
	return files, size
}
