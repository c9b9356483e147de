package catalog_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/chutejobs/chute/internal/spec/catalog"
)

func TestSpellingsOfAnAccelerator(t *testing.T) {
	t.Parallel()
	// A TPU's count is that of one host.
	for want, spellings := range map[catalog.Accelerator][]string{
		{Type: "l4", Count: 1}:                               {"l4", "nvidia-l4", " L4 ", "l4:1", "gpu:l4", "gpu-l4"},
		{Type: "l4", Count: 1, Spot: true}:                   {"l4:spot", "gpu:L4:Spot"},
		{Type: "h100", Count: 8}:                             {"h100-80gb-8", "gpu:h100x8"},
		{Type: "rtx-pro-6000", Count: 1}:                     {"rtx-pro-6000"},
		{Type: "l4", Count: 2}:                               {"L4:2", "l4x2", "l4 x 2", "nvidia-l4: 2"},
		{Type: "t4", Count: 4}:                               {"t4:4", "tesla-t4:4", "nvidia-tesla-t4x4"},
		{Type: "v100", Count: 8}:                             {"v100:8"},
		{Type: "a100", Count: 16}:                            {"a100:16", "a100-40gb:16"},
		{Type: "a100-80gb", Count: 8}:                        {"a100-80gb:8", "A100-80GBx8"},
		{Type: "h100", Count: 1}:                             {"h100", "h100-80gb", "nvidia-h100-80gb"},
		{Type: "rtx-pro-6000", Count: 2}:                     {"rtx-pro-6000x2", "rtx-pro-6000-2"},
		{Type: "v3", Count: 4, Topology: "2x2"}:              {"v3-8"},
		{Type: "v3", Count: 4, Topology: "4x4"}:              {"v3-32"},
		{Type: "v4", Count: 4, Topology: "2x2x1"}:            {"v4-8", "tpu-v4-8"},
		{Type: "v4", Count: 4, Topology: "4x8x8"}:            {"v4-512"},
		{Type: "v5p", Count: 4, Topology: "2x2x4"}:           {"v5p-32", "v5p-2x2x4"},
		{Type: "v5p", Count: 4, Topology: "16x16x24"}:        {"v5p-12288"},
		{Type: "v3", Count: 4, Topology: "32x64"}:            {"v3-4096"},
		{Type: "v4", Count: 4, Topology: "16x16x16"}:         {"v4-8192", "tpu:v4-16x16x16"},
		{Type: "v5p", Count: 4, Topology: "4x4x28"}:          {"v5p-896"},
		{Type: "v5p", Count: 4, Topology: "8x8x28"}:          {"v5p-3584"},
		{Type: "v5p", Count: 4, Topology: "16x20x28"}:        {"v5p-17920"},
		{Type: "tpu7x", Count: 4, Topology: "12x12x16"}:      {"tpu7x-4608"},
		{Type: "v5e", Count: 4, Topology: "2x4"}:             {"v5e-8-multihost", "v5litepod-2x4-multihost"},
		{Type: "v6e", Count: 4, Topology: "2x4", Spot: true}: {"v6e-8-multihost:spot"},
		{Type: "v5e", Count: 1, Topology: "1x1"}:             {"v5e-1"},
		{Type: "v5e", Count: 8, Topology: "2x4"}:             {"v5e-8", "v5litepod-8", "V5E:8", "v5e-2x4"},
		{Type: "v6e", Count: 4, Topology: "4x4"}:             {"v6e-16", "v6e-4x4"},
		{Type: "tpu7x", Count: 4, Topology: "2x2x2"}:         {"tpu7x-16", "7x-2x2x2"},
		{Type: "tpu7x", Count: 4, Topology: "8x16x16"}:       {"tpu7x-4096"},
	} {
		written, _ := want.MarshalText()
		for _, text := range append(spellings, string(written)) {
			var got catalog.Accelerator
			if err := got.UnmarshalText([]byte(text)); err != nil || got != want {
				t.Errorf("%q is %+v (%v), want %+v", text, got, err, want)
			}
		}
	}
}

func TestAnImpossibleAcceleratorIsRefusedWithTheValidOnes(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]string{
		"l4:3":                    "no machine has 3 of l4; the counts are 1, 2, 4, 8",
		"l4:0":                    "the counts are 1, 2, 4, 8",
		"l4:99999999999999999999": "the counts are 1, 2, 4, 8",
		"h200":                    "no machine has 1 of h200; the counts are 8",
		"v5e":                     "v5e-N counts chips, and N is one of 1, 4, 8, 16, 32, 64, 128, 256",
		"v6e-2":                   "v6e-N counts chips",
		"v4-4":                    "v4-N counts cores, and N is one of 8, 16, 32, 64, 128, 256",
		"v3-16":                   "N is one of 8, 32, 64",
		"v6e-3x3":                 "v6e has no topology 3x3; it has 1x1, 2x2, 2x4, 4x4, 4x8, 8x8, 8x16, 16x16",
		"v5e-0x0":                 "v5e has no topology 0x0",
		"v5p-8x4x4":               "v5p has no topology 8x4x4; it has 2x2x1, 2x2x2",
		"v5e-4-multihost":         "v5e-4 is always one host",
		"v4-16x16x20":             "with at most 4096 chips",
		"gpu:v5e-8":               "is not an accelerator",
		"h1000":                   "h100",
		"":                        "is not an accelerator",
	} {
		if err := new(catalog.Accelerator).UnmarshalText([]byte(text)); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%q: %v, want %q", text, err, want)
		}
	}
}
