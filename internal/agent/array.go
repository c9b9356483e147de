package agent

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"os"
	"strconv"
	"strings"

	"github.com/chutejobs/chute/internal/agent/protocol"
)

// maxRowSize is more than Linux allows a command's variables.
const maxRowSize = 8 << 20

// taskNumber returns the backend's number for this task.
func taskNumber(variable string) (int, error) {
	if variable == "" {
		return 0, nil
	}
	number, err := strconv.Atoi(os.Getenv(variable))
	if err != nil || number < 0 {
		return 0, fmt.Errorf("%s is %q, and not the number of a task", variable, os.Getenv(variable))
	}
	return number, nil
}

// jobOfTask adds to the manifest's job its index in the array, and its row of the table.
func (a *agent) jobOfTask(ctx context.Context, task int) (protocol.Job, error) {
	job := a.manifest.Jobs[0]
	if a.manifest.Indexes == "" && a.manifest.Table == nil {
		return job, nil
	}
	index, err := nthIndex(a.manifest.Indexes, task)
	if err != nil {
		return job, err
	}
	var row protocol.Task
	if table := a.manifest.Table; table != nil {
		if err := a.read(ctx, *table, func(r io.Reader) error { return decodeRow(r, index, &row) }); err != nil {
			return job, fmt.Errorf("the task table: %w", err)
		}
	}
	job.Env = merged(job.Env, row.Env)
	job.Env["CHUTE_TASK_INDEX"] = strconv.Itoa(index)
	job.Inputs, job.Outputs = merged(job.Inputs, row.Inputs), merged(job.Outputs, row.Outputs)
	return job, nil
}

// nthIndex counts from 0 through ranges such as "0-3,7". No ranges stand for all indexes.
func nthIndex(ranges string, n int) (int, error) {
	if ranges == "" {
		return n, nil
	}
	left := n
	for span := range strings.SplitSeq(ranges, ",") {
		from, to, isRange := strings.Cut(span, "-")
		if !isRange {
			to = from
		}
		first, firstErr := strconv.Atoi(from)
		last, lastErr := strconv.Atoi(to)
		if firstErr != nil || lastErr != nil || last < first {
			return 0, fmt.Errorf("%q is not a range of indexes", span)
		}
		if left <= last-first {
			return first + left, nil
		}
		left -= last - first + 1
	}
	return 0, fmt.Errorf("there is no index for task %d in %s", n, ranges)
}

func decodeRow(table io.Reader, index int, row *protocol.Task) error {
	lines := bufio.NewScanner(table)
	lines.Buffer(make([]byte, 64<<10), maxRowSize)
	for i := 0; lines.Scan(); i++ {
		if i == index {
			return json.Unmarshal(lines.Bytes(), row)
		}
	}
	if err := lines.Err(); err != nil {
		return err
	}
	return fmt.Errorf("there is no row for index %d", index)
}

func merged[V any](base, additions map[string]V) map[string]V {
	all := map[string]V{}
	maps.Copy(all, base)
	maps.Copy(all, additions)
	return all
}
