package cluster

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/chutejobs/chute/internal/local/runner"
)

const (
	etcd              = "etcd"
	apiServer         = "kube-apiserver"
	controllerManager = "kube-controller-manager"
	scheduler         = "kube-scheduler"
)

func programPath(name string) string {
	return filepath.Join(repository, ".tools", "kubernetes", "bin", name)
}

// A program is one process of the control plane. The process runner sees to it
// that it dies with us.
type program struct {
	name, dir string
	args      []string

	kill context.CancelFunc
	// alive ends once the process has, and its cause says why.
	alive context.Context
}

func (c *Cluster) launch(name string, args ...string) *program {
	p := &program{name: name, dir: c.path(name), args: args}
	p.start()
	c.onClose(func() error { p.stop(); return nil })
	return p
}

func (p *program) start() {
	ctx, kill := context.WithCancel(context.Background())
	alive, ended := context.WithCancelCause(context.Background())
	p.kill, p.alive = kill, alive
	go func() { ended(p.run(ctx)) }()
}

func (p *program) stop() {
	p.kill()
	<-p.alive.Done()
}

// run returns why the process ended.
func (p *program) run(ctx context.Context) error {
	log, err := os.Create(p.dir + ".log")
	if err != nil {
		return err
	}
	defer log.Close()
	code, err := runner.NewProcess().Run(ctx, runner.Task{
		Entrypoint: programPath(p.name), Commands: p.args, Scratch: p.dir, Stdout: log, Stderr: log,
	})
	output, readErr := os.ReadFile(log.Name())
	tail := output[max(0, len(output)-2000):]
	return errors.Join(err, readErr, fmt.Errorf("%s exited with code %d:\n%s", p.name, code, tail))
}

// whileAlive returns a context that also ends when one of the programs does.
func whileAlive(ctx context.Context, programs ...*program) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancelCause(ctx)
	for _, p := range programs {
		alive := p.alive
		context.AfterFunc(alive, func() { cancel(context.Cause(alive)) })
	}
	return ctx, func() { cancel(nil) }
}
