package snapshot

import (
	"archive/tar"
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/chutejobs/chute/internal/job"
)

// The limits of a snapshot. Every task downloads and unpacks it.
const (
	// MaxSize is the most bytes that its files may have, before compression.
	MaxSize = 256 << 20
	// MaxEntries is the most files, folders and links.
	MaxEntries = 50_000
)

const advice = "List what the job does not need in " + ChuteIgnore + ", and pass data as an input."

func checkSize(entries []tar.Header) error {
	var total int64
	sizes := map[string]int64{}
	for i := range entries {
		total += entries[i].Size
		sizes[entries[i].Name] = entries[i].Size
	}
	if total <= MaxSize {
		return nil
	}
	return fmt.Errorf("its files have %s, and the limit is %d MiB. The largest are:\n%s%s",
		job.FormatBytes(total), MaxSize>>20, largest(sizes, job.FormatBytes), advice)
}

func checkCount(entries []tar.Header) error {
	if len(entries) <= MaxEntries {
		return nil
	}
	counts := map[string]int64{}
	for i := range entries {
		top, _, isInFolder := strings.Cut(entries[i].Name, "/")
		if !isInFolder {
			top = "."
		}
		counts[top+"/"]++
	}
	decimal := func(count int64) string { return strconv.FormatInt(count, 10) }
	return fmt.Errorf("it has more than the limit of %d files and folders. Most of the first are in:\n%s%s",
		MaxEntries, largest(counts, decimal), advice)
}

// largest returns a line for each of the few names with the greatest amounts.
func largest(amounts map[string]int64, format func(int64) string) string {
	const shown = 10
	names := slices.SortedFunc(maps.Keys(amounts), func(a, b string) int {
		return cmp.Or(cmp.Compare(amounts[b], amounts[a]), cmp.Compare(a, b))
	})
	var lines strings.Builder
	for _, name := range names[:min(len(names), shown)] {
		if amounts[name] > 0 {
			fmt.Fprintf(&lines, "  %10s  %s\n", format(amounts[name]), name)
		}
	}
	return lines.String()
}
