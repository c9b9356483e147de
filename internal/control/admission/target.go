package admission

import (
	"context"
	"fmt"

	"github.com/chutejobs/chute/internal/backend"
	"github.com/chutejobs/chute/internal/job"
	"github.com/chutejobs/chute/internal/job/quota"
)

// Survey takes a snapshot of a cluster.
type Survey func(ctx context.Context, target job.Target) (backend.Room, error)

// room is a snapshot, or the reason that there is none.
type room struct {
	backend.Room
	unknown string
}

// assignTarget begins the job's attempt on the first of its targets that is not full.
func (b *batch) assignTarget(ctx context.Context, pass *quota.AdmissionPass, record job.Record) (job.Record, error) {
	var full []string
	for {
		admitted := job.Admit(record, full, b.Now())
		overflow, ok := record.Overflow()
		if !ok {
			return admitted, nil
		}
		run := admitted.Run(len(admitted.Attempts))
		room, err := b.room(ctx, run.Target)
		switch {
		case err != nil:
			return job.Record{}, err
		case room.unknown != "":
			// If the cluster is full, the start deadline sends the job to its next target.
			admitted.Warn(fmt.Sprintf("sent to %s without knowing whether it has room: %s", run.Target.Name, room.unknown))
			return admitted, nil
		case room.Reserve(run):
			return admitted, nil
		}
		// The job can be larger on its next target, where it may name a machine.
		record.Next = overflow
		if !pass.Exchange(admitted.Claim(), record.Claim()) {
			admitted.Warn(
				fmt.Sprintf("sent to %s though it is full, since the queue has no room for what the job would take on %s",
					run.Target.Name, overflow.Target),
			)
			return admitted, nil
		}
		full = append(full, run.Target.Name)
	}
}

// room reads the records before the cluster. An attempt that starts in between is then seen in both, never in neither.
func (b *batch) room(ctx context.Context, target job.Target) (room, error) {
	key := target.NodesKey()
	if known, ok := b.rooms[key]; ok {
		return known, nil
	}
	// The fence must be read before what it guards.
	fence, err := b.Store.AdmissionFence(ctx, "cluster-"+key)
	if err != nil {
		return room{}, err
	}
	b.fences = append(b.fences, fence)
	sent, err := b.Store.SentTo(ctx, key)
	if err != nil {
		return room{}, err
	}
	var r room
	if r.Room, err = b.Survey(ctx, target); err != nil {
		r.unknown = err.Error()
		b.unreadClusters++
	} else {
		for _, record := range append(sent, b.admitted...) {
			if record.SentTo() == key {
				r.Expect(record.Run(len(record.Attempts)))
			}
		}
	}
	b.rooms[key] = r
	return r, nil
}
