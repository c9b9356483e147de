package gcs

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"cloud.google.com/go/storage"
	"golang.org/x/sync/errgroup"
	"google.golang.org/api/iterator"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/agent/protocol"
	"github.com/chutejobs/chute/internal/agent/result"
	"github.com/chutejobs/chute/internal/job"
	"github.com/chutejobs/chute/internal/spec/rule"
)

// parallelReads checks the few thousand files of the largest task file within one call's time.
const parallelReads = 64

// CheckInputs checks the job's payload and inputs. One that Cloud Storage
// would refuse to anyone counts as missing, since the mount would fail too.
func (b *Bucket) CheckInputs(ctx context.Context, spec *job.Spec) job.FileCheck {
	required := spec.RequiredInputs()
	found := b.WithBilling(FixedBilling(spec.BillingProjects)).findAll(ctx, required)
	for i, denial := range found.denials {
		if isRefused(denial) {
			found.faults[i] = fmt.Sprintf("%s: Cloud Storage refuses to read %s: %v",
				required[i].Role, required[i].Location, withAdvice(denial))
		}
	}
	return found.sumUp(required)
}

// CheckOutputs checks the output files that the job wrote since a time, and reads its result.
func (b *Bucket) CheckOutputs(ctx context.Context, spec *job.Spec, since time.Time) job.FileCheck {
	billed, required := b.WithBilling(FixedBilling(spec.BillingProjects)), spec.RequiredOutputs(since)
	found := billed.findAll(ctx, required)
	check := found.sumUp(required)
	if check.Missing != "" || check.Error != "" {
		return check
	}
	check = billed.readResult(ctx, spec.ExactOutputs(), since)
	if i := slices.IndexFunc(found.denials, func(err error) bool { return err != nil }); i >= 0 {
		check.Warning = notChecked(required[i], found.denials[i])
	}
	return check
}

func notChecked(output job.File, denial error) string {
	warning := fmt.Sprintf("%s: Chute may not read %s, so it was not checked", output.Role, output.Location)
	if isRefused(denial) {
		warning += ": " + withAdvice(denial).Error()
	}
	return warning
}

// readResult passes over a file that an earlier job left in a folder.
func (b *Bucket) readResult(ctx context.Context, outputs map[string]api.Location, since time.Time) job.FileCheck {
	for _, at := range result.Locations(outputs) {
		found, err := b.find(ctx, at)
		if err == nil && (found == nil || found.Written.Before(since)) {
			continue
		}
		var content []byte
		if err == nil {
			content, err = b.Read(ctx, at, 0, protocol.MaxResultSize+1)
		}
		switch {
		case errors.Is(err, job.ErrNoObject), isForbidden(err):
			continue
		case isRefused(err):
			return job.FileCheck{Warning: notChecked(job.File{Location: at, Role: "result"}, err)}
		case err != nil:
			return job.FileCheck{Error: err.Error()}
		}
		return parseResult(at, content)
	}
	return job.FileCheck{}
}

func parseResult(at api.Location, content []byte) job.FileCheck {
	parsed, invalid := result.Parse(at, content)
	if invalid != nil {
		return job.FileCheck{Warning: invalid.Error()}
	}
	return job.FileCheck{Result: parsed}
}

// findings has an entry in each list for each of the files that were checked.
type findings struct {
	faults []string
	// denials are the answers that asking again would not change.
	denials []error
	// outage is an error that may be temporary.
	outage error
}

func (f findings) sumUp(required []job.File) job.FileCheck {
	check := job.CheckOf(required, f.faults)
	if f.outage != nil {
		check.Error = f.outage.Error()
	}
	return check
}

func (b *Bucket) findAll(ctx context.Context, required []job.File) findings {
	all := findings{faults: make([]string, len(required)), denials: make([]error, len(required))}
	absent := make([]bool, len(required))
	var group errgroup.Group
	group.SetLimit(parallelReads)
	for i, file := range required {
		group.Go(func() error {
			found, err := b.find(ctx, file.Location)
			switch {
			case err == nil:
				all.faults[i], absent[i] = file.Fault(found), found == nil
			case isForbidden(err), isRefused(err):
				all.denials[i] = err
			default:
				return err
			}
			return nil
		})
	}
	all.outage = group.Wait()
	// Only the first fault is shown, so one more call is enough.
	if i := slices.Index(absent, true); i >= 0 && b.isFolder(ctx, required[i].Location) {
		all.faults[i] += ", but a folder has that name; end it with / for a folder"
	}
	return all
}

// isFolder reports whether the name of a file is that of a folder with something in it. An error counts as no.
func (b *Bucket) isFolder(ctx context.Context, file api.Location) bool {
	if file.IsFolder() {
		return false
	}
	found, _ := b.find(ctx, api.Location{Bucket: file.Bucket, Name: file.Name + "/"})
	return found != nil
}

// find describes an object, or some file in a folder. It returns nil if there is none.
func (b *Bucket) find(ctx context.Context, at api.Location) (*job.Stat, error) {
	bucket, err := b.handle(ctx, at.Bucket)
	if err != nil {
		return nil, err
	}
	var attrs *storage.ObjectAttrs
	if at.IsFolder() {
		attrs, err = firstFileIn(ctx, bucket, at.Name)
	} else {
		attrs, err = bucket.Object(at.Name).Attrs(ctx)
	}
	switch {
	case isAbsent(err), errors.Is(err, iterator.Done):
		return nil, nil
	case err != nil:
		return nil, err
	}
	return &job.Stat{Generation: attrs.Generation, Written: writtenAt(attrs)}, nil
}

// firstFileIn passes over folder markers and the parts of unfinished uploads.
func firstFileIn(ctx context.Context, bucket *storage.BucketHandle, folder string) (*storage.ObjectAttrs, error) {
	const pageSize = 20
	objects := bucket.Objects(ctx, &storage.Query{Prefix: folder})
	objects.PageInfo().MaxSize = pageSize
	for {
		attrs, err := objects.Next()
		if err != nil || !rule.Ignored(ObjectOf(attrs)) {
			return attrs, err
		}
	}
}

// writtenAt counts a `touch` through a mount as a write, though it changes only the object's metadata.
func writtenAt(attrs *storage.ObjectAttrs) time.Time {
	touched, err := time.Parse(time.RFC3339Nano, attrs.Metadata["gcsfuse_mtime"])
	if err == nil && touched.After(attrs.Created) {
		return attrs.Updated
	}
	return attrs.Created
}
