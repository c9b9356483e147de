// Package diskretry retries a write while the disk is full.
package diskretry

import (
	"context"
	"errors"
	"net/http"
	"syscall"
	"time"

	"github.com/cenkalti/backoff/v5"
	"google.golang.org/api/googleapi"
)

// patience is bounded, since a file can also be larger than the disk.
const patience = 2 * time.Minute

// Backoff returns the pauses between tries of a write.
func Backoff() backoff.BackOff {
	return &backoff.ExponentialBackOff{InitialInterval: 50 * time.Millisecond, Multiplier: 2, MaxInterval: time.Second}
}

// Retry calls write, and again for two minutes or until ctx ends while it finds no room. It returns write's last error.
func Retry(ctx context.Context, write func() error) error {
	var last error
	_, _ = backoff.Retry(ctx, func() (struct{}, error) {
		last = write()
		if !isFull(last) {
			return struct{}{}, nil
		}
		return struct{}{}, last
	}, backoff.WithBackOff(Backoff()), backoff.WithMaxElapsedTime(patience))
	return last
}

func isFull(err error) bool {
	// The local Cloud Storage answers 500 when it cannot write.
	if reply, ok := errors.AsType[*googleapi.Error](err); ok {
		return reply.Code == http.StatusInternalServerError
	}
	return errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) || errors.Is(err, syscall.EFBIG)
}
