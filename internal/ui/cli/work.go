package cli

import (
	"context"
	"math"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/spec/request"
	"github.com/chutejobs/chute/internal/ui/remote"
)

// work is how the Python package moves pickles through the work bucket. It is no promise to anyone else, so it is hidden.
func (c *cli) work() *cobra.Command {
	cmd := &cobra.Command{Use: "work", Short: "Move a function's arguments and values", Hidden: true}
	cmd.AddCommand(&cobra.Command{
		Use:     "upload FILE...",
		Short:   "Put files in the work bucket, and print their addresses",
		Example: "  chute work upload arguments.pickle",
		Args:    cobra.MinimumNArgs(1),
		RunE:    c.connected(c.uploadPickles),
	}, &cobra.Command{
		Use:     "download FOLDER ADDRESS...",
		Short:   "Write objects to the files 0, 1 and so on in a folder",
		Example: "  chute work download . gs://chute-work/results/train-3f9a1c2b7d4e5a60/attempt-1.pickle",
		Args:    cobra.MinimumNArgs(2),
		RunE:    c.connected(downloadPickles),
	})
	return cmd
}

func (c *cli) uploadPickles(ctx context.Context, chute *remote.Client, files []string) error {
	addresses := make([]api.Location, len(files))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallelCalls)
	for i, file := range files {
		group.Go(func() error {
			content, err := os.ReadFile(file)
			if err != nil {
				return err
			}
			addresses[i] = request.PlaceCall(chute.Cloud.Settings.WorkBucket(), content, time.Now())
			return chute.Files.Create(ctx, addresses[i], content)
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	for _, address := range addresses {
		c.stdout.Printf("%s\n", address)
	}
	return nil
}

func downloadPickles(ctx context.Context, chute *remote.Client, args []string) error {
	folder, addresses := args[0], args[1:]
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallelCalls)
	for i, address := range addresses {
		group.Go(func() error {
			at, err := api.ParseLocation(address)
			if err != nil {
				return misused(err)
			}
			content, err := chute.Files.Read(ctx, at, 0, math.MaxInt64)
			if err != nil {
				return err
			}
			return os.WriteFile(filepath.Join(folder, strconv.Itoa(i)), content, 0o600)
		})
	}
	return group.Wait()
}
