package batch

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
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

// LogTail returns the last lines of the run's TailTask, or else of all its tasks.
func (b *Backend) LogTail(ctx context.Context, run job.Run) (string, error) {
	query := b.logQuery(run, time.Time{})
	query.OrderBy, query.PageSize = "timestamp desc", job.LogTailLines
	if _, position, found := run.TailTask(); found {
		query.Filter += fmt.Sprintf(" AND labels.task_id=~%q", taskPattern(strconv.Itoa(position)))
	}
	var lines []job.LogLine
	err := b.readLog(ctx, run, query, retryOnThrottle, func(line job.LogLine) bool {
		lines = append(lines, line)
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

func (b *Backend) readLog(
	ctx context.Context, run job.Run, query *loggingpb.ListLogEntriesRequest, retry gax.CallOption,
	more func(job.LogLine) bool,
) error {
	if run.Attempt.BackendUID == "" {
		return nil
	}
	// A page can be empty while the search goes on. The iterator ends only at a page without a next-page token.
	entries := b.logging.ListLogEntries(ctx, query, retry)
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

// taskPattern matches the label task_id, which is UID-group0-7 or task/UID-group0-7/0/0.
func taskPattern(number string) string { return "-" + groupName + "-" + number + "(/|$)" }

var taskInLog = regexp.MustCompile(taskPattern(`(\d+)`))

// logText returns what the program printed. Batch keeps a line of JSON only as its fields.
func logText(entry *loggingpb.LogEntry) string {
	fields := entry.GetJsonPayload()
	if fields == nil {
		return entry.GetTextPayload()
	}
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(fields.AsMap()) // AsMap gives only values that JSON has.
	return strings.TrimSuffix(text.String(), "\n")
}

func logLine(run job.Run, entry *loggingpb.LogEntry) job.LogLine {
	line := job.LogLine{
		Time:   entry.GetTimestamp().AsTime(),
		Stderr: entry.GetSeverity() >= logtype.LogSeverity_ERROR,
		Text:   logText(entry),
	}
	if match := taskInLog.FindStringSubmatch(entry.GetLabels()["task_id"]); match != nil {
		position, _ := strconv.Atoi(match[1]) // They are digits.
		line.Task = run.TaskName(0, position)
	}
	return line
}
