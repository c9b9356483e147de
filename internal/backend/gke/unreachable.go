package gke

import (
	"context"
	"errors"
	"fmt"
	"net/http/httptrace"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/chutejobs/chute/internal/job"
)

// This file says what a failed call proves: that the cluster is gone, or that a create call never arrived.

const (
	googleTimeout = 5 * time.Second
	// existenceLife keeps an outage of a cluster from costing a call to the GKE API for each job.
	existenceLife = 5 * time.Second
)

// errNoCluster is wrapped by the GKE API's own answer that a cluster does not exist.
var errNoCluster = errors.New("the cluster is gone")

// isGone reports whether a call failed because its cluster no longer exists. That takes two signs: the
// cluster's API server did not answer, and the GKE API says now that there is no such cluster. The second
// alone could come of a wrong name beside a right `endpoint`. A denial or an outage is never absence.
func (b *Backend) isGone(ctx context.Context, address Cluster, failure error) bool {
	switch {
	case errors.Is(failure, errNoCluster):
		return true
	case failure == nil, address.Name == "", isFromAPIServer(failure), errors.Is(ctx.Err(), context.Canceled):
		return false
	}
	b.mu.Lock()
	lastAsked := b.notGone[address.Name]
	b.mu.Unlock()
	if time.Since(lastAsked) < existenceLife {
		return false
	}
	// A call to a deleted cluster's address may well have used up its caller's time.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), googleTimeout)
	defer cancel()
	_, err := b.google.getCluster(ctx, address.Name)
	b.mu.Lock()
	defer b.mu.Unlock()
	if !errors.Is(err, errNoCluster) {
		b.notGone[address.Name] = time.Now()
		return false
	}
	delete(b.connections, address)
	return true
}

// isFromAPIServer is false for an error page of something in front of the API server.
func isFromAPIServer(err error) bool {
	status, ok := errors.AsType[*apierrors.StatusError](err)
	return ok && !apierrors.IsUnexpectedServerError(status)
}

// unlessGone drops the error of a call that had nothing left to act on.
func (b *Backend) unlessGone(ctx context.Context, run job.Run, err error) error {
	if b.isGone(ctx, TargetOf(run.Target).Cluster, err) {
		return nil
	}
	return err
}

// delivery follows the requests of one launch. It counts connections and does not read
// errors, since client-go may repeat a request and reports only how the last one failed.
type delivery struct{ connections atomic.Int64 }

func (d *delivery) trace(ctx context.Context) context.Context {
	return httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{
		GotConn: func(httptrace.GotConnInfo) { d.connections.Add(1) },
	})
}

// mark wraps job.ErrNotSent if no request got a connection, or the only one was not authenticated.
func (d *delivery) mark(err error) error {
	if sent := d.connections.Load(); sent == 0 || sent == 1 && apierrors.IsUnauthorized(err) {
		return notSent(err)
	}
	return err
}

// notSent leaves a refusal as it is, since that says more.
func notSent(err error) error {
	if _, refused := errors.AsType[*job.Refusal](err); refused {
		return err
	}
	return fmt.Errorf("%w: %w", job.ErrNotSent, err)
}
