package admission_test

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"cloud.google.com/go/firestore"
	"golang.org/x/sync/errgroup"
	"google.golang.org/api/option"
	"google.golang.org/grpc"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/infra"
	"github.com/chutejobs/chute/internal/backend/batch"
	"github.com/chutejobs/chute/internal/backend/gke"
	"github.com/chutejobs/chute/internal/control/admission"
	"github.com/chutejobs/chute/internal/gcp"
	"github.com/chutejobs/chute/internal/gcp/store"
	"github.com/chutejobs/chute/internal/job"
	"github.com/chutejobs/chute/internal/job/quota"
	"github.com/chutejobs/chute/internal/local/localfirestore"
	"github.com/chutejobs/chute/test/expect"
)

const team = "team"

var epoch = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)

// fixture is an admitter on the real store. Every queue has the same limits.
type fixture struct {
	*admission.Admitter
	t      *testing.T
	store  *store.Store
	client *firestore.Client
	server *localfirestore.Server
	limits quota.Limits
	made   int

	// beforeRead, if set, runs before each call that reads from Firestore.
	beforeRead atomic.Pointer[func(context.Context)]

	mu                sync.Mutex
	launched, skipped []string
}

func start(t *testing.T, limits quota.Limits) *fixture {
	t.Helper()
	server, err := localfirestore.Start(0, filepath.Join(t.TempDir(), "db"), infra.FirestoreIndexes)
	expect.NoError(t, err)
	t.Cleanup(func() { expect.NoError(t, server.Close()) })
	f := &fixture{t: t, server: server, limits: limits}
	intercepted := option.WithGRPCDialOption(grpc.WithChainStreamInterceptor(f.intercept))
	options := append(gcp.EmulatorOptions(server.Addr()), intercepted)
	f.client, err = firestore.NewClientWithDatabase(t.Context(), "test", "chute", options...)
	expect.NoError(t, err)
	t.Cleanup(func() { _ = f.client.Close() })
	f.store = store.New(f.client).Reporting(func(_ context.Context, e *job.UnreadableError) {
		f.mu.Lock()
		defer f.mu.Unlock()
		f.skipped = append(f.skipped, e.ID)
	})
	f.Admitter = &admission.Admitter{
		Holds: noHolds{},
		Store: f.store, Enqueuer: f,
		Limits: func(string) quota.Limits { return f.limits },
		Now:    func() time.Time { return epoch },
	}
	return f
}

func (f *fixture) intercept(
	ctx context.Context, desc *grpc.StreamDesc, conn *grpc.ClientConn, method string,
	open grpc.Streamer, options ...grpc.CallOption,
) (grpc.ClientStream, error) {
	if hook := f.beforeRead.Load(); hook != nil {
		(*hook)(ctx)
	}
	return open(ctx, desc, conn, method, options...)
}

func (f *fixture) Enqueue(_ context.Context, ids []string) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.launched = append(f.launched, ids...)
	return nil
}

// waiting makes a job that arrives after all earlier ones, and waits in line for so many thousandths of a CPU.
func (f *fixture) waiting(milliCPU int64, change ...func(*job.Spec)) job.Record {
	f.made++
	machine := job.Machine{Resources: job.Resources{MilliCPU: milliCPU, Memory: 1 << 30}}
	shapes := []job.Shape{{Machines: []job.Machine{machine}}}
	spec := job.Spec{
		Queue: team, Roles: []job.Role{{Replicas: 1}},
		Targets: []job.Target{{Name: "batch", Settings: &batch.Target{}, Shapes: shapes}},
	}
	for _, apply := range change {
		apply(&spec)
	}
	now := epoch.Add(time.Duration(f.made) * time.Second)
	accepted := job.Arrival{ID: api.JobID(fmt.Sprint("job", f.made), "key"), Nonce: "nonce"}.Accept(spec, now)
	return job.Decide(accepted, job.Facts{Limited: true}, now).Record
}

// live makes a job that holds capacity.
func (f *fixture) live(milliCPU int64) job.Record { return job.Admit(f.waiting(milliCPU), nil, epoch) }

func times(n int, each func(i int) job.Record) []job.Record {
	records := make([]job.Record, n)
	for i := range records {
		records[i] = each(i)
	}
	return records
}

// save stores new records, and returns their ids.
func (f *fixture) save(records ...job.Record) (ids []string) {
	f.t.Helper()
	var writes errgroup.Group
	writes.SetLimit(64)
	for _, record := range records {
		ids = append(ids, record.ID)
		writes.Go(func() error { return f.store.Save(f.t.Context(), &record) })
	}
	expect.NoError(f.t, writes.Wait())
	return ids
}

// cancel ends a job that has not been launched.
func (f *fixture) cancel(id string) error {
	record, err := f.store.Get(f.t.Context(), id)
	if err != nil {
		return err
	}
	record.CancelRequested = true
	record = job.Decide(record, job.Facts{}, epoch).Record
	return f.store.Save(f.t.Context(), &record)
}

func (f *fixture) overwrite(id, field, value string) {
	f.t.Helper()
	_, err := f.client.Collection("jobs").Doc(id).Update(f.t.Context(), []firestore.Update{{Path: field, Value: value}})
	expect.NoError(f.t, err)
}

// sweep serves every line, and returns the jobs that this admitted.
func (f *fixture) sweep() []string {
	f.t.Helper()
	f.launched = nil
	expect.NoError(f.t, f.AdmitAll(f.t.Context()))
	return slices.Clone(f.launched)
}

// costOfIdleSweep returns what a sweep that admits nothing is billed for.
func (f *fixture) costOfIdleSweep() localfirestore.Counts {
	f.t.Helper()
	before := f.server.Counts()
	expect.Equal(f.t, "admitted", f.sweep(), nil)
	after := f.server.Counts()
	return localfirestore.Counts{Reads: after.Reads - before.Reads, Writes: after.Writes - before.Writes}
}

func priority(n int) func(*job.Spec) { return func(s *job.Spec) { s.Priority = n } }

func inQueue(name string) func(*job.Spec) { return func(s *job.Spec) { s.Queue = name } }

func l4(n int64) func(*job.Spec) {
	return func(s *job.Spec) {
		s.Targets[0].Shapes[0].Machines[0].Accelerator = job.Accelerator{Type: "l4", Count: n}
	}
}

// firstOn puts a cluster before the job's other target.
func firstOn(cluster string) func(*job.Spec) {
	return func(s *job.Spec) {
		settings := &gke.Target{Cluster: gke.Cluster{Name: cluster}}
		first := job.Target{Name: cluster, Settings: settings, NextWhenFull: true, Shapes: s.Targets[0].Shapes}
		s.Targets = slices.Insert(s.Targets, 0, first)
	}
}

type noHolds struct{}

func (noHolds) Of(context.Context, *job.Record) (job.Hold, error) { return job.Hold{}, nil }
