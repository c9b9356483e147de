package agent

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/agent/protocol"
	"github.com/chutejobs/chute/internal/agent/staging"
)

const (
	cancelsInterval = 2 * time.Second
	// lastReportPatience is how long reports may take after a signal. A Spot machine has 30 seconds left by then.
	lastReportPatience = 20 * time.Second
)

var errCancelled = &staging.Failure{Reason: protocol.Cancelled}

// pack runs the jobs of a manifest side by side.
type pack struct {
	*agent
	protocol.Pack
	deadline time.Time
	reporter *reporter
	watcher  *watcher
	noInput  *os.File

	mu sync.Mutex
	// waiting has the jobs that have neither started nor been cancelled, in order.
	waiting []protocol.Job
	started int
	// running has a way to stop each job that has started and not ended, by its id.
	running map[string]context.CancelCauseFunc

	// shell is what PrintShell printed, once a job has needed it.
	shell     []string
	findShell sync.Once
}

func (a *agent) runPack(ctx context.Context) error {
	p := &pack{agent: a, Pack: *a.manifest.Pack, waiting: a.manifest.Jobs, running: map[string]context.CancelCauseFunc{}}
	if p.Parallel < 1 || p.Timeout <= 0 {
		return errors.New("the manifest's pack needs a parallel and a timeout above 0")
	}
	p.deadline = time.Now().Add(p.RunFor)
	p.reporter = newReporter(a.client, p.Pack)
	// This fails if another container has had the pack, whose jobs must not run twice.
	if err := p.reporter.write(ctx, batch{}); err != nil {
		return err
	}

	// Reports outlast a signal. Jobs do not outlast the reports, since nobody would hear of them.
	reporting, stopReporting := context.WithCancel(context.WithoutCancel(ctx))
	defer stopReporting()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(lastReportPatience, stopReporting) })()
	working, stopWork := context.WithCancel(ctx)
	defer stopWork()
	reported := make(chan error)
	go func() {
		err := p.reporter.run(reporting)
		stopWork()
		reported <- err
	}()
	workErr := p.runJobs(working)
	p.reporter.close()
	if err := <-reported; err != nil {
		return err
	}
	return workErr
}

func (p *pack) runJobs(ctx context.Context) error {
	if err := p.makeFolder(ctx); err != nil {
		return err
	}
	var err error
	if p.noInput, err = os.Open(os.DevNull); err != nil {
		return err
	}
	defer p.noInput.Close()
	if err := p.applyCancels(ctx); err != nil {
		return err
	}
	ctx, endPack := context.WithCancelCause(ctx)
	defer endPack(nil)
	p.watcher = newWatcher(p.folder, p.Pack, endPack)

	var slots, watchers sync.WaitGroup
	watching, stopWatching := context.WithCancel(ctx)
	watchers.Go(func() { p.watcher.watchMemory(watching) })
	watchers.Go(func() { p.watcher.watchDisk(watching) })
	watchers.Go(func() {
		for sleep(watching, cancelsInterval) {
			_ = p.applyCancels(watching) // The next listing finds what this one missed.
		}
	})
	for slot := range p.Parallel {
		slots.Go(func() { p.fillSlot(ctx, slot) })
	}
	slots.Wait()
	stopWatching()
	watchers.Wait()
	p.reaper.KillOrphans()
	return context.Cause(ctx)
}

// sleep reports false if the context ended first.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}

// fillSlot runs one job after another.
func (p *pack) fillSlot(ctx context.Context, slot int) {
	for ctx.Err() == nil {
		running, stop := context.WithCancelCause(ctx)
		job, ok := p.next(stop)
		if !ok {
			stop(nil)
			return
		}
		ending, log := p.runMember(running, job, slot)
		p.mu.Lock()
		delete(p.running, job.ID)
		p.mu.Unlock()
		stop(nil)
		// A job that the agent's own end has cut short is left for another machine.
		if ctx.Err() == nil || ending.Reason != protocol.Infrastructure {
			p.reporter.add(ending, log)
		}
	}
}

// next takes the first job that waits, unless there is no time for it.
func (p *pack) next(stop context.CancelCauseFunc) (protocol.Job, bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.waiting) == 0 || p.started >= p.Parallel && !p.hasTime() {
		return protocol.Job{}, false
	}
	job := p.waiting[0]
	p.waiting = p.waiting[1:]
	p.started++
	p.running[job.ID] = stop
	return job, true
}

func (p *pack) hasTime() bool { return time.Until(p.deadline) >= p.Timeout }

// applyCancels stops the cancelled jobs that run, and reports those that wait.
func (p *pack) applyCancels(ctx context.Context) error {
	folder := protocol.CancelsFolder(p.ID)
	names, err := p.client.List(ctx, api.Location{Bucket: p.Bucket, Name: folder}, false)
	if err != nil {
		return fmt.Errorf("the pack's cancels: %w", err)
	}
	cancelled := map[string]bool{}
	for _, name := range names {
		cancelled[strings.TrimPrefix(name, folder)] = true
	}
	for _, job := range p.cancel(cancelled) {
		ending := protocol.Ending{Job: job.ID, Attempt: job.Attempt, Reason: protocol.Cancelled, FinishedAt: time.Now()}
		p.reporter.add(ending, nil)
	}
	return nil
}

// cancel returns the jobs that now will never start.
func (p *pack) cancel(ids map[string]bool) (dropped []protocol.Job) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for id, stop := range p.running {
		if ids[id] {
			stop(errCancelled)
		}
	}
	kept := p.waiting[:0]
	for _, job := range p.waiting {
		if ids[job.ID] {
			dropped = append(dropped, job)
		} else {
			kept = append(kept, job)
		}
	}
	p.waiting = kept
	return dropped
}
