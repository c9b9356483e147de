package cli

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"mime"
	"os"
	"path"
	"path/filepath"

	"cloud.google.com/go/storage"
	"github.com/spf13/cobra"

	"github.com/chutejobs/chute/internal/agent/protocol"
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
			"Just before them go markers: _SUCCESS, _DONE, *.success, *.done, a file whose name a rule spells out,\n" +
			"and one that starts a rule's pipeline. A job file with a local workdir goes with its snapshot's address.\n\n" +
			"A folder keeps its name; write FOLDER/. to upload only what is in it. It goes without .git, .chute\n" +
			"and what a .chuteignore in it lists. What only .gitignore lists is uploaded, with a warning.\n\n" +
			"It prints the ids of the jobs that the job files and the rules start. --wait waits for those,\n" +
			"and not for jobs that their outputs start in turn.",
		Example: "  chute drop reads.fq.gz align.job.yaml gs://chute-inbox/run-42/ --wait",
		Args:    cobra.MinimumNArgs(2),
	}
	wait := addWait(cmd)
	cmd.RunE = c.connected(func(ctx context.Context, chute *remote.Client, args []string) error {
		uploads, err := c.planUploads(args[:len(args)-1], args[len(args)-1])
		if err != nil {
			return err
		}
		if err := c.sendWorkdirs(ctx, chute, uploads); err != nil {
			return err
		}
		var rules []config.Rule
		// Uploading needs no right to read the store, and the report that follows warns of an error.
		if cfg, err := chute.Config(ctx); err == nil {
			rules = cfg.Rules
		}
		if err := c.upload(ctx, chute.Cloud.Storage, inRounds(uploads, rules, chute.Cloud.Settings.Inbox)); err != nil {
			return err
		}
		return c.reportDropped(ctx, chute, uploads, wait)
	})
	return cmd
}

type upload struct {
	file   string
	object rule.Object
	// completed goes in place of a job file that names local folders.
	completed []byte
}

// sendWorkdirs reads the job files, and uploads the snapshots of their local folders, which the installation cannot see.
func (c *cli) sendWorkdirs(ctx context.Context, chute *remote.Client, uploads []*upload) error {
	composer := c.composer(new(additions), chute.Cloud.Settings.WorkBucket())
	for _, u := range uploads {
		if !protocol.IsJobFile(u.object.Name) || u.object.Bucket != chute.Cloud.Settings.Inbox {
			continue
		}
		body, err := c.readRequest(u.file)
		if err != nil {
			return err
		}
		draft := request.ReadDraft(u.file, body)
		if len(draft.LocalFolders()) == 0 {
			continue
		}
		req, err := composer.compose(draft, filepath.Dir(u.file))
		if err != nil {
			return err
		}
		u.completed = req.JSON()
	}
	return composer.upload(ctx, chute)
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

func (u *upload) open() (io.ReadCloser, error) {
	if u.completed != nil {
		return io.NopCloser(bytes.NewReader(u.completed)), nil
	}
	return os.Open(u.file)
}

func (u *upload) send(ctx context.Context, objects *storage.Client) error {
	file, err := u.open()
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
