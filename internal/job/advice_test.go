package job

import (
	"testing"
	"time"

	"github.com/chutejobs/chute/api"
)

func TestPackIsSuggestedOnlyForManyShortJobsThatRunAlone(t *testing.T) {
	begun := time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	jobs := func(n int, ran time.Duration, packing *Packing) (records []Record) {
		for range n {
			r := Record{Spec: &Spec{Roles: []Role{{Replicas: 1}}, Packing: packing}}
			r.State, r.Source.Rule = api.Succeeded, "r"
			r.Attempts = []api.Attempt{{StartedAt: begun, FinishedAt: begun.Add(ran)}}
			records = append(records, r)
		}
		return records
	}
	for name, c := range map[string]struct {
		records []Record
		want    bool
	}{
		"ten short jobs":          {jobs(10, time.Second, nil), true},
		"too few":                 {jobs(9, time.Second, nil), false},
		"long ones":               {jobs(10, time.Minute, nil), false},
		"some long ones":          {append(jobs(10, time.Second, nil), jobs(3, time.Hour, nil)...), false},
		"a rule that packs today": {append(jobs(1, time.Second, &Packing{}), jobs(10, time.Second, nil)...), false},
	} {
		if advice := PackAdvice(c.records)["r"]; (advice != "") != c.want {
			t.Errorf("%s: the advice is %q", name, advice)
		}
	}
}
