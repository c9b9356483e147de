package quota

import (
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/chutejobs/chute/internal/job"
)

func claim(cpu, l4, a100 int64) job.Amounts {
	c := job.Amounts{"jobs": 1, "cpu": cpu * 1000, "memory": 1, "l4": l4, "a100": a100}
	maps.DeleteFunc(c, func(_ string, amount int64) bool { return amount == 0 })
	return c
}

func TestATurn(t *testing.T) {
	limits := Limits{"cpu": 16000, "l4": 4, "a100": 2}
	for _, c := range []struct {
		behavior string
		held     job.Amounts
		line     []job.Amounts
		want     []Verdict
	}{
		{"what is admitted counts at once", nil, []job.Amounts{claim(8, 0, 0), claim(8, 0, 0), claim(1, 0, 0)}, []Verdict{Admit, Admit, HoldAll}},
		{"jobs pass a head that wants a full GPU type", claim(8, 4, 0), []job.Amounts{claim(12, 1, 0), claim(4, 0, 0), claim(4, 0, 1)}, []Verdict{HoldLane, Admit, Admit}},
		{"a small job does not take what a large one waits for", claim(1, 2, 0), []job.Amounts{claim(1, 4, 1), claim(1, 0, 1)}, []Verdict{HoldLane, HoldLane}},
		{"once its GPUs are free, nobody passes it", claim(8, 0, 0), []job.Amounts{claim(12, 1, 0)}, []Verdict{HoldAll}},
		{"a job above a lowered limit holds up nobody", nil, []job.Amounts{claim(32, 0, 0), claim(1, 8, 0), claim(1, 1, 0)}, []Verdict{Skip, Skip, Admit}},
		{"use above a lowered limit admits nothing", claim(20, 0, 0), []job.Amounts{claim(1, 0, 0)}, []Verdict{HoldAll}},
	} {
		t.Run(c.behavior, func(t *testing.T) {
			pass := NewAdmissionPass(limits, c.held)
			var got []Verdict
			for _, each := range c.line {
				got = append(got, pass.Offer(each))
			}
			if diff := cmp.Diff(c.want, got); diff != "" {
				t.Error(diff)
			}
		})
	}
}

// In each round the oldest running job ends, and small ones without end stand behind the large one.
func TestSmallJobsCannotStarveALargeOne(t *testing.T) {
	limits := Limits{"jobs": 12, "cpu": 16000, "l4": 4, "a100": 2}
	for seed := range uint64(500) {
		random := rand.New(rand.NewPCG(seed, 0))
		large := claim(1+random.Int64N(16), random.Int64N(5), random.Int64N(3))
		var running []job.Amounts
		held := job.Amounts{}
		offerSmall := func(pass *AdmissionPass) {
			for range 20 {
				small := claim(1, random.Int64N(4)/3, random.Int64N(4)/3)
				switch pass.Offer(small) {
				case Admit:
					running = append(running, small)
					held.Add(small, 1)
				case HoldAll:
					return
				}
			}
		}
		offerSmall(NewAdmissionPass(limits, held))
		for round := 0; ; round++ {
			pass := NewAdmissionPass(limits, held)
			verdict := pass.Offer(large)
			if verdict == Admit {
				break
			}
			if round > 24 {
				t.Fatalf("seed %d: %v still waits after all running jobs have been replaced twice", seed, large)
			}
			if verdict != HoldAll {
				offerSmall(pass)
			}
			if excess := limits.Excess(held); excess != "" {
				t.Fatalf("seed %d: what is held %s", seed, excess)
			}
			held.Add(running[0], -1)
			running = slices.Delete(running, 0, 1)
		}
	}
}

func TestAShortageReadsPlainly(t *testing.T) {
	limits := Limits{"jobs": 50, "cpu": 16000, "memory": 64 << 30, "l4": 16}
	for want, c := range map[string][2]job.Amounts{
		"needs 4 l4; 14 of 16 in use":                           {claim(8, 4, 0), claim(16, 14, 0)},
		"needs 8 CPU; 8.5 of 16 in use":                         {claim(8, 0, 0), {"cpu": 8500}},
		"needs 32 GiB of memory; 48 GiB of 64 GiB in use":       {{"memory": 32 << 30}, {"memory": 48 << 30}},
		"needs a place among the queue's jobs; 50 of 50 in use": {claim(1, 0, 0), {"jobs": 50}},
		"needs 32 l4, and the limit is 16":                      {claim(1, 32, 0), nil},
		"":                                                      {claim(1, 0, 8), nil},
	} {
		if got := limits.Shortage(c[0], c[1]); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestAccountsNeverGoBelowZero(t *testing.T) {
	usage := UsageByStage{
		job.StageUsed:      {"l4": 5, "cpu": 1},
		job.StagePipelined: {"l4": 2, "a100": 1},
		job.StageReleasing: {"l4": 1, "a100": 4},
	}
	want := []Account{
		{Resource: "cpu", Used: 1},
		{Resource: "a100", Limit: new(int64(8)), Pipelined: 1, Releasing: 4, Idle: new(int64(4)), FutureIdle: new(int64(7))},
		{
			Resource:   "l4",
			Limit:      new(int64(4)),
			Used:       5,
			Pipelined:  2,
			Releasing:  1,
			Idle:       new(int64(0)),
			FutureIdle: new(int64(0)),
		},
	}
	if diff := cmp.Diff(want, usage.Accounts(Limits{"l4": 4, "a100": 8})); diff != "" {
		t.Error(diff)
	}
}
