package sim

import (
	"context"
	"slices"
	"strings"

	driver "github.com/chutejobs/chute/internal/backend"
	"github.com/chutejobs/chute/internal/job"
	"github.com/chutejobs/chute/internal/job/quota"
)

// query is one call that returns the records that match.
func (s *store) query(what string, match func(*job.Record) bool) ([]job.Record, error) {
	var records []job.Record
	err := s.w.call(storeService, what, func() error {
		for _, found := range s.find(match) {
			records = append(records, detach(found))
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return records, nil
}

func (s *store) SentTo(context.Context, string) ([]job.Record, error) {
	return s.query("sent to the cluster", func(r *job.Record) bool {
		sent := r.SentTo() != ""
		return sent
	})
}

func (s *store) Usage(_ context.Context, name string, _ []string) (quota.Usage, error) {
	records, err := s.query("held in "+name, func(r *job.Record) bool { return r.Queue == name && r.Stage() != "" })
	held := job.Amounts{}
	for _, record := range records {
		held.Add(record.Claim(), 1)
	}
	return quota.Usage{Held: held}, err
}

// Setting jobs aside only saves reads. This store leaves them in line, where each pass skips them.
func (*store) SetAside(context.Context, []quota.OversizeJob) error        { return nil }
func (*store) SmallestOversize(context.Context) ([]quota.Oversize, error) { return nil, nil }
func (*store) PutBack(context.Context, quota.Oversize, int) (int, error)  { return 0, nil }

func (s *store) Lines(context.Context) (queues []string, _ error) {
	records, err := s.query("lines", (*job.Record).InLine)
	for _, record := range records {
		queues = append(queues, record.Queue)
	}
	slices.Sort(queues)
	return slices.Compact(queues), err
}

func (s *store) NextLane(_ context.Context, queue string, after *job.Record, limit int) ([]job.Record, error) {
	return s.firstLane(queue, limit, func(r *job.Record) bool { return after == nil || r.Lane() > after.Lane() })
}

func (s *store) Behind(_ context.Context, record *job.Record, limit int) ([]job.Record, error) {
	isBehind := func(r *job.Record) bool { return r.Lane() == record.Lane() && r.Rank() > record.Rank() }
	return s.firstLane(record.Queue, limit, isBehind)
}

func (s *store) firstLane(queue string, limit int, match func(*job.Record) bool) ([]job.Record, error) {
	records, err := s.query("waiting in "+queue, func(r *job.Record) bool { return r.InLine() && r.Queue == queue && match(r) })
	if len(records) == 0 {
		return nil, err
	}
	slices.SortFunc(records, func(a, b job.Record) int { return strings.Compare(a.Lane()+" "+a.Rank(), b.Lane()+" "+b.Rank()) })
	lane := records[0].Lane()
	return slices.DeleteFunc(records[:min(limit, len(records))], func(r job.Record) bool { return r.Lane() != lane }), nil
}

func (s *store) AdmissionFence(_ context.Context, name string) (job.AdmissionFence, error) {
	fence := job.AdmissionFence{Name: name}
	err := s.w.call(storeService, "fence "+name, func() error { fence.Version = s.fences[name]; return nil })
	return fence, err
}

func (s *store) Commit(_ context.Context, fences []job.AdmissionFence, records []job.Record) error {
	return s.w.call(storeService, "commit from "+records[0].ID, func() error {
		stale := slices.ContainsFunc(fences, func(g job.AdmissionFence) bool { return !g.Version.Equal(s.fences[g.Name]) })
		if stale && !s.w.sabotage.dropFences || slices.ContainsFunc(records, func(r job.Record) bool { return !s.admits(&r) }) {
			return job.ErrConflict
		}
		for _, record := range records {
			version := s.write(record)
			for _, fence := range fences {
				s.fences[fence.Name] = version
			}
		}
		return nil
	})
}

// clusterSize is how many jobs the cluster has room for.
const clusterSize = 2

// room names the attempts that take up the cluster.
type room map[string]bool

func (w *world) survey(context.Context, job.Target) (driver.Room, error) {
	taken := room{}
	return taken, w.call(backendService, "survey", func() error {
		for _, o := range w.backend.objects {
			if o.run.Target.NodesKey() != "" && o.Phase.Live() {
				taken[o.name] = true
			}
		}
		return nil
	})
}

func (r room) Expect(run job.Run) { r[run.Attempt.BackendName] = true }

func (r room) Reserve(run job.Run) bool {
	if len(r) >= clusterSize {
		return false
	}
	r.Expect(run)
	return true
}

// checkLimits counts what the backend really runs, whatever the records say.
func (w *world) checkLimits(created job.Run) {
	held, onCluster := job.Amounts{}, 0
	for _, o := range w.backend.objects {
		if machine := o.run.Machines[0]; o.run.Spec.Queue == created.Spec.Queue && !o.Phase.Gone() && !o.isBeyondReach() {
			held.Add(job.Amounts{"jobs": 1, "memory": machine.Memory, machine.Accelerator.Type: machine.Accelerator.Count}, 1)
		}
		if o.run.Target.NodesKey() != "" && o.Phase.Live() {
			onCluster++
		}
	}
	for resource, limit := range w.admitter.Limits(created.Spec.Queue) {
		if held[resource] > limit {
			w.violate(limitsHold, "%s holds %d %s of %d", created.Spec.Queue, held[resource], resource, limit)
		}
	}
	// In a storm a cluster that cannot be read is sent jobs all the same.
	if onCluster > clusterSize && !w.stormy {
		w.violate(limitsHold, "the cluster was sent %d jobs", onCluster)
	}
}
