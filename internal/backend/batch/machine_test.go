package batch_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/chutejobs/chute/internal/backend/batch"
	"github.com/chutejobs/chute/test/expect"
)

func TestTheMemoryLimitLeavesTheMachineRoom(t *testing.T) {
	t.Parallel()
	for fields, want := range map[string]string{
		"":                                  "2048m",
		"resources: {cpu: 8, memory: 32Gi}": "31232m",
		"resources: {cpu: 8, memory: 30Gi}": "30720m",
		"batch: {machineType: n2-custom-8-32768}":                            "31232m",
		"resources: {memory: 32Gi}\nbatch: {machineType: 'template://ours'}": "31232m",
		// Four tasks would fill the machine, and two would not.
		"resources: {cpu: 2, memory: 8Gi}\nbatch: {machineType: e2-standard-8}\narray: {count: 9}": "7808m",
		"resources: {cpu: 2, memory: 8Gi}\nbatch: {machineType: e2-standard-8}\narray: {count: 2}": "8192m",
	} {
		options := containerOf(batch.Build(firstRun(t, fields), settings)).GetOptions()
		if !slices.Contains(strings.Fields(options), "--memory="+want) {
			t.Errorf("%q: the options are %q, want a limit of %s", fields, options, want)
		}
	}
}

func TestATypeThatTheCatalogueLacksFollowsItsFamily(t *testing.T) {
	t.Parallel()
	const ssd = ", scratch: {type: local-ssd}}"
	disks := func(size string) string {
		return `, "disks": [{"deviceName": "scratch", "newDisk": {"type": "local-ssd", "sizeGb": ` + size + `}}]`
	}
	for name, test := range map[string]struct{ more, drivers, policy string }{
		"g2-custom-8-49152":    {"}", "true", ""},
		"g2-custom-24-98304":   {ssd, "true", disks("750")},
		"a3-edgegpu-8g":        {"}", "true", ""},
		"n2-custom-10-20480":   {ssd, "false", disks("375")},
		"n2-custom-24-49152":   {ssd, "false", disks("1500")},
		"c3-standard-22-lssd":  {ssd, "false", disks("1500")},
		"m3-ultramem-32":       {ssd, "false", disks("1500")},
		"c4d-standard-32-lssd": {ssd, "false", disks("750") + `, "bootDisk": {"type": "hyperdisk-balanced"}`},
		"z9-standard-8":        {ssd, "false", disks("375")},
	} {
		t.Run(name, func(t *testing.T) {
			built := batch.Build(firstRun(t, "batch: {machineType: "+name+test.more), settings)
			equalJSON(t, built.GetAllocationPolicy().GetInstances()[0], `{"installGpuDrivers": `+test.drivers+
				`, "policy": {"machineType": "`+name+`", "provisioningModel": "STANDARD"`+test.policy+`}}`)
		})
	}
}

func TestATargetsTagsImageAndMountOptionsReachTheJob(t *testing.T) {
	t.Parallel()
	built := batch.Build(firstRun(t, "targets: [tuned]\ninputs: {A: gs://data/a}"), settings)
	expect.Equal(t, "tags", built.GetAllocationPolicy().GetTags(), []string{"jobs", "no-ingress"})
	equalJSON(t, built.GetAllocationPolicy().GetInstances()[0].GetPolicy().GetBootDisk(),
		`{"type": "pd-balanced", "image": "projects/acme/global/images/family/hardened"}`)
	options := built.GetTaskGroups()[0].GetTaskSpec().GetVolumes()[0].GetMountOptions()
	expect.Equal(t, "the last mount options", options[len(options)-3:],
		[]string{"--metadata-cache-ttl-secs=600", "--max-conns-per-host=20", "--app-name=true"})
	expect.Equal(t, "read-only", slices.Contains(options, "-o ro"), true)
}
