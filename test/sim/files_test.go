package sim

import (
	"context"
	"encoding/json"
	"iter"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/agent/protocol"
	"github.com/chutejobs/chute/internal/job"
	"github.com/chutejobs/chute/internal/spec/rule"
)

const (
	inbox          = "chute-inbox"
	workBucketName = "chute-work"
)

// files is Cloud Storage. An input exists unless it is named "missing". An output exists
// once a program has written it or, if it is named "old", from before the run.
type files struct {
	w       *world
	inbox   map[string]string
	written map[api.Location]write
	work    map[api.Location][]byte
}

type write struct {
	jobID string
	at    time.Time
}

func (f *files) write(jobID string, outputs map[string]api.Location) {
	for _, at := range outputs {
		f.written[at] = write{jobID, f.w.now}
	}
}

func (f *files) CheckInputs(_ context.Context, spec *job.Spec) job.FileCheck {
	return f.check(spec.RequiredInputs(), func(file job.File) *job.Stat {
		if file.Base() == "missing" {
			return nil
		}
		return &job.Stat{Generation: 1}
	})
}

func (f *files) CheckOutputs(_ context.Context, spec *job.Spec, since time.Time) job.FileCheck {
	if f.w.sabotage.trustOldOutputs {
		since = time.Time{}
	}
	required := spec.RequiredOutputs(since)
	// Only the check after a success has the job's own outputs.
	if f.w.sabotage.checkOnlyLastAttempt && spec.Outputs == nil {
		required = nil
	}
	check := f.check(required, func(file job.File) *job.Stat {
		if written, exists := f.written[file.Location]; exists {
			return &job.Stat{Written: written.at}
		}
		if file.Base() == "old" {
			return &job.Stat{Written: epoch.Add(-time.Hour)}
		}
		return nil
	})
	if check.Error == "" {
		check.Result = f.result(spec.Outputs)
	}
	return check
}

// result returns the content of the RESULT output, which is the id of the job that wrote it.
func (f *files) result(outputs map[string]api.Location) json.RawMessage {
	written, exists := f.written[outputs["RESULT"]]
	if !exists {
		return nil
	}
	return json.RawMessage(strconv.Quote(written.jobID))
}

func (f *files) check(required []job.File, find func(job.File) *job.Stat) job.FileCheck {
	if len(required) == 0 {
		return job.FileCheck{}
	}
	faults := make([]string, len(required))
	err := f.w.call(filesService, "check "+required[0].Role, func() error {
		for i, file := range required {
			faults[i] = file.Fault(find(file))
		}
		return nil
	})
	if err != nil {
		return job.FileCheck{Error: err.Error()}
	}
	return job.CheckOf(required, faults)
}

// unwritten returns an output that neither the job nor one that it retries has written, if there is one.
func (f *files) unwritten(jobID string, outputs map[string]api.Location) (api.Location, bool) {
	for _, name := range slices.Sorted(maps.Keys(outputs)) {
		if !f.w.isOrRetries(jobID, f.written[outputs[name]].jobID) {
			return outputs[name], true
		}
	}
	return api.Location{}, false
}

func (f *files) Read(ctx context.Context, at api.Location, generation, limit int64) ([]byte, error) {
	if at.Bucket == workBucketName {
		return workBucket{f}.Read(ctx, at, generation, limit)
	}
	if err := f.w.call(filesService, "read "+at.Name, func() error { return nil }); err != nil {
		return nil, err
	}
	return []byte(f.inbox[at.Name]), nil
}

func (f *files) Stat(context.Context, api.Location) (rule.Object, error) {
	return rule.Object{}, job.ErrNoObject
}

// List knows only the inbox, where no object is ever replaced.
func (f *files) List(_ context.Context, folder api.Location) iter.Seq2[rule.Object, error] {
	return func(yield func(rule.Object, error) bool) {
		if err := f.w.call(filesService, "list "+folder.Name, func() error { return nil }); err != nil {
			yield(rule.Object{}, err)
			return
		}
		for _, name := range slices.Sorted(maps.Keys(f.inbox)) {
			o := rule.Object{Bucket: inbox, Name: name, Generation: 1, Size: int64(len(f.inbox[name]))}
			if folder.Bucket == inbox && strings.HasPrefix(name, folder.Name) && !yield(o, nil) {
				return
			}
		}
	}
}

func (*files) ReadAccounts(context.Context, api.Location, []int) map[int]protocol.Account { return nil }
