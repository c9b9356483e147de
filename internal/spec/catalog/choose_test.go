package catalog_test

import (
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/chutejobs/chute/internal/job"
	"github.com/chutejobs/chute/internal/spec/catalog"
)

// wish asks for CPUs and GiB of memory, and for whatever the changes add.
func wish(cpus, memory int64, changes ...func(*catalog.Wish)) catalog.Wish {
	w := catalog.Wish{Resources: job.Resources{MilliCPU: cpus * 1000, Memory: memory << 30}}
	for _, change := range changes {
		change(&w)
	}
	return w
}

func spot(w *catalog.Wish) { w.Spot = true }

func among(types ...string) func(*catalog.Wish) { return func(w *catalog.Wish) { w.Types = types } }
func ssds(n int64) func(*catalog.Wish)          { return func(w *catalog.Wish) { w.LocalSSDs = n } }
func disk(kind string) func(*catalog.Wish)      { return func(w *catalog.Wish) { w.DiskType = kind } }

func gpus(name string, count int64) func(*catalog.Wish) {
	return func(w *catalog.Wish) { w.Accelerator = job.Accelerator{Type: name, Count: count} }
}

func TestTheCheapestMachineThatFitsIsChosen(t *testing.T) {
	t.Parallel()
	// The prices are worked out from the rates for a CPU, a GiB, a GPU and a local SSD.
	const ssd = 0.08 * 375 / 730
	for name, test := range map[string]struct {
		wish  catalog.Wish
		want  string
		ssds  int64
		price float64
	}{
		"on demand":                {wish(8, 32), "e2-standard-8", 0, 8*.02181 + 32*.00292},
		"by the Spot price":        {wish(8, 32, spot), "n2d-standard-8", 0, 8*.00796 + 32*.00107},
		"by memory":                {wish(1, 100), "e2-highmem-16", 0, 16*.02181 + 128*.00292},
		"within globs":             {wish(8, 32, among("n2-*", "c2-*")), "n2-standard-8", 0, 8*.03161 + 32*.00424},
		"an exact type":            {wish(1, 2, among("c2-standard-8")), "c2-standard-8", 0, 8 * .0522},
		"without GPUs unasked for": {wish(200, 10), "n2d-highcpu-224", 0, 224*.0275 + 224*.00369},
		"local SSD rounded up":     {wish(32, 128, among("n2-*"), ssds(1)), "n2-standard-32", 4, 32*.03161 + 128*.00424 + 4*ssd},
		"local SSD is not on E2":   {wish(8, 32, ssds(3)), "n2d-standard-8", 4, 8*.0275 + 32*.00369 + 4*ssd},
		"one that takes Hyperdisk": {wish(4, 16, disk("hyperdisk-balanced")), "c3-standard-4", 0, 4*.03465 + 16*.00394},
		"attached GPUs":            {wish(4, 15, gpus("t4", 2)), "n1-standard-4", 0, 4*.03161 + 15*.00424 + 2*.35},
		"built-in GPUs":            {wish(1, 2, gpus("l4", 2)), "g2-standard-24", 0, 24*.0367 + 2*.56},
		"more CPUs for one GPU":    {wish(20, 2, gpus("l4", 1)), "g2-standard-32", 0, 32*.0367 + .56},
		"an unknown price":         {wish(1, 2, gpus("b200", 8), spot), "a4-highgpu-8g", 0, 0},
	} {
		got, err := catalog.Cheapest(catalog.Machines(nil), test.wish)
		if err != nil || got.Name != test.want || got.LocalSSDs != test.ssds || math.Abs(got.HourlyPrice-test.price) > 0.001 {
			t.Errorf("%s: Cheapest = %+v, %v; want %s with %d local SSDs at %.4f",
				name, got, err, test.want, test.ssds, test.price)
		}
	}
}

func TestAWishThatNothingMeetsNamesWhatIsInTheWay(t *testing.T) {
	t.Parallel()
	for want, w := range map[string]catalog.Wish{
		"no machine type has 500 CPUs; the most is 224":                   wish(500, 1),
		"no machine type in z9-* is in the catalogue":                     wish(1, 1, among("z9-*")),
		"no machine type in n2-* has 1 l4":                                wish(1, 1, among("n2-*"), gpus("l4", 1)),
		"no machine type with 1 v100 has 16 CPUs; the most is 8":          wish(16, 1, gpus("v100", 1)),
		"no machine type in e2-* has 375 GB of local SSD":                 wish(1, 1, among("e2-*"), ssds(1)),
		"no machine type with 1 t4 has 9000 GB of local SSD":              wish(1, 1, gpus("t4", 1), ssds(24)),
		"no machine type with 1 l4 has a disk of type pd-standard":        wish(1, 1, gpus("l4", 1), disk("pd-standard")),
		"in n2-standard-2 with 2 CPUs has 9.0 GiB of memory; the most is": wish(2, 9, among("n2-standard-2")),
	} {
		if got, err := catalog.Cheapest(catalog.Machines(nil), w); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("Cheapest(%+v) = %s, %v; want %q", w, got.Name, err, want)
		}
	}
}

func TestEveryCountOfEveryGPUHasAMachine(t *testing.T) {
	t.Parallel()
	for _, gpu := range catalog.GPUs() {
		for _, count := range gpu.Counts {
			if got, err := catalog.Cheapest(
				catalog.Machines(nil),
				wish(1, 2, gpus(gpu.Name, count)),
			); err != nil ||
				got.GPUs != count {
				t.Errorf("%d %s: Cheapest = %+v, %v", count, gpu.Name, got, err)
			}
		}
	}
}

func TestTheCatalogueIsSound(t *testing.T) {
	t.Parallel()
	listed := map[string]bool{}
	for _, m := range catalog.Machines(nil) {
		if listed[m.Name] || m.MilliCPU == 0 || m.Memory == 0 || m.SpotPrice > m.Price || !slices.IsSorted(m.LocalSSDs) {
			t.Errorf("%+v is listed twice, or cannot be", m)
		}
		listed[m.Name] = true
	}
}

func TestANewerFamilyIsChosenOnlyWhenItIsSpelledOut(t *testing.T) {
	t.Parallel()
	for _, test := range []struct {
		wish  catalog.Wish
		want  string
		price float64
	}{
		{wish(1, 2), "n1-standard-1", .0475},
		{wish(1, 2, among("*-standard-1")), "n1-standard-1", .0475},
		{wish(1, 2, among("n1-*", "t2d-*")), "t2d-standard-1", .027502 + 4*.003686},
		{wish(8, 32, among("c3*")), "c3-standard-8", .4033},
		{wish(8, 32, among("c3d-*")), "c3d-standard-8", 8*.02956 + 32*.003956},
		{wish(8, 32, among("n4-*")), "n4-standard-8", 8*.030821 + 32*.004131},
		{wish(8, 30, among("c4-*")), "c4-standard-8", 8*.03465 + 30*.003938},
		{wish(8, 900, among("m3-*")), "m3-ultramem-32", 32*.0348 + 976*.0051},
	} {
		got, err := catalog.Cheapest(catalog.Machines(nil), test.wish)
		if err != nil || got.Name != test.want || math.Abs(got.HourlyPrice-test.price) > 0.001 {
			t.Errorf("%v: Cheapest = %+v, %v; want %s at %.4f", test.wish.Types, got, err, test.want, test.price)
		}
	}
}
