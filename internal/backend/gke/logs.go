package gke

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/chutejobs/chute/internal/job"
)

// LogTail returns the last lines of the pod that decided the attempt's failure.
// Without one, they are those of any pod that failed, or else of the first.
func (b *Backend) LogTail(ctx context.Context, run job.Run) (string, error) {
	conn, pods, err := b.startedPods(ctx, run)
	if role, position, blamed := run.DecisiveTask(); blamed {
		name := jobName(run, role)
		pods = slices.DeleteFunc(pods, func(p *podState) bool { return p.job != name || p.position != position })
		pods = pods[max(0, len(pods)-1):] // The earlier ones lost their nodes.
	}
	if len(pods) == 0 {
		return "", err
	}
	pod := pods[max(0, slices.IndexFunc(pods, func(p *podState) bool { return p.outcome.IsFailure() && !p.deleted }))]
	var lines []job.LogLine
	err = readLog(
		ctx,
		conn,
		run,
		pod,
		"tailLines",
		strconv.Itoa(job.LogTailLines),
		func(line job.LogLine) { lines = append(lines, line) },
	)
	return job.JoinLog(lines), err
}

// Logs hands each line written at or after since to emit, one pod after the other.
func (b *Backend) Logs(ctx context.Context, run job.Run, since time.Time, emit func(job.LogLine)) error {
	conn, pods, err := b.startedPods(ctx, run)
	errs := []error{err}
	for _, pod := range pods {
		if pod.finishedAt.IsZero() || !pod.finishedAt.Add(time.Second).Before(since) {
			errs = append(
				errs,
				readLog(
					ctx,
					conn,
					run,
					pod,
					"sinceTime",
					later(since, time.Unix(0, 0)).UTC().Format(time.RFC3339),
					func(line job.LogLine) {
						if !line.Time.Before(since) {
							emit(line)
						}
					},
				),
			)
		}
	}
	return errors.Join(errs...)
}

func (b *Backend) startedPods(ctx context.Context, run job.Run) (*connection, []*podState, error) {
	if run.Attempt.BackendUID == "" {
		return nil, nil, nil
	}
	conn, err := b.connect(ctx, TargetOf(run.Target).Cluster)
	if err != nil {
		return nil, nil, err
	}
	pods, err := b.findPods(ctx, conn, run)
	pods = slices.DeleteFunc(pods, func(p *podState) bool { return p.startedAt.IsZero() })
	names := JobNames(run)
	slices.SortFunc(pods, func(a, b *podState) int {
		return cmp.Or(cmp.Compare(slices.Index(names, a.job), slices.Index(names, b.job)),
			cmp.Compare(a.position, b.position), a.created.Compare(b.created), a.startedAt.Compare(b.startedAt))
	})
	return conn, pods, err
}

func roleOf(run job.Run, pod *podState) int { return max(0, slices.Index(JobNames(run), pod.job)) }

func readLog(
	ctx context.Context,
	conn *connection,
	run job.Run,
	pod *podState,
	limit, value string,
	emit func(job.LogLine),
) error {
	stream, err := conn.pods.GetClient().
		Get().
		Namespace(conn.pods.GetNamespace()).
		Resource("pods").
		Name(pod.name).
		SubResource("log").
		Param("container", mainContainer).
		Param("timestamps", "true").
		Param(limit, value).
		Stream(ctx)
	if apierrors.IsNotFound(err) {
		return nil
	}
	if err != nil {
		return fmt.Errorf("read the log of pod %s: %w", pod.name, err)
	}
	defer stream.Close()
	task := run.TaskName(roleOf(run, pod), pod.position)
	for reader := bufio.NewReader(stream); ; {
		line, err := reader.ReadString('\n')
		stamp, text, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " ")
		if at, badTime := time.Parse(time.RFC3339Nano, stamp); badTime == nil {
			emit(job.LogLine{Time: at, Task: task, Text: text})
		}
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return fmt.Errorf("read the log of pod %s: %w", pod.name, err)
		}
	}
}
