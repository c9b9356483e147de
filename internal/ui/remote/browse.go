package remote

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/gcp/gcs"
	"github.com/chutejobs/chute/internal/job"
)

// MostScanned is how many objects of a folder a listing looks at. That is one call to Cloud Storage.
const MostScanned = 1000

// ErrNoOutput means that an object is not there, or is not one of a job's outputs.
var ErrNoOutput = errors.New("the job has no such output")

// Listing is what one output of a job, or of one of its tasks, holds now.
type Listing struct {
	// Task is empty unless the output is one task's own.
	Variable, Task string
	At             api.Location
	// IsSet is true of a folder and of a wildcard.
	IsSet bool
	Files []gcs.Version
	// Foreign counts the files that were written before the job began or after it had ended.
	// A set leaves them out, and a single file is listed all the same.
	Foreign int
	// Partial is set if there were more than MostScanned objects to look at.
	Partial bool
	// Err is why the output could not be read.
	Err error
}

// ListOutputs lists up to n of a job's outputs from a position on, and also returns how many it has.
// Unlike Outputs, it reads a bounded number of objects, and does not go on to the job's retries.
func (c *Client) ListOutputs(ctx context.Context, record job.Record, from, n int) (_ []Listing, total int, _ error) {
	all, err := c.declaredOutputs(ctx, record)
	if err != nil {
		return nil, 0, err
	}
	chosen := all[min(from, len(all)):min(from+n, len(all))]
	listings := make([]Listing, len(chosen))
	err = inParallel(ctx, len(chosen), func(ctx context.Context, i int) error {
		listings[i] = c.listOutput(ctx, chosen[i])
		return nil
	})
	return listings, len(all), err
}

func (c *Client) listOutput(ctx context.Context, o output) Listing {
	listing := Listing{Variable: o.path[0], At: o.at, IsSet: o.isSet()}
	if len(o.path) > 1 {
		listing.Task = o.path[1]
	}
	var found []gcs.Version
	if o.isSet() {
		found, listing.Partial, listing.Err = c.Files.FirstFilesUnder(ctx, o.prefix(), MostScanned)
	} else {
		found, listing.Err = c.filesOf(ctx, o)
	}
	for _, file := range found {
		if o.names(file.Location) && !o.written.has(file.Written) {
			listing.Foreign++
		}
		if o.offers(file) {
			listing.Files = append(listing.Files, file)
		}
	}
	return listing
}

// offers reports whether a file is the output's own. Of a folder or a wildcard, only what was written during the job is.
func (o output) offers(file gcs.Version) bool {
	return o.names(file.Location) && (!o.isSet() || o.written.has(file.Written))
}

// FindOutput returns the present version of an object that one of a job's outputs stands for, or else ErrNoOutput.
func (c *Client) FindOutput(ctx context.Context, record job.Record, at api.Location) (gcs.Version, error) {
	outputs, err := c.declaredOutputs(ctx, record)
	if err != nil {
		return gcs.Version{}, err
	}
	refusal := fmt.Errorf("%s: %w", at, ErrNoOutput)
	if at.IsFolder() || !slices.ContainsFunc(outputs, func(o output) bool { return o.names(at) }) {
		return gcs.Version{}, refusal
	}
	file, err := c.Files.Current(ctx, at)
	switch {
	case errors.Is(err, job.ErrNoObject):
		return gcs.Version{}, refusal
	case err != nil:
		return gcs.Version{}, err
	case !slices.ContainsFunc(outputs, func(o output) bool { return o.offers(file) }):
		return gcs.Version{}, refusal
	}
	return file, nil
}

// declaredOutputs includes those of the tasks that had succeeded before the job, if that is a retry.
func (c *Client) declaredOutputs(ctx context.Context, record job.Record) ([]output, error) {
	jobs, err := c.lineageUpTo(ctx, record)
	if err != nil {
		return nil, err
	}
	runs, err := c.runsOf(ctx, jobs)
	if err != nil {
		return nil, err
	}
	return workJob{lineage: jobs, runs: runs}.outputs(), nil
}
