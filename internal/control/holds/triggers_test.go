package holds

import (
	"testing"
	"time"

	"github.com/chutejobs/chute/internal/job"
)

func TestNext(t *testing.T) {
	t.Parallel()
	now := time.Date(2026, 1, 2, 3, 0, 0, 0, time.UTC)
	held, forgiven := job.TriggerPause{Limit: 10, Held: true}, job.TriggerPause{CountsFrom: now.Add(-time.Minute)}
	for name, tc := range map[string]struct {
		before       job.TriggerPause
		limit, count int64
		holding      bool
		want         job.TriggerPause
	}{
		"at the bound":                     {job.TriggerPause{}, 10, 10, false, job.TriggerPause{}},
		"past the bound":                   {job.TriggerPause{}, 10, 11, false, job.TriggerPause{Limit: 10, Since: now}},
		"the first job waits":              {job.TriggerPause{Limit: 10}, 10, 12, true, held},
		"time alone frees no waiting job":  {held, 10, 0, true, held},
		"time ends a pause that held none": {job.TriggerPause{Limit: 10}, 10, 3, false, job.TriggerPause{}},
		"raised far enough":                {held, 20, 12, true, job.TriggerPause{}},
		"raised too little":                {held, 11, 12, true, held},
		"the waiting jobs were cancelled":  {held, 10, 12, false, job.TriggerPause{CountsFrom: now}},
		"forgiveness lasts":                {forgiven, 10, 0, false, forgiven},
		"forgiveness is forgotten":         {job.TriggerPause{CountsFrom: now.Add(-window)}, 10, 0, false, job.TriggerPause{}},
	} {
		if got := next(tc.before, tc.limit, tc.count, tc.holding, now); got != tc.want {
			t.Errorf("%s: got %+v, want %+v", name, got, tc.want)
		}
	}
}
