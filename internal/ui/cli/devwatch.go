package cli

import (
	"context"
	"errors"
	"fmt"
	"syscall"
	"time"

	"github.com/chutejobs/chute/internal/gcp"
	"github.com/chutejobs/chute/internal/ui/remote"
)

const devCheckEvery = 500 * time.Millisecond

var errDevStopped = fmt.Errorf("`chute dev` %w; start it again, and its unfinished jobs go on", remote.ErrStopped)

// whileDevRuns runs a command's body, and ends it if the `chute dev` that it talks to stops.
// Google's clients would go on retrying, and the next `chute dev` has other ports.
func whileDevRuns(ctx context.Context, settings gcp.Settings, body func(context.Context) error) error {
	if settings.Emulators.PubSub == "" {
		return body(ctx)
	}
	hasStopped := func() bool { return errors.Is(checkAlive(ctx, settings), syscall.ECONNREFUSED) }
	watched, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	go func() {
		for ticks := time.Tick(devCheckEvery); watched.Err() == nil; <-ticks {
			if hasStopped() {
				cancel(errDevStopped)
			}
		}
	}()
	err := body(watched)
	// A call in progress can fail before the next check.
	if errors.Is(context.Cause(watched), errDevStopped) || err != nil && exitCode(err) == exitTrouble && hasStopped() {
		return errDevStopped
	}
	return err
}
