package packs

import (
	"context"
	"errors"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/control/packs"
	"github.com/chutejobs/chute/internal/job"
	"github.com/chutejobs/chute/test/expect"
	"github.com/chutejobs/chute/test/harness"
)

// refusingBucket takes no object until it is repaired.
type refusingBucket struct {
	packs.Objects
	repaired atomic.Bool
}

func (b *refusingBucket) Create(ctx context.Context, at api.Location, content []byte) error {
	if !b.repaired.Load() {
		return errors.New("no grant")
	}
	return b.Objects.Create(ctx, at, content)
}

func TestJobsWhoseManifestCannotBeWrittenSayWhyAndDoNotWaitForEver(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, "")
	bucket := &refusingBucket{Objects: c.Local.App.Packs.Objects}
	c.Local.App.Packs.Objects = bucket
	const request = "{image: alpine, script: 'true', resources: {cpu: 100m, memory: 128Mi}, pack: {size: 2, wait: 1s}}"
	saysWhy := func(r job.Record) bool { return strings.Contains(r.Message, "no grant") }
	first, second := c.Submit(request), c.Submit(request)
	late := c.Await(first, saysWhy)
	c.Await(second, saysWhy)

	reconciler := *c.Local.App.Reconciler
	expect.NoError(t, reconciler.Reconcile(t.Context(), job.Hint{JobID: second}))
	reconciler.Now = func() time.Time { return late.DueAt }
	expect.NoError(t, reconciler.Reconcile(t.Context(), job.Hint{JobID: first}))
	harness.Contains(t, c.AwaitEnd(first, api.Failed, api.ReasonInfrastructure).Message, "work bucket", "no grant")

	bucket.repaired.Store(true)
	c.AwaitEnd(second, api.Succeeded, api.ReasonCompleted)
}
