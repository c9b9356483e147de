package triggerlimit

import (
	"testing"
	"time"

	"github.com/chutejobs/chute/internal/job"
)

func TestNext(t *testing.T) {
	t.Parallel()
	now := time.Date(2026, 1, 2, 3, 0, 0, 0, time.UTC)
	held, forgiven := job.Pause{Limit: 10, Held: true}, job.Pause{CountsFrom: now.Add(-time.Minute)}
	for name, tc := range map[string]struct {
		before       job.Pause
		limit, count int64
		holding      bool
		want         job.Pause
	}{
		"at the bound":                     {job.Pause{}, 10, 10, false, job.Pause{}},
		"past the bound":                   {job.Pause{}, 10, 11, false, job.Pause{Limit: 10}},
		"the first job waits":              {job.Pause{Limit: 10}, 10, 12, true, held},
		"time alone frees no waiting job":  {held, 10, 0, true, held},
		"time ends a pause that held none": {job.Pause{Limit: 10}, 10, 3, false, job.Pause{}},
		"raised far enough":                {held, 20, 12, true, job.Pause{}},
		"raised too little":                {held, 11, 12, true, held},
		"the waiting jobs were cancelled":  {held, 10, 12, false, job.Pause{CountsFrom: now}},
		"forgiveness lasts":                {forgiven, 10, 0, false, forgiven},
		"forgiveness is forgotten":         {job.Pause{CountsFrom: now.Add(-window)}, 10, 0, false, job.Pause{}},
	} {
		if got := next(tc.before, tc.limit, tc.count, tc.holding, now); got != tc.want {
			t.Errorf("%s: got %+v, want %+v", name, got, tc.want)
		}
	}
}
