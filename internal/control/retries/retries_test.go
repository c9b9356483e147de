package retries_test

import (
	"context"
	"testing"
	"time"

	"github.com/chutejobs/chute/internal/control/retries"
	"github.com/chutejobs/chute/internal/job"
	"github.com/chutejobs/chute/test/expect"
)

type records map[string]job.Record

func (r records) GetAll(context.Context, []string) (map[string]job.Record, error) { return r, nil }

func (r records) add(id, retryOf string, second int64) {
	var record job.Record
	record.ID, record.RetryOf, record.CreatedAt = id, retryOf, time.Unix(second, 0)
	r[id] = record
}

func TestEarlierStopsWhereALinkCannotBeTrusted(t *testing.T) {
	all := records{}
	all.add("first", "expired", 1)
	all.add("second", "first", 2)
	all.add("third", "second", 2)
	all.add("fourth", "third", 3)
	all.add("of-a-reused-id", "fourth", 2)
	all.add("loop", "back", 1)
	all.add("back", "loop", 1)
	for _, test := range []struct {
		from  string
		limit int
		want  []string
	}{
		{"fourth", 9, []string{"third", "second", "first"}},
		{"fourth", 2, []string{"third", "second"}},
		{"of-a-reused-id", 9, nil},
		{"loop", 9, []string{"back"}},
	} {
		earlier, err := retries.Earlier(t.Context(), all, all[test.from], test.limit)
		expect.NoError(t, err)
		var ids []string
		for _, r := range earlier {
			ids = append(ids, r.ID)
		}
		expect.Equal(t, "the jobs before "+test.from, ids, test.want)
	}
}
