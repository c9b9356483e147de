package localbatch

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"cloud.google.com/go/batch/apiv1/batchpb"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

// FaultKind is a way in which Batch lets its users down.
type FaultKind string

// The kinds of fault.
const (
	// Preempt takes a Spot task's machine away as it starts, or once it has run for Fault.After.
	Preempt FaultKind = "preempt"
	// StockOut and Quota leave a new job without a machine until it is cancelled or the server restarts.
	StockOut FaultKind = "stock-out"
	Quota    FaultKind = "quota"
	// Throttle answers a call with 429.
	Throttle FaultKind = "throttle"
	// LoseReply creates a job and then answers with a gateway error.
	LoseReply FaultKind = "lose-reply"
	// LoseNotice drops a notification.
	LoseNotice FaultKind = "lose-notice"
)

// FaultKinds lists the kinds of fault.
func FaultKinds() []FaultKind {
	return []FaultKind{Preempt, StockOut, Quota, Throttle, LoseReply, LoseNotice}
}

// Fault is trouble to come.
type Fault struct {
	Kind FaultKind `json:"kind"`
	// Times is how often it strikes.
	Times int `json:"times"`
	// Prefix limits it to the jobs whose ids start so.
	Prefix string `json:"prefix,omitempty"`
	// After is how long a task runs before Preempt strikes it.
	After time.Duration `json:"after,omitempty"`
}

// Inject makes a fault strike at its next chances.
func (s *Server) Inject(fault Fault) error {
	if !slices.Contains(FaultKinds(), fault.Kind) || fault.Times < 1 {
		return fmt.Errorf("a fault is one of %v, and strikes at least once", FaultKinds())
	}
	if fault.After < 0 || fault.After > 0 && fault.Kind != Preempt {
		return fmt.Errorf("only %s can come after a delay, which cannot be negative", Preempt)
	}
	s.faults.mu.Lock()
	defer s.faults.mu.Unlock()
	s.faults.waiting = append(s.faults.waiting, fault)
	return nil
}

type faults struct {
	mu      sync.Mutex
	waiting []Fault
}

// take reports whether a fault of this kind strikes the job now.
func (f *faults) take(kind FaultKind, jobID string) bool {
	return f.takeFirst(jobID, func(w Fault) bool { return w.Kind == kind && w.After == 0 })
}

// takeFirst spends one strike of the first fault for this job that is due, and reports whether there was one.
func (f *faults) takeFirst(jobID string, due func(Fault) bool) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	i := slices.IndexFunc(f.waiting, func(w Fault) bool { return due(w) && strings.HasPrefix(jobID, w.Prefix) })
	if i < 0 {
		return false
	}
	if f.waiting[i].Times--; f.waiting[i].Times == 0 {
		f.waiting = slices.Delete(f.waiting, i, i+1)
	}
	return true
}

// preemptionCheckPeriod is how often a running Spot task looks for a fault, which may be injected at any time.
const preemptionCheckPeriod = 100 * time.Millisecond

var errPreempted = errors.New("the task was preempted")

// preemptible returns the context for a Spot task that starts now. It ends with
// the cause errPreempted once the task has run as long as a fault allows.
func (f *faults) preemptible(ctx context.Context, jobID string) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancelCause(ctx)
	started := time.Now()
	due := func(w Fault) bool { return w.After > 0 && time.Since(started) >= w.After }
	go func() {
		for ticks := time.Tick(preemptionCheckPeriod); ctx.Err() == nil; <-ticks {
			if f.takeFirst(jobID, due) {
				cancel(errPreempted)
			}
		}
	}()
	return ctx, func() { cancel(nil) }
}

func (f *faults) intercept(ctx context.Context, req any, _ *grpc.UnaryServerInfo, next grpc.UnaryHandler) (any, error) {
	_, isCreate := req.(*batchpb.CreateJobRequest)
	jobID := jobOf(req)
	if f.take(Throttle, jobID) {
		return nil, status.Error(codes.ResourceExhausted,
			"Quota exceeded for quota metric 'requests' of service 'batch.googleapis.com'")
	}
	reply, err := next(ctx, req)
	if err == nil && isCreate && f.take(LoseReply, jobID) {
		return nil, status.Error(codes.Unavailable, "502: Bad Gateway")
	}
	return reply, err
}

// jobOf returns the id of the job that a call is about, followed by the rest of the resource's name.
func jobOf(req any) string {
	var name string
	switch req := req.(type) {
	case *batchpb.CreateJobRequest:
		return req.GetJobId()
	case *batchpb.ListTasksRequest:
		name = req.GetParent()
	case interface{ GetName() string }:
		name = req.GetName()
	}
	_, id, _ := strings.Cut(name, "/jobs/")
	return id
}
