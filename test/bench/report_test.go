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
	"testing"
	"text/tabwriter"
	"time"
)

var out = flag.String("out", "", "write the figures to this file as JSON")

type target struct{ atLeast, atMost float64 }

var targets = map[string]target{
	"gkeThroughputRatio":   {atLeast: 0.75},
	"gkeLatencyRatio":      {atMost: 1.15},
	"writesPerJob":         {atMost: 5.5},
	"readsPerJob":          {atMost: 8},
	"historyRatio":         {atMost: 1.2},
	"batchReadsPerSecond":  {atMost: 25},
	"lostNoticeMinutes":    {atMost: 30},
	"idleReadsPerMinute":   {atMost: 20},
	"idleWritesPerMinute":  {},
	"watcherMiB":           {atMost: 200},
	"packedRatio":          {atLeast: 2},
	"packedLaunchesPerJob": {atMost: 0.01},
	"packedWritesPerJob":   {atMost: 4.2},
	"packedReadsPerJob":    {atMost: 4},
	"packedUsdPerMillion":  {atMost: 35},
	"coldStartRatio":       {atMost: 5},
	"agentMsPerJob":        {atMost: 10},
	"agentMiB":             {atMost: 64},

	"pipelineReadsGrowth":       {atMost: 1.1},
	"pipelineWritesGrowth":      {atMost: 1.1},
	"pipelineMostWritesAt1000":  {atMost: 100},
	"pipelineHandlerCpuSeconds": {atMost: 20},
}

func (t target) judge(value float64) string {
	bound, miss := fmt.Sprint("at most ", t.atMost), value-t.atMost
	if t.atLeast > 0 {
		bound, miss = fmt.Sprint("at least ", t.atLeast), t.atLeast-value
	}
	if miss > 0 {
		return fmt.Sprintf("%s\tMISSED by %.3g", bound, miss)
	}
	return bound + "\tmet"
}

var figures = map[string]float64{}

func report(key string, value float64) { figures[key] = math.Round(value*1000) / 1000 }

func TestMain(m *testing.M) {
	if m.Run(); len(figures) == 0 {
		return
	}
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "\nFIGURE\tVALUE\tTARGET\t")
	for _, key := range slices.Sorted(maps.Keys(figures)) {
		verdict := "\t"
		if t, exists := targets[key]; exists {
			verdict = t.judge(figures[key])
		}
		fmt.Fprintf(table, "%s\t%g\t%s\n", key, figures[key], verdict)
	}
	text, err := json.MarshalIndent(figures, "", "  ")
	if err == nil {
		err = table.Flush()
	}
	if err == nil && *out != "" {
		err = os.WriteFile(*out, append(text, '\n'), 0o600)
	}
	if err != nil {
		panic(err)
	}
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
