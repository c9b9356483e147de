package job

import (
	"testing"
	"time"

	"github.com/chutejobs/chute/api"
)

// billedTarget has nodes, as a cluster does, or else makes machines.
type billedTarget struct {
	TargetSettings
	nodes string
}

func (t billedTarget) NodesKey() string { return t.nodes }

// startedAfter returns a job that has started on machines of $3.60 an hour, which is 1,000 microdollars a second.
func startedAfter(waited time.Duration, edit func(*Spec)) (r Record, startedAt time.Time) {
	spec := testSpec()
	spec.Targets[0].Settings, spec.Targets[0].Shapes[0].Machines[0].HourlyCost = billedTarget{}, 3.6
	if edit != nil {
		edit(&spec)
	}
	r = testArrival().Accept(spec, start)
	r.Attempts = []api.Attempt{{Number: 1, Placement: r.Next, SubmittedAt: start, StartedAt: start.Add(waited)}}
	return r, start.Add(waited)
}

func TestAnAttemptPaysForItsMachinesStartAndMinimum(t *testing.T) {
	const s = time.Second
	onCluster := func(spec *Spec) { spec.Targets[0].Settings = billedTarget{nodes: "cluster"} }
	group := func(spec *Spec) { spec.Roles[0].Replicas = 3 }
	array := func(spec *Spec) {
		spec.Array = &Array{Count: 5, Parallelism: 5}
		spec.Targets[0].Shapes[0].Machines[0] = Machine{HourlyCost: 0.9, SharedBy: 4}
	}
	member := func(spec *Spec) { spec.Packing = &Packing{Parallel: 4} }
	for name, c := range map[string]struct {
		waited, ran time.Duration
		edit        func(*Spec)
		packSize    int
		want        float64
	}{
		"one second":                       {waited: 44 * s, ran: s, want: 0.06},
		"no time at all":                   {want: 0.06},
		"one second after a slow start":    {waited: 89 * s, ran: s, want: 0.09},
		"after a long wait in line":        {waited: time.Hour, ran: 20 * s, want: 0.2},
		"one second on a cluster":          {waited: 44 * s, ran: s, edit: onCluster, want: 0.001},
		"three replicas":                   {ran: s, edit: group, want: 0.18},
		"five tasks on two machines":       {ran: s, edit: array, want: 0.12},
		"a short job in a pack of ten":     {waited: 40 * s, ran: s, edit: member, packSize: 10, want: 0.006},
		"a long job in a pack of ten":      {waited: 40 * s, ran: 100 * s, edit: member, packSize: 10, want: 0.029},
		"a long job in a pack of its own":  {waited: 40 * s, ran: 100 * s, edit: member, packSize: 1, want: 0.14},
		"a short job in a pack of its own": {ran: s, edit: member, packSize: 1, want: 0.06},
	} {
		t.Run(name, func(t *testing.T) {
			r, startedAt := startedAfter(c.waited, c.edit)
			r.charge(startedAt.Add(c.ran), c.packSize)
			requireEqual(t, c.want, r.EstimatedCost)
		})
	}
}

func TestAnAbandonedAttemptIsChargedUntilThen(t *testing.T) {
	r, _ := startedAfter(0, nil)
	abandoned := Abandon(r, start.Add(time.Hour), DefaultRetention)
	requireEqual(t, 3.6, abandoned.EstimatedCost)
	requireEqual(t, DailyCosts{"2026-01-01": 3_600_000}, abandoned.CostByDay(start.Add(100*time.Hour)))
}

func TestARunningAttemptIsDividedBetweenItsDays(t *testing.T) {
	r, _ := startedAfter(0, nil)
	r.Current().SubmittedAt, r.Current().StartedAt = start.Add(-time.Hour), start.Add(-time.Hour)
	want := DailyCosts{"2025-12-31": 3_600_000, "2026-01-01": 86_400_000, "2026-01-02": 25_200_000}
	requireEqual(t, want, r.CostByDay(start.Add(31*time.Hour)))
}

func TestTheLedgerKeepsAllOfALongMonthAndTheOneBefore(t *testing.T) {
	ledger, lastDay := NewLedger(), time.Date(2026, 3, 31, 23, 0, 0, 0, time.UTC)
	ledger.Counted["web"] = DailyCosts{"2026-01-31": 1, "2026-02-01": 2, "2026-03-01": 4, "2026-03-31": 8}
	ledger.Counted.DropOldDays(lastDay)
	requireEqual(t, DailyCosts{"2026-02-01": 2, "2026-03-01": 4, "2026-03-31": 8}, ledger.Counted["web"])
	requireEqual(t, Microdollars(12), ledger.Spent("web", lastDay))
	requireEqual(t, Microdollars(0), ledger.Spent("web", lastDay.Add(time.Hour)))
}
