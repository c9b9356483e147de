package packs

import (
	"context"
	"encoding/json"
	"errors"
	"slices"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/agent/protocol"
	"github.com/chutejobs/chute/internal/gcp/logwriter"
	"github.com/chutejobs/chute/internal/job"
)

// endings holds what reports say, by the job's id. Of two for one job, the first that applies stands.
type endings map[string][]reported

type reported struct {
	protocol.Ending
	report int
}

// apply returns a member's record after its ending, and reports whether it has one that applies.
func (e endings) apply(p *Packs, pack *job.Record, member job.Record) (job.Record, bool) {
	for _, each := range e[member.ID] {
		if ended, applies := job.EndInPack(member, pack, each.report, each.Ending, p.Now()); applies {
			return ended, true
		}
	}
	return member, false
}

// Collect takes a new object of the work bucket and, if it is a pack's report, ends the jobs that it tells of.
// An error means that the notification should be delivered again.
func (p *Packs) Collect(ctx context.Context, at api.Location) error {
	id, isReport := protocol.PackOf(at.Name)
	if !isReport || at.Name == protocol.ReportName(id, 0) {
		return nil
	}
	found, err := p.Store.GetAll(ctx, []string{id})
	pack := found[id]
	if err != nil || !pack.IsPack() || at.Bucket != pack.Spec.Agent.Bucket {
		return err
	}
	byJob := endings{}
	if err := p.readReport(ctx, &pack, at.Name, byJob); err != nil {
		return err
	}
	ids := slices.DeleteFunc(slices.Clone(pack.Spec.Pack.Members), func(id string) bool { return byJob[id] == nil })
	members, err := p.readAll(ctx, ids)
	if err != nil {
		return err
	}
	return p.update(ctx, members, func(member job.Record) (job.Record, bool) { return byJob.apply(p, &pack, member) })
}

// readReport adds a report's endings. One that is torn or not the pack's is left out: no report is no success.
func (p *Packs) readReport(ctx context.Context, pack *job.Record, name string, byJob endings) error {
	content, err := p.Objects.Read(ctx, workObject(pack, name), 0, protocol.MaxReportSize)
	if err != nil && !errors.Is(err, job.ErrNoObject) {
		return err
	}
	var report protocol.Report
	if json.Unmarshal(content, &report) != nil || name != protocol.ReportName(report.Pack, report.Number) {
		p.Log.WarnContext(ctx, "ignored a report that cannot be read", logwriter.JobID, pack.ID, "object", name)
		return nil //nolint:nilerr // Delivering it again would not fix it.
	}
	for _, ending := range report.Endings {
		byJob[ending.Job] = append(byJob[ending.Job], reported{ending, report.Number})
	}
	return nil
}

// Release gives an outcome to each job that an ended pack still has.
func (p *Packs) Release(ctx context.Context, pack *job.Record) error {
	members, err := p.Store.InPack(ctx, pack.ID, len(pack.Spec.Pack.Members))
	if err != nil || len(members) == 0 {
		return err
	}
	// A notification may be late, so only the bucket can say that a job has no report.
	names, err := p.Objects.Names(ctx, workObject(pack, protocol.ReportsFolder(pack.ID)))
	if err != nil {
		return err
	}
	byJob := endings{}
	for _, name := range names {
		if err := p.readReport(ctx, pack, name, byJob); err != nil {
			return err
		}
	}
	unreported := map[string]bool{}
	for _, member := range members {
		unreported[member.ID] = byJob[member.ID] == nil
	}
	suspects := pack.Suspects(unreported)
	return p.update(ctx, members, func(member job.Record) (job.Record, bool) {
		if ended, applies := byJob.apply(p, pack, member); applies || member.InPack() != pack.ID {
			return ended, applies
		}
		return job.LeavePack(member, pack, slices.Contains(suspects, member.ID), p.Now()), true
	})
}

// Withdraw tells the agent that a member is cancelled, and reports whether the member is then sure never to start.
// Otherwise the agent stops it, and says so in a report.
func (p *Packs) Withdraw(ctx context.Context, member *job.Record) (bool, error) {
	pack := member.InPack()
	if err := p.Objects.Create(ctx, workObject(member, protocol.CancelsFolder(pack)+member.ID), nil); err != nil {
		return false, err
	}
	_, err := p.Objects.Read(ctx, workObject(member, protocol.ReportName(pack, 0)), 0, 1)
	if errors.Is(err, job.ErrNoObject) {
		return true, nil
	}
	return false, err
}

// IsEmpty reports whether a pack has no job left.
func (p *Packs) IsEmpty(ctx context.Context, pack string) (bool, error) {
	members, err := p.Store.InPack(ctx, pack, 1)
	return err == nil && len(members) == 0, err
}

func workObject(record *job.Record, name string) api.Location {
	return api.Location{Bucket: record.Spec.Agent.Bucket, Name: name}
}
