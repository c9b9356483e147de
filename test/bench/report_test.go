// Package bench measures what Chute costs over calling a backend directly. `make bench` runs it.
//
// Each benchmark is one experiment of a fixed size, so it runs with -benchtime 1x.
package bench

import (
	"cmp"
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"math"
	"os"
	"slices"
	"strings"
	"testing"
	"text/tabwriter"
	"time"

	"github.com/chutejobs/chute/test/expect"
)

var out = flag.String("out", "", "write the figures to this file as JSON")

type target struct{ atLeast, atMost float64 }

var targets = map[string]target{
	"gkeThroughputRatioToPodEnd": {atLeast: 0.7},
	"writesPerJob":               {atMost: 5.5},
	"readsPerJob":                {atMost: 8},
	"historyRatio":               {atMost: 1.2},
	"batchReadsPerSecond":        {atMost: 25},
	"lostNoticeMinutes":          {atMost: 30},
	"idleReadsPerMinute":         {atMost: 20},
	"idleWritesPerMinute":        {},
	"watcherMiB":                 {atMost: 200},
	"packedRatio":                {atLeast: 2},
	"packedLaunchesPerJob":       {atMost: 0.01},
	"packedWritesPerJob":         {atMost: 4.2},
	"packedReadsPerJob":          {atMost: 4},
	"packedUsdPerMillion":        {atMost: 35},
	"coldStartRatio":             {atMost: 8},
	"agentMsPerJob":              {atMost: 10},
	"agentMiB":                   {atMost: 64},

	"roundTripsToCreate": {atMost: 2},
	"roundTripsToEvent":  {atMost: 3},
	"limitedQueueRatio":  {atLeast: 0.7},
	"arrayReadsGrowth":   {atMost: 1.5},
	"arrayWritesGrowth":  {atMost: 1.5},

	"pipelineReadsGrowth":       {atMost: 1.1},
	"pipelineWritesGrowth":      {atMost: 1.1},
	"pipelineMostWritesAt1000":  {atMost: 100},
	"pipelineHandlerCpuSeconds": {atMost: 20},
}

func (t target) isMetBy(value float64) bool {
	if t.atLeast > 0 {
		return value >= t.atLeast
	}
	return value <= t.atMost
}

func (t target) String() string {
	if t.atLeast > 0 {
		return fmt.Sprint("at least ", t.atLeast)
	}
	return fmt.Sprint("at most ", t.atMost)
}

var figures = map[string]float64{}

func report(key string, value float64) { figures[key] = math.Round(value*1000) / 1000 }

// missed returns the keys whose figures miss their targets. In a whole run, so does a figure that nothing reported.
func missed(figures map[string]float64, isWholeRun bool) (keys []string) {
	for _, key := range slices.Sorted(maps.Keys(targets)) {
		if value, isMeasured := figures[key]; isMeasured && !targets[key].isMetBy(value) || !isMeasured && isWholeRun {
			keys = append(keys, key)
		}
	}
	return keys
}

func TestAMissedTargetIsFound(t *testing.T) {
	some := map[string]float64{"packedRatio": 1.9, "writesPerJob": 5.5, "readsPerJob": 8.1, "agentMiB": math.NaN(), "other": 1}
	expect.Equal(t, "missed", missed(some, false), []string{"agentMiB", "packedRatio", "readsPerJob"})
	expect.Equal(t, "missed in a whole run", len(missed(some, true)), len(targets)-1)
}

func TestMain(m *testing.M) {
	if m.Run(); len(figures) == 0 {
		return
	}
	if err := publishFigures(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	if keys := missed(figures, flag.Lookup("test.bench").Value.String() == "."); len(keys) > 0 {
		fmt.Fprintln(os.Stderr, "missed targets:", strings.Join(keys, ", "))
		os.Exit(1)
	}
}

func publishFigures() error {
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "\nFIGURE\tVALUE\tTARGET\t")
	for _, key := range slices.Sorted(maps.Keys(figures)) {
		switch t, hasTarget := targets[key]; {
		case !hasTarget:
			fmt.Fprintf(table, "%s\t%g\t\t\n", key, figures[key])
		case t.isMetBy(figures[key]):
			fmt.Fprintf(table, "%s\t%g\t%s\tmet\n", key, figures[key], t)
		default:
			fmt.Fprintf(table, "%s\t%g\t%s\tMISSED\n", key, figures[key], t)
		}
	}
	if err := table.Flush(); err != nil || *out == "" {
		return err
	}
	text, err := json.MarshalIndent(figures, "", "  ")
	if err != nil {
		return err
	}
	return os.WriteFile(*out, append(text, '\n'), 0o600)
}

// percentile is by nearest rank.
func percentile[T cmp.Ordered](samples []T, p float64) T {
	return slices.Sorted(slices.Values(samples))[int(math.Ceil(p/100*float64(len(samples))))-1]
}

func milliseconds(d time.Duration) float64 { return d.Seconds() * 1000 }

func reportSpread(key string, samples []time.Duration) {
	report(key+"P50Ms", milliseconds(percentile(samples, 50)))
	report(key+"P99Ms", milliseconds(percentile(samples, 99)))
}
