package bench

import (
	"slices"
	"testing"
	"time"
)

// keepDataInMemory is for a comparison with the bare loop. The test cluster's etcd never waits for the disk,
// while the stand-ins sync every write, so on a disk only Chute's side would pay for it. It needs Linux.
func keepDataInMemory(b *testing.B) {
	b.Helper()
	b.Setenv("TMPDIR", "/dev/shm")
}

// alternate runs the sides in turn, so that a busy moment of the machine falls on all. It returns each side's times.
func alternate(b *testing.B, trials int, sides ...func() time.Duration) [][]time.Duration {
	b.Helper()
	times := make([][]time.Duration, len(sides))
	for range trials {
		for i, run := range sides {
			times[i] = append(times[i], run())
		}
	}
	b.Log("the times of each side:", times)
	return times
}

// reportRatio reports the median of the trials' ratios, and the lowest and highest.
func reportRatio(key string, over, under []time.Duration) {
	ratios := make([]float64, len(over))
	for i := range ratios {
		ratios[i] = over[i].Seconds() / under[i].Seconds()
	}
	report(key, percentile(ratios, 50))
	report(key+"Low", slices.Min(ratios))
	report(key+"High", slices.Max(ratios))
}
