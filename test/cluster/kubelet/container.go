package kubelet

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/chutejobs/chute/internal/local/bucketcopy"
	"github.com/chutejobs/chute/internal/local/runner"
)

// An image is ignored, unless its name contains one of these.
const (
	// ImageUnpullable goes from ErrImagePull to ImagePullBackOff, and stays there.
	ImageUnpullable = "unpullable"
	// ImageSlowPull stays in ContainerCreating.
	ImageSlowPull = "slow-pull"
	// ImageNeverExits runs, without a process, until it is killed.
	ImageNeverExits = "never-exits"
)

const (
	exitStartError = 128
	exitKilled     = 137
)

var errOutOfMemory = errors.New("the container ran out of memory")

type container struct {
	pod  *pod
	spec corev1.Container
	log  *containerLog
	// allowed ends when this container must die, alone or with its pod.
	allowed context.Context
	kill    context.CancelCauseFunc
	// ended is closed once the container's state is final.
	ended chan struct{}

	mu    sync.Mutex
	state corev1.ContainerState
}

func newContainer(p *pod, spec corev1.Container) *container {
	c := &container{pod: p, spec: spec, log: &containerLog{}, ended: make(chan struct{})}
	c.allowed, c.kill = context.WithCancelCause(p.allowed)
	c.state.Waiting = &corev1.ContainerStateWaiting{Reason: "ContainerCreating"}
	return c
}

func (c *container) currentState() corev1.ContainerState {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.state
}

func (c *container) setState(state corev1.ContainerState) {
	c.mu.Lock()
	c.state = state
	c.mu.Unlock()
	c.pod.reportProgress()
}

func (c *container) setWaiting(reason, message string) {
	c.setState(corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: reason, Message: message}})
}

func (c *container) event(kind, reason, message string) {
	c.pod.event("spec.containers{"+c.spec.Name+"}", kind, reason, message)
}

func (c *container) live(buckets map[string]bucketVolume) {
	defer close(c.ended)
	end := c.run(buckets)
	if end == nil {
		end = &corev1.ContainerStateTerminated{
			ExitCode: exitKilled,
			Reason:   "ContainerStatusUnknown",
			Message:  "The container could not be located when the pod was terminated",
		}
	}
	c.setState(corev1.ContainerState{Terminated: end})
}

// run returns nil if the pod was killed before the container could start.
func (c *container) run(buckets map[string]bucketVolume) *corev1.ContainerStateTerminated {
	c.pullImage()
	var env map[string]string
	configured := c.pod.retryUntilKilled(func() (err error) {
		env, err = c.environment()
		return err
	}, func(err error) {
		c.event(corev1.EventTypeWarning, "Failed", "Error: "+err.Error())
		c.setWaiting("CreateContainerConfigError", err.Error())
	})
	argv := slices.Concat(c.spec.Command, c.spec.Args)
	switch {
	case !configured:
		return nil
	case strings.Contains(c.spec.Image, ImageNeverExits):
		started := c.markRunning()
		<-c.allowed.Done()
		return c.exited(started, exitKilled)
	case c.pod.kubelet.opts.Instant || len(argv) == 0:
		started := c.markRunning()
		select {
		case <-time.After(c.pod.kubelet.opts.Linger):
			return c.exited(started, 0)
		case <-c.allowed.Done():
			return c.exited(started, exitKilled)
		}
	}
	for i, word := range argv {
		argv[i] = expand(word, env)
	}
	return c.runProcess(argv, env, buckets)
}

// pullImage returns at once, or when the pod is killed.
func (c *container) pullImage() {
	image := c.spec.Image
	unpullable := strings.Contains(image, ImageUnpullable)
	if c.allowed.Err() != nil || !unpullable && !strings.Contains(image, ImageSlowPull) {
		return
	}
	c.event(corev1.EventTypeNormal, "Pulling", fmt.Sprintf("Pulling image %q", image))
	if unpullable {
		failure := fmt.Sprintf("failed to pull and unpack image %[1]q: failed to resolve reference %[1]q: %[1]s: not found",
			image)
		c.event(corev1.EventTypeWarning, "Failed", fmt.Sprintf("Failed to pull image %q: %s", image, failure))
		c.event(corev1.EventTypeWarning, "Failed", "Error: ErrImagePull")
		c.setWaiting("ErrImagePull", failure)
		pause(c.allowed, time.Second)
		backOff := fmt.Sprintf("Back-off pulling image %q", image)
		c.event(corev1.EventTypeNormal, "BackOff", backOff)
		c.event(corev1.EventTypeWarning, "Failed", "Error: ImagePullBackOff")
		c.setWaiting("ImagePullBackOff", backOff+": ErrImagePull: "+failure)
	}
	<-c.allowed.Done()
}

func (c *container) runProcess(
	argv []string, env map[string]string, buckets map[string]bucketVolume,
) *corev1.ContainerStateTerminated {
	k := c.pod.kubelet
	if k.processes.Acquire(c.allowed, 1) != nil {
		return nil
	}
	defer k.processes.Release(1)
	dir := filepath.Join(k.opts.Dir, string(c.pod.object.UID)+"-"+c.spec.Name)
	defer os.RemoveAll(dir)
	stdout, stderr := c.log.stream(), c.log.stream()
	defer stdout.flush()
	defer stderr.flush()

	task := runner.Task{
		Image:    c.spec.Image,
		Commands: argv,
		Env:      env,
		Scratch:  filepath.Join(dir, "scratch"),
		Stdout:   stdout,
		Stderr:   stderr,
	}
	if clients, err := k.storageOf(c.allowed, c.pod.object.Namespace); err == nil {
		task.ConnectAgent(clients.Settings.Emulators.Storage)
	}
	volumes := c.volumes(dir, buckets)
	var fillErr error
	for _, v := range volumes {
		task.Mounts = append(task.Mounts, v.Mount)
		if err := v.Fill(c.allowed, env); err != nil {
			fillErr = errors.Join(fillErr, err)
		}
	}
	before, err := bucketcopy.TakeSnapshot(volumes)
	if c.allowed.Err() != nil {
		return nil
	}
	if err := errors.Join(fillErr, err); err != nil {
		return startError(err)
	}

	started := c.markRunning()
	code, err := k.runner.Run(c.allowed, task)
	if errors.Is(err, context.Canceled) {
		code = exitKilled
	} else if err != nil {
		return startError(err)
	}
	if err := before.Upload(c.allowed); err != nil {
		_, _ = fmt.Fprintln(stderr, err) // With a real mount, the program's own write would fail.
		code = cmp.Or(code, 1)
	}
	return c.exited(started, code)
}

func (c *container) markRunning() metav1.Time {
	now := metav1.Now()
	c.setState(corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: now}})
	return now
}

func (c *container) exited(started metav1.Time, code int) *corev1.ContainerStateTerminated {
	reason := "Error"
	if code == 0 {
		reason = "Completed"
	} else if errors.Is(context.Cause(c.allowed), errOutOfMemory) {
		reason = "OOMKilled"
	}
	return &corev1.ContainerStateTerminated{ExitCode: int32(code), Reason: reason, StartedAt: started, FinishedAt: metav1.Now()}
}

func startError(err error) *corev1.ContainerStateTerminated {
	return &corev1.ContainerStateTerminated{
		ExitCode:   exitStartError,
		Reason:     "StartError",
		Message:    err.Error(),
		FinishedAt: metav1.Now(),
	}
}
