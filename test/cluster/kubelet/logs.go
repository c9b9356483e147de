package kubelet

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const timestampLayout = "2006-01-02T15:04:05.000000000Z07:00"

type logLine struct {
	time time.Time
	text string
}

// containerLog holds both of a container's streams, in the order of their lines' ends.
type containerLog struct {
	mu    sync.Mutex
	lines []logLine
}

func (l *containerLog) add(text []byte) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.lines = append(l.lines, logLine{time.Now().UTC(), string(text)})
}

func (l *containerLog) all() []logLine {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.lines
}

func (l *containerLog) stream() *logStream { return &logStream{log: l} }

type logStream struct {
	log     *containerLog
	partial []byte
}

func (s *logStream) Write(data []byte) (int, error) {
	for line := range bytes.Lines(data) {
		s.partial = append(s.partial, line...)
		if bytes.HasSuffix(line, []byte("\n")) {
			s.flush()
		}
	}
	return len(data), nil
}

func (s *logStream) flush() {
	if len(s.partial) > 0 {
		s.log.add(s.partial)
		s.partial = s.partial[:0]
	}
}

func (k *Kubelet) serveLogs(w http.ResponseWriter, r *http.Request) {
	podName, name := r.PathValue("pod"), r.PathValue("container")
	p := k.find(r.PathValue("namespace"), podName)
	if p == nil {
		http.Error(w, fmt.Sprintf("pod %q does not exist", podName), http.StatusNotFound)
		return
	}
	i := slices.IndexFunc(p.containers, func(c *container) bool { return c.spec.Name == name })
	if i < 0 {
		http.Error(w, fmt.Sprintf("container %q not found in pod %q", name, podName), http.StatusNotFound)
		return
	}
	opts, err := logOptions(r.URL.Query())
	if err == nil {
		err = p.containers[i].checkHasLog(opts)
	}
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	w.Header().Set("Content-Type", "text/plain")
	_, _ = w.Write(render(p.containers[i].log.all(), opts))
}

func logOptions(query url.Values) (corev1.PodLogOptions, error) {
	var errs []error
	number := func(name string) *int64 {
		if !query.Has(name) {
			return nil
		}
		value, err := strconv.ParseUint(query.Get(name), 10, 63)
		errs = append(errs, err)
		return new(int64(value))
	}
	opts := corev1.PodLogOptions{
		Follow:       query.Get("follow") == "true",
		Previous:     query.Get("previous") == "true",
		Timestamps:   query.Get("timestamps") == "true",
		TailLines:    number("tailLines"),
		LimitBytes:   number("limitBytes"),
		SinceSeconds: number("sinceSeconds"),
	}
	if query.Has("sinceTime") {
		opts.SinceTime = &metav1.Time{}
		errs = append(errs, opts.SinceTime.UnmarshalQueryParameter(query.Get("sinceTime")))
	}
	return opts, errors.Join(errs...)
}

func (c *container) checkHasLog(opts corev1.PodLogOptions) error {
	state, subject := c.currentState(), fmt.Sprintf("container %q in pod %q", c.spec.Name, c.pod.object.Name)
	switch {
	case opts.Previous:
		return fmt.Errorf("previous terminated %s not found", subject)
	case state.Running != nil && opts.Follow:
		return fmt.Errorf("the test kubelet cannot follow %s", subject)
	case state.Terminated != nil && state.Terminated.FinishedAt.IsZero():
		return fmt.Errorf("%s is terminated", subject)
	case state.Waiting == nil:
		return nil
	case state.Waiting.Reason == "ErrImagePull":
		return fmt.Errorf("%s is waiting to start: image can't be pulled", subject)
	case state.Waiting.Reason == "ImagePullBackOff":
		return fmt.Errorf("%s is waiting to start: trying and failing to pull image", subject)
	default:
		return fmt.Errorf("%s is waiting to start: %s", subject, state.Waiting.Reason)
	}
}

// render takes the tail before it filters by time, and may cut a line short, as the real kubelet does.
func render(lines []logLine, opts corev1.PodLogOptions) []byte {
	if opts.TailLines != nil {
		lines = lines[max(0, int64(len(lines))-*opts.TailLines):]
	}
	var since time.Time
	if opts.SinceTime != nil {
		since = opts.SinceTime.Time
	} else if opts.SinceSeconds != nil {
		since = time.Now().Add(-time.Duration(*opts.SinceSeconds) * time.Second)
	}
	limit := int64(math.MaxInt64)
	if opts.LimitBytes != nil {
		limit = *opts.LimitBytes
	}
	var text []byte
	for _, line := range lines {
		if line.time.Before(since) {
			continue
		}
		if opts.Timestamps {
			text = append(line.time.AppendFormat(text, timestampLayout), ' ')
		}
		text = append(text, line.text...)
		if int64(len(text)) >= limit {
			return text[:limit]
		}
	}
	return text
}
