package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"mime"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"cloud.google.com/go/storage"
	"github.com/spf13/cobra"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/gcp/gcs"
	"github.com/chutejobs/chute/internal/job"
	"github.com/chutejobs/chute/internal/spec/config"
	"github.com/chutejobs/chute/internal/spec/request"
	"github.com/chutejobs/chute/internal/spec/rule"
	"github.com/chutejobs/chute/internal/ui/remote"
)

func (c *cli) drop() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "drop FILE... gs://BUCKET/FOLDER/",
		Short: "Upload payloads, and job files last",
		Long: "Uploads files and folders. Job files go last, so that their payload is complete when they start.\n" +
			"So does a file that starts a rule's pipeline, such as a run's marker, just before them.\n" +
			"A folder keeps its name; write FOLDER/. to upload only what is in it.\n\n" +
			"It prints the ids of the jobs that the job files and the rules start. --wait waits for those,\n" +
			"and not for jobs that their outputs start in turn.",
		Example: "  chute drop reads.fq.gz align.job.yaml gs://chute-inbox/run-42/ --wait",
		Args:    cobra.MinimumNArgs(2),
	}
	wait := addWait(cmd)
	cmd.RunE = c.connected(func(ctx context.Context, chute *remote.Client, args []string) error {
		uploads, err := planUploads(args[:len(args)-1], args[len(args)-1])
		if err != nil {
			return err
		}
		if err := c.upload(ctx, chute.Cloud.Storage, inRounds(ctx, chute, uploads)); err != nil {
			return err
		}
		return c.reportDropped(ctx, chute, uploads, wait)
	})
	return cmd
}

type upload struct {
	file   string
	object rule.Object
}

// planUploads finds every file before the first is sent, so that a typo uploads nothing.
func planUploads(sources []string, destination string) ([]*upload, error) {
	folder, err := api.ParseLocation(destination)
	if err != nil {
		return nil, misused(fmt.Errorf("the last argument is where to upload to: %w", err))
	}
	var uploads []*upload
	from := map[string]string{}
	for _, source := range sources {
		root := source
		if info, err := os.Stat(source); err == nil && info.IsDir() {
			root += "/" // Enters a link to a folder too.
		}
		err := filepath.WalkDir(root, func(file string, entry fs.DirEntry, err error) error {
			if err != nil || entry.IsDir() {
				return err
			}
			inside, err := filepath.Rel(source, file)
			name := path.Join(folder.Name, strings.TrimPrefix(filepath.Base(source)+"/", "../"), filepath.ToSlash(inside))
			if other, taken := from[name]; taken {
				return fmt.Errorf("%s and %s would both become %s", other, file, name)
			}
			from[name] = file
			uploads = append(uploads, &upload{file, rule.Object{Bucket: folder.Bucket, Name: name}})
			return err
		})
		if err != nil {
			return nil, refused(err)
		}
	}
	return uploads, nil
}

// inRounds puts payloads first, then the files that can start a rule's pipeline, which reads its items
// at once, and then job files.
func inRounds(ctx context.Context, chute *remote.Client, uploads []*upload) [][]*upload {
	var rules []config.Rule
	// Uploading needs no right to read the store, and the report that follows warns of an error.
	if cfg, err := chute.Config(ctx); err == nil {
		rules = cfg.Rules
	}
	var payloads, triggers, jobFiles []*upload
	for _, u := range uploads {
		startsPipeline := func(r config.Rule) bool {
			isWatched := cmp.Or(r.Bucket, chute.Cloud.Settings.Inbox) == u.object.Bucket
			return r.Job.IsPipeline() && isWatched && canMatch(&r, u.object.Location())
		}
		switch {
		case request.IsJobFile(u.object.Name):
			jobFiles = append(jobFiles, u)
		case slices.ContainsFunc(rules, startsPipeline):
			triggers = append(triggers, u)
		default:
			payloads = append(payloads, u)
		}
	}
	return [][]*upload{payloads, triggers, jobFiles}
}

func (c *cli) upload(ctx context.Context, objects *storage.Client, rounds [][]*upload) error {
	for _, round := range rounds {
		errs := make([]error, len(round))
		inParallel(len(round), func(i int) {
			errs[i] = round[i].send(ctx, objects)
			if errs[i] == nil {
				object := round[i].object
				c.stderr.Printf("uploaded %s (%s)\n", cell(object.Location().String()), job.FormatBytes(object.Size))
			}
		})
		if err := errors.Join(errs...); err != nil {
			return err
		}
	}
	return nil
}

func (u *upload) send(ctx context.Context, objects *storage.Client) error {
	file, err := os.Open(u.file)
	if err != nil {
		return refused(err)
	}
	defer file.Close()
	// Cancelling is how an upload is given up: closing would keep the part that was sent.
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	writer := objects.Bucket(u.object.Bucket).Object(u.object.Name).NewWriter(ctx)
	writer.ContentType = mime.TypeByExtension(path.Ext(u.object.Name))
	if _, err = io.Copy(writer, file); err == nil {
		err = writer.Close()
	}
	if err != nil {
		return fmt.Errorf("upload %s to %s: %w", u.file, u.object.Location(), err)
	}
	u.object = gcs.ObjectOf(writer.Attrs())
	return nil
}
