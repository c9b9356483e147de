package gke

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/chutejobs/chute/internal/job"
)

// LogTail returns the last lines of the pod of the run's TailTask.
// Without one, they are those of any pod that failed, or else of the first.
func (b *Backend) LogTail(ctx context.Context, run job.Run) (string, error) {
	conn, pods, err := b.startedPods(ctx, run)
	if role, position, found := run.TailTask(); found {
		name := jobName(run, role)
		pods = slices.DeleteFunc(pods, func(p *podState) bool { return p.job != name || p.position != position })
		pods = pods[max(0, len(pods)-1):] // The earlier ones lost their nodes.
	}
	if len(pods) == 0 {
		return "", err
	}
	pod := pods[max(0, slices.IndexFunc(pods, func(p *podState) bool { return p.outcome.IsFailure() && !p.deleted }))]
	var lines []job.LogLine
	tail := corev1.PodLogOptions{TailLines: new(int64(job.LogTailLines))}
	err = conn.readLog(ctx, run, pod, tail, func(line job.LogLine) { lines = append(lines, line) })
	return job.JoinLog(lines), err
}

// Logs hands each line written at or after since to emit, one pod after the other.
func (b *Backend) Logs(ctx context.Context, run job.Run, since time.Time, emit func(job.LogLine)) error {
	conn, pods, err := b.startedPods(ctx, run)
	if err != nil {
		return err
	}
	// The API takes whole seconds, so it may send some earlier lines.
	options := corev1.PodLogOptions{SinceTime: new(metav1.NewTime(later(since, time.Unix(0, 0))))}
	emitSince := func(line job.LogLine) {
		if !line.Time.Before(since) {
			emit(line)
		}
	}
	var errs []error
	for _, pod := range pods {
		if pod.finishedAt.IsZero() || !pod.finishedAt.Add(time.Second).Before(since) {
			errs = append(errs, conn.readLog(ctx, run, pod, options, emitSince))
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

func (c *connection) readLog(
	ctx context.Context, run job.Run, pod *podState, options corev1.PodLogOptions, emit func(job.LogLine),
) error {
	options.Container, options.Timestamps = mainContainer, true
	stream, err := c.pods.GetLogs(pod.name, &options).Stream(ctx)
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
