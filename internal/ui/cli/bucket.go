package cli

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"cloud.google.com/go/storage"
	"github.com/spf13/cobra"
	"google.golang.org/api/googleapi"

	"github.com/chutejobs/chute/internal/local/dev"
	"github.com/chutejobs/chute/internal/ui/remote"
)

func (c *cli) createBucket() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "create-bucket NAME",
		Short:   "Make a bucket in the local Cloud Storage",
		Long:    "Makes a bucket in a running `chute dev`, where it stays. A bucket that exists is left as it is.",
		Example: "  chute dev create-bucket gs://checkpoints",
		Args:    cobra.ExactArgs(1),
	}
	var attrs storage.BucketAttrs
	cmd.Flags().BoolVar(&attrs.RequesterPays, "requester-pays", false, "refuse calls that name no project to bill")
	create := c.connected(func(ctx context.Context, chute *remote.Client, args []string) error {
		name := strings.TrimSuffix(strings.TrimPrefix(args[0], "gs://"), "/")
		err := chute.Cloud.Storage.Bucket(name).Create(ctx, dev.Project, &attrs)
		answer, answered := errors.AsType[*googleapi.Error](err)
		switch {
		case err == nil:
			c.stderr.Printf("created gs://%s/\n", name)
		case answered && answer.Code == http.StatusConflict:
			c.stderr.Printf("gs://%s/ exists already, and is left as it is\n", name)
		case answered && answer.Code == http.StatusBadRequest:
			return misused(errors.New(answer.Message))
		default:
			return fmt.Errorf("create the bucket: %w", err)
		}
		return nil
	})
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		notLocal := errors.New("this makes buckets only in `chute dev`, and the settings name a deployment")
		if _, err := c.devURL(notLocal); err != nil {
			return err
		}
		return create(cmd, args)
	}
	return cmd
}
