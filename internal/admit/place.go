package admit

import (
	"context"
	"fmt"

	"github.com/chutejobs/chute/internal/job"
)

// Room is one snapshot of a cluster's nodes.
type Room interface {
	// Expect counts those of an attempt's pods that have no node yet.
	Expect(run job.Run)
	// Reserve counts all of an attempt's pods if they all fit, and reports whether they do.
	Reserve(run job.Run) bool
}

// Survey takes a snapshot of a cluster.
type Survey func(ctx context.Context, cluster job.Cluster) (Room, error)

// room is a snapshot, or the reason that there is none.
type room struct {
	Room
	unknown string
}

// place begins the job's attempt on the first of its targets that is not full.
func (b *batch) place(ctx context.Context, record job.Record) (job.Record, error) {
	var full []string
	for {
		admitted := job.Admit(record, full, b.Now())
		overflow, ok := record.Overflow()
		if !ok {
			return admitted, nil
		}
		run := admitted.Run(len(admitted.Attempts))
		room, err := b.room(ctx, run.Target.GKE.Cluster)
		switch {
		case err != nil:
			return job.Record{}, err
		case room.unknown != "":
			// The start deadline still moves the job on.
			admitted.Warn(fmt.Sprintf("sent to %s without knowing whether it has room: %s", run.Target.Name, room.unknown))
			return admitted, nil
		case room.Reserve(run):
			return admitted, nil
		}
		record.Next, full = overflow, append(full, run.Target.Name)
	}
}

// room reads the records before the cluster. An attempt that starts in between is then seen in both, never in neither.
func (b *batch) room(ctx context.Context, cluster job.Cluster) (room, error) {
	key := cluster.NodesKey()
	if known, ok := b.rooms[key]; ok {
		return known, nil
	}
	// The gate must be read before what it guards.
	gate, err := b.Store.Gate(ctx, "cluster-"+key)
	if err != nil {
		return room{}, err
	}
	b.gates = append(b.gates, gate)
	sent, err := b.Store.SentTo(ctx, cluster)
	if err != nil {
		return room{}, err
	}
	var r room
	if r.Room, err = b.Survey(ctx, cluster); err != nil {
		r.unknown = err.Error()
		b.unreadClusters++
	} else {
		for _, record := range append(sent, b.admitted...) {
			if to, ok := record.SentTo(); ok && to.NodesKey() == key {
				r.Expect(record.Run(len(record.Attempts)))
			}
		}
	}
	b.rooms[key] = r
	return r, nil
}
