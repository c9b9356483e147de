package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/chutejobs/chute/internal/job"
	"github.com/chutejobs/chute/internal/spec/catalog"
)

func sizes() string {
	rows := [][]string{{"Size", "CPUs", "Memory", "Disk", "Accelerator"}}
	gibibytes := func(bytes int64) string { return fmt.Sprint(bytes/humanize.GiByte, "Gi") }
	for _, size := range catalog.Sizes() {
		var accelerator string
		if a := size.Accelerator; a.Count > 0 {
			accelerator = code(fmt.Sprint(a.Type, ":", a.Count))
		}
		rows = append(
			rows,
			[]string{code(size.Name), job.FormatCPU(size.MilliCPU), gibibytes(size.Memory), gibibytes(size.Disk), accelerator},
		)
	}
	return table(rows)
}

func gpus() string {
	rows := [][]string{{"GPU", "Google's name", "Counts", "On Batch"}}
	for _, gpu := range catalog.GPUs() {
		var note string
		switch {
		case gpu.RetiredOn != "":
			note = "Google ended its support on " + gpu.RetiredOn + ", on GKE too"
		case gpu.NeedsReservation:
			note = "Needs a named reservation"
		case gpu.IsAttached():
			note = "Attached to an N1 machine"
		case gpu.OnDemandFrom == 0:
			note = "Needs Spot, flex-start or a named reservation"
		case gpu.OnDemandFrom > gpu.Counts[0]:
			note = fmt.Sprintf("Fewer than %d need Spot or flex-start", gpu.OnDemandFrom)
		}
		counts := strings.ReplaceAll(strings.Trim(fmt.Sprint(gpu.Counts), "[]"), " ", ", ")
		rows = append(rows, []string{code(gpu.Name), code(gpu.GoogleName), counts, note})
	}
	return table(rows)
}

func tpus() string {
	rows := [][]string{{"TPU", "N counts", "One host", "Several hosts"}}
	for _, tpu := range catalog.TPUs() {
		firstSlice := slices.IndexFunc(tpu.Topologies, func(topology string) bool { return tpu.Hosts(topology) > 1 })
		var single []string
		for _, topology := range tpu.Topologies[:firstSlice] {
			single = append(single, code(fmt.Sprint(tpu.Name, "-", catalog.Chips(topology)*tpu.CoresPerChip)))
		}
		rows = append(rows, []string{
			code(tpu.Name), map[int64]string{1: "chips", 2: "cores"}[tpu.CoresPerChip], strings.Join(single, ", "),
			tpu.Topologies[firstSlice] + " to " + tpu.Topologies[len(tpu.Topologies)-1],
		})
	}
	return table(rows)
}
