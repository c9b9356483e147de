package agent

import (
	"context"
	"os"
	"os/signal"
	"slices"
	"sync"
	"syscall"

	"github.com/chutejobs/chute/internal/agent/process"
)

var (
	stopSignals  = []os.Signal{syscall.SIGHUP, syscall.SIGINT, syscall.SIGQUIT, syscall.SIGTERM}
	otherSignals = []os.Signal{syscall.SIGUSR1, syscall.SIGUSR2, syscall.SIGALRM, syscall.SIGCONT, syscall.SIGWINCH}
)

// stopped is why the agent's context ends after a signal.
type stopped struct{ signal syscall.Signal }

func (s stopped) Error() string { return "stopped by the signal " + s.signal.String() }

// signals passes signals on while a single job's command runs. At any other time, those that mean stop end the agent's work.
type signals struct {
	mu       sync.Mutex
	receiver *process.Process
}

func catchSignals(stop context.CancelCauseFunc) *signals {
	s, caught := &signals{}, make(chan os.Signal, 16)
	signal.Notify(caught, slices.Concat(stopSignals, otherSignals)...)
	go func() {
		for received := range caught {
			number, _ := received.(syscall.Signal)
			s.mu.Lock()
			if s.receiver != nil {
				s.receiver.Signal(number)
			} else if slices.Contains(stopSignals, received) {
				stop(stopped{number})
			}
			s.mu.Unlock()
		}
	}()
	return s
}

// passTo starts the receiver of the signals. Each signal either keeps it from starting, or reaches it.
func (s *signals) passTo(ctx context.Context, reaper *process.Reaper, command process.Command) (*process.Process, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	var err error
	s.receiver, err = reaper.Start(command)
	return s.receiver, err
}

func (s *signals) stopPassing() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.receiver = nil
}
