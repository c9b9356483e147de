package batch

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"time"

	"cloud.google.com/go/logging/apiv2/loggingpb"
	"github.com/googleapis/gax-go/v2"
	"google.golang.org/api/iterator"
	logtype "google.golang.org/genproto/googleapis/logging/type"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/chutejobs/chute/internal/job"
)

const logPageSize = 1000

// waitOutQuota goes on until the call's time-out of a minute. Cloud Logging allows
// a project 60 reads in that time, which two people who follow logs can use up.
var waitOutQuota = gax.WithRetry(func() gax.Retryer {
	outages := 0
	return gax.OnErrorFunc(gax.Backoff{Initial: 500 * time.Millisecond, Max: 10 * time.Second}, func(err error) bool {
		if status.Code(err) == codes.Unavailable {
			outages++
			return outages < mostTries
		}
		return status.Code(err) == codes.ResourceExhausted
	})
})

// LogTail returns the last lines of the task that decided the attempt's failure, or else of all its tasks.
func (b *Backend) LogTail(ctx context.Context, run job.Run) (string, error) {
	_, position, blamed := run.Blamed()
	if !blamed {
		return b.tail(ctx, run, "", "")
	}
	name := run.TaskName(0, position)
	// The rest of the label counts the task's runs. A colon asks for a part of the text.
	tail, err := b.tail(ctx, run, name, fmt.Sprintf(` AND labels.task_id:"-%s-%d/"`, groupName, position))
	if status.Code(err) == codes.Unimplemented {
		// The local Cloud Logging compares only whole labels.
		return b.tail(ctx, run, name, "")
	}
	return tail, err
}

// tail reads the end of the entries that also pass the filter, and keeps those of the named task, if any is named.
func (b *Backend) tail(ctx context.Context, run job.Run, task, filter string) (string, error) {
	query := b.logQuery(run, time.Time{})
	query.Filter += filter
	query.OrderBy, query.PageSize = "timestamp desc", job.LogTailLines
	var lines []job.LogLine
	err := b.readLog(ctx, run, query, againOnThrottle, func(line job.LogLine) bool {
		if task == "" || line.Task == task {
			lines = append(lines, line)
		}
		return len(lines) < job.LogTailLines
	})
	slices.Reverse(lines)
	return job.JoinLog(lines), err
}

// Logs hands each line written at or after since to emit, oldest first.
func (b *Backend) Logs(ctx context.Context, run job.Run, since time.Time, emit func(job.LogLine)) error {
	return b.readLog(ctx, run, b.logQuery(run, since), waitOutQuota, func(line job.LogLine) bool {
		emit(line)
		return true
	})
}

func (b *Backend) logQuery(run job.Run, since time.Time) *loggingpb.ListLogEntriesRequest {
	// Without a lower bound, Cloud Logging searches all that it has kept. The hour allows for clock skew.
	if since.IsZero() {
		since = run.Attempt.SubmittedAt.Add(-time.Hour)
	}
	project := "projects/" + b.settings.Project
	return &loggingpb.ListLogEntriesRequest{
		ResourceNames: []string{project},
		Filter: fmt.Sprintf("logName=%q AND labels.job_uid=%q AND timestamp>=%q",
			project+"/logs/batch_task_logs", run.Attempt.BackendUID, since.UTC().Format(time.RFC3339Nano)),
		PageSize: logPageSize,
	}
}

func (b *Backend) readLog(ctx context.Context, run job.Run, query *loggingpb.ListLogEntriesRequest, again gax.CallOption, more func(job.LogLine) bool) error {
	if run.Attempt.BackendUID == "" {
		return nil
	}
	entries := b.logging.ListLogEntries(ctx, query, again)
	for {
		entry, err := entries.Next()
		switch {
		case errors.Is(err, iterator.Done):
			return nil
		case err != nil:
			return fmt.Errorf("read the log of %s: %w", run.Attempt.BackendName, err)
		case !more(logLine(run, entry)):
			return nil
		}
	}
}

// taskInLog finds a task's number in the label task_id, such as task/UID-group0-7/0/0.
var taskInLog = regexp.MustCompile(`-group0-(\d+)/`)

func logLine(run job.Run, entry *loggingpb.LogEntry) job.LogLine {
	line := job.LogLine{
		Time:   entry.GetTimestamp().AsTime(),
		Stderr: entry.GetSeverity() >= logtype.LogSeverity_ERROR,
		Text:   entry.GetTextPayload(),
	}
	if match := taskInLog.FindStringSubmatch(entry.GetLabels()["task_id"]); match != nil {
		position, _ := strconv.Atoi(match[1]) // They are digits.
		line.Task = run.TaskName(0, position)
	}
	return line
}
