package cli

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"github.com/chutejobs/chute/internal/control/intake"
	"github.com/chutejobs/chute/internal/gcp"
	"github.com/chutejobs/chute/internal/spec/request"
	"github.com/chutejobs/chute/internal/ui/remote"
)

func addTasks(cmd *cobra.Command) *string {
	const usage = "run an array with a task for each row of this `file`, " +
		"whose columns are headed --env A, --input B or --output C"
	return cmd.Flags().String("tasks", "", usage)
}

// withTasks fills a request's array from a task file.
func (c *cli) withTasks(name string, body []byte, taskFile string) (request.Request, error) {
	table, err := c.readFile(taskFile, request.MaxTableSize)
	if err != nil {
		return request.Request{}, err
	}
	return request.ParseWithTasks(name, body, requestName(taskFile), table)
}

// readToSend reads a request, with the tasks of a task file if one is named.
func (c *cli) readToSend(ctx context.Context, chute *remote.Client, file, taskFile string) ([]byte, error) {
	body, err := c.readRequest(file)
	if err != nil || taskFile == "" {
		return body, err
	}
	req, err := c.withTasks(requestName(file), body, taskFile)
	if err == nil {
		req, err = uploadRows(ctx, chute, req)
	}
	return req.JSON(), err
}

// uploadRows puts the tasks that are too many for a request in the work bucket, and returns the request that names them.
func uploadRows(ctx context.Context, chute *remote.Client, req request.Request) (request.Request, error) {
	if req.Rows == nil {
		return req, nil
	}
	req, at, table := req.WithTable(chute.Cloud.Settings.WorkBucket(), time.Now())
	return req, chute.Files.Create(ctx, at, table)
}

// readToPlan is readToSend without the upload.
func (c *cli) readToPlan(file, taskFile string, settings gcp.Settings) (intake.Submission, error) {
	body, err := c.readRequest(file)
	if err != nil || taskFile == "" {
		return intake.Parse(requestName(file), body, ""), err
	}
	req, err := c.withTasks(requestName(file), body, taskFile)
	if req.Rows != nil {
		req, _, _ = req.WithTable(settings.WorkBucket(), time.Now())
	}
	submission := intake.Parse(requestName(file), req.JSON(), "")
	submission.Request.Rows = req.Rows
	return submission, err
}
