package resolve_test

import "testing"

func TestAnAcceleratorCanAskForSpot(t *testing.T) {
	t.Parallel()
	machine, _, err := resolvePod(t, plainCluster, `resources: {accelerator: "l4:spot"}`)
	if err != nil || !machine.Spot || machine.Accelerator.Type != "l4" {
		t.Errorf("got %+v (%v), want an l4 on Spot", machine.Resources, err)
	}
}
