package doctor

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"cloud.google.com/go/storage"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/gcp"
	"github.com/chutejobs/chute/internal/job"
	"github.com/chutejobs/chute/internal/spec/config"
	"github.com/chutejobs/chute/internal/ui/remote"
)

const (
	smokeName = "chute-smoke"
	// smokeStart is the job's start deadline. It allows for a new machine or node.
	smokeStart = 15 * time.Minute
	// smokeFolder has a name that writers stage files under, so that its files start no rule.
	smokeFolder = "_temporary/" + smokeName + "/"
	// smokeExitCode is that of the job that is meant to fail.
	smokeExitCode = 3
)

func idOf(r api.Request) string { return api.JobID(r.Name, r.Key) }

// jobFileOf writes a request as a job file holds it.
func jobFileOf(r api.Request) string {
	text, _ := json.Marshal(r) // Every field of a request can be encoded.
	return string(text)
}

// Smoke takes three jobs on each target from an upload to their completion events. One copies a file through mounted
// buckets, one has the agent copy it, and one fails. It is for an installation in which Examine has found no fault.
func (d *Doctor) Smoke(ctx context.Context, image string) {
	type check = func(context.Context) Finding
	var checks []check
	for _, target := range d.live.Config.Targets {
		queue, whyNone := d.queueFor(target, image)
		if queue == "" {
			d.note(Finding{Subject: "no job is run on the target " + target.Name + ", since " + whyNone})
			continue
		}
		fresh := func() api.Request { return newRequest(target, queue, image) }
		checks = append(checks,
			func(ctx context.Context) Finding { return d.copyFile(ctx, target, fresh(), "") },
			func(ctx context.Context) Finding { return d.copyFile(ctx, target, fresh(), api.StagingCopy) },
			func(ctx context.Context) Finding { return d.readFailedLog(ctx, target, fresh()) })
	}
	until := time.Now().Add(d.Patience)
	d.note(each(ctx, smokeStart+5*time.Minute+3*d.Patience, checks, func(ctx context.Context, run check) Finding {
		return askAgain(ctx, until, func(ctx context.Context) []Finding { return []Finding{run(ctx)} })[0]
	})...)
}

func newRequest(target config.Target, queue, image string) api.Request {
	return api.Request{
		Name: smokeName, Key: strings.ToLower(rand.Text()), Image: image, Script: "echo ok",
		Queue: queue, Targets: []string{target.Name},
		StartDeadline: api.Duration(smokeStart),
	}
}

// copyFile has a job copy an input to an output, and reads that. Its subject says what it had to leave out.
func (d *Doctor) copyFile(ctx context.Context, target config.Target, plain api.Request, staging api.Staging) Finding {
	subject := "job on the target " + target.Name
	plain.Staging = staging
	if staging == api.StagingCopy {
		subject = "agent on the target " + target.Name
	}
	input := api.Location{Bucket: d.live.Inbox, Name: smokeFolder + plain.Key + "/in/key"}
	output := api.Location{Bucket: cmp.Or(d.live.SmokeBucket, d.live.Inbox), Name: smokeFolder + plain.Key + "/out/key"}
	request := plain
	request.Script = `cat "$IN" >"$OUT"`
	request.Inputs, request.Outputs = map[string]string{"IN": input.String()}, map[string]string{"OUT": output.String()}
	switch {
	case target.Settings.GoogleAccount() != "":
		// A deployment grants such an account only the work bucket.
		return d.runJob(ctx, subject+", without buckets since it has its own account", target, plain, api.Succeeded)
	case d.isDenied(request) && !d.isDenied(plain):
		return d.runJob(ctx, subject+", without buckets since the policy denies them", target, plain, api.Succeeded)
	}
	subject += ", with an input and an output"
	if err := d.write(ctx, input, request.Key); err != nil {
		return newFinding(subject, err, redeploy)
	}
	finding := d.runJob(ctx, subject, target, request, api.Succeeded)
	if finding.Fault == "" {
		copied, err := d.Chute.Files.Read(ctx, output, 0, int64(len(request.Key))+1)
		if err == nil && string(copied) != request.Key {
			err = fmt.Errorf("its output holds %q, and its input %q", copied, request.Key)
		}
		finding = newFinding(subject, err, explain(idOf(request)))
	}
	if err := d.remove(ctx, input, output); err != nil && finding.Fault == "" {
		return newFinding(subject, err, "Delete what is left of "+smokeFolder+" by hand.")
	}
	return finding
}

// readFailedLog has a job print a line and fail, and looks for the line where a user would.
func (d *Doctor) readFailedLog(ctx context.Context, target config.Target, request api.Request) Finding {
	subject := "log of a failed job on the target " + target.Name
	line := "this job fails on purpose"
	request.Script = fmt.Sprintf("echo %s; exit %d", line, smokeExitCode)
	if finding := d.runJob(ctx, subject, target, request, api.Failed); finding.Fault != "" {
		return finding
	}
	ctx, cancel := context.WithTimeout(ctx, d.Patience)
	defer cancel()
	err := remote.Poll(ctx, func() (bool, error) {
		record, err := d.Chute.Get(ctx, idOf(request))
		return strings.Contains(record.LogTail, line), err
	})
	if timedOut(err) {
		err = fmt.Errorf("the record of %s did not get the end of its log within %s", idOf(request), d.Patience)
	}
	return newFinding(subject, err, "Look for `cannot read the end of the log` in the functions' logs. "+
		"`make deploy` lets the jobs write logs, and the functions read them.")
}

// runJob uploads a job file, and checks that its job ends in the wanted state and is announced.
func (d *Doctor) runJob(
	ctx context.Context, subject string, target config.Target, request api.Request, want api.State,
) Finding {
	jobFiles, err := d.upload(ctx, request)
	finding := newFinding(subject, err,
		"Read OnUpload's log. If that shows no call, `make deploy` restores Cloud Storage's grant to publish.")
	if err == nil {
		record, err := d.follow(ctx, idOf(request))
		finding = newFinding(subject, err, explain(idOf(request)))
		if err == nil || timedOut(err) {
			finding = findingOfEnd(subject, &record, want)
			finding.Fix += crossProjectAdvice(d.Chute.Cloud.Settings.Project, target, record.Reason)
		}
		if !record.State.Terminal() && d.cancel(ctx, idOf(request)) != nil {
			finding.Fix += " The job could not be cancelled: run `chute cancel " + idOf(request) + "`."
		}
	}
	// The files stay until now, because a late notice of one that is gone would make a rejection.
	if err := d.remove(ctx, jobFiles...); err != nil && finding.Fault == "" {
		return newFinding(subject, err, "Delete the job file by hand.")
	}
	return finding
}

// upload puts job files in the inbox until their job is recorded. A notification that is not in force
// yet misses a file for good, so it sends further copies. They have one key, and so make one job.
func (d *Doctor) upload(ctx context.Context, request api.Request) ([]api.Location, error) {
	ctx, cancel := context.WithTimeout(ctx, d.Patience)
	defer cancel()
	if d.live.Config.Queues[request.Queue].Restricted {
		// Such a queue takes no job file.
		_, err := d.Chute.Submit(ctx, smokeName, []byte(jobFileOf(request)))
		return nil, err
	}
	var (
		jobFiles []api.Location
		next     time.Time
	)
	err := remote.Poll(ctx, func() (bool, error) {
		if _, err := d.Chute.Get(ctx, idOf(request)); !errors.Is(err, job.ErrNotFound) {
			return true, err
		}
		if time.Now().Before(next) {
			return false, nil
		}
		next = time.Now().Add(min(d.Patience/4, longestPause))
		file := api.Location{Bucket: d.live.Inbox, Name: fmt.Sprintf("%s-%d.job.json", idOf(request), len(jobFiles)+1)}
		jobFiles = append(jobFiles, file)
		return false, d.write(ctx, file, jobFileOf(request))
	})
	if timedOut(err) {
		err = fmt.Errorf("an uploaded job file made no job within %s", d.Patience)
	}
	return jobFiles, err
}

func (d *Doctor) write(ctx context.Context, at api.Location, text string) error {
	writer := d.Chute.Cloud.Storage.Bucket(at.Bucket).Object(at.Name).NewWriter(ctx)
	writer.ChunkSize = 0
	_, err := writer.Write([]byte(text))
	if err == nil {
		err = writer.Close()
	}
	if err != nil {
		return fmt.Errorf("upload %s: %w", at, err)
	}
	return nil
}

// remove deletes those of the objects that exist. It leaves one in the results, which an operator may only read.
func (d *Doctor) remove(ctx context.Context, objects ...api.Location) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), callTimeout)
	defer cancel()
	var errs []error
	for _, at := range objects {
		err := d.Chute.Cloud.Storage.Bucket(at.Bucket).Object(at.Name).Delete(ctx)
		readOnly := at.Bucket != d.live.Inbox && gcp.IsDenied(err)
		if err != nil && !readOnly && !errors.Is(err, storage.ErrObjectNotExist) {
			errs = append(errs, fmt.Errorf("delete %s: %w", at, err))
		}
	}
	return errors.Join(errs...)
}

// cancel is for a job that is given up on, which would otherwise start later, without its input.
func (d *Doctor) cancel(ctx context.Context, id string) error {
	ctx, stop := context.WithTimeout(context.WithoutCancel(ctx), callTimeout)
	defer stop()
	_, err := d.Chute.Cancel(ctx, id)
	return err
}

// follow returns the job as it was last seen, once it has ended and its event has had time to go out.
// It does not wait for a job that a pause or a budget holds, which has no deadline.
func (d *Doctor) follow(ctx context.Context, id string) (job.Record, error) {
	var last job.Record
	err := remote.Poll(ctx, func() (bool, error) {
		record, err := d.Chute.Get(ctx, id)
		if err == nil {
			last = record
		}
		if last.IsHeld() {
			return true, err
		}
		return last.State.Terminal() && (!last.Outbox.Event || time.Since(last.FinishedAt) > d.Patience), err
	})
	return last, err
}
