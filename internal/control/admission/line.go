package admission

import (
	"context"
	"slices"
	"strings"

	"github.com/chutejobs/chute/internal/job"
)

// firstPage is small because most passes admit one job. Each later page is larger.
const firstPage = 2

// lane is the part of a lane that has been read and not yet answered. It is never empty.
type lane struct {
	jobs []job.Record
	// pageSize is that of the last read, or 0 if that reached the lane's end.
	pageSize int
}

// line is a queue's lanes, in the order of their first jobs. Only the front of
// each is read, so a pass costs the same however many jobs wait.
type line []lane

func newLane(jobs []job.Record, pageSize int) lane {
	if len(jobs) < pageSize {
		pageSize = 0
	}
	return lane{jobs, pageSize}
}

func readLine(ctx context.Context, store Store, queue string) (line, error) {
	var (
		l     line
		after *job.Record
	)
	for {
		jobs, err := store.NextLane(ctx, queue, after, firstPage)
		if len(jobs) == 0 {
			return l.sorted(), err
		}
		l = append(l, newLane(jobs, firstPage))
		after = &jobs[0]
	}
}

func (l line) first() job.Record { return l[0].jobs[0] }

// advance drops the first job.
func (l line) advance(ctx context.Context, store Store) (line, error) {
	front := &l[0]
	if len(front.jobs) > 1 || front.pageSize == 0 {
		front.jobs = front.jobs[1:]
		return l.sorted(), nil
	}
	pageSize := min(4*front.pageSize, batchJobs)
	jobs, err := store.Behind(ctx, &front.jobs[0], pageSize)
	*front = newLane(jobs, pageSize)
	return l.sorted(), err
}

func (l line) sorted() line {
	l = slices.DeleteFunc(l, func(each lane) bool { return len(each.jobs) == 0 })
	slices.SortFunc(l, func(a, b lane) int { return strings.Compare(a.jobs[0].Rank(), b.jobs[0].Rank()) })
	return l
}
