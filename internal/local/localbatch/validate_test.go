package localbatch_test

import (
	"fmt"
	"strings"
	"testing"

	"cloud.google.com/go/batch/apiv1/batchpb"
	"google.golang.org/protobuf/encoding/protojson"

	"github.com/chutejobs/chute/internal/local/localbatch"
	"github.com/chutejobs/chute/test/expect"
)

const parent = "projects/p/locations/us-central1"

// parts are fields to add to a valid job, as Batch's REST API spells them, each with a comma after it.
type parts struct{ job, group, task, allocation, machine string }

func create(t *testing.T, id, script string, p parts) *batchpb.CreateJobRequest {
	t.Helper()
	req := &batchpb.CreateJobRequest{Parent: parent, JobId: id, Job: new(batchpb.Job)}
	expect.NoError(t, protojson.Unmarshal(fmt.Appendf(nil, `{%s
		"taskGroups": [{%s "taskSpec": {%s "runnables": [{"container": {"imageUri": "alpine", "commands": ["sh", "-c", %q]}}]}}],
		"allocationPolicy": {%s "instances": [{"policy": {%s "machineType": "n2-standard-2"}}]}}`,
		p.job, p.group, p.task, script, p.allocation, p.machine), req.GetJob()))
	return req
}

func TestWhatBatchRefusesIsRefused(t *testing.T) {
	t.Parallel()
	expect.NoError(t, localbatch.Validate(create(t, "a", "true", parts{})))
	for _, id := range []string{"A", "1a", "a-", strings.Repeat("a", 64)} {
		if localbatch.Validate(create(t, id, "true", parts{})) == nil {
			t.Errorf("the id %q is taken", id)
		}
	}
	for want, p := range map[string]parts{
		`label "A"`:             {job: `"labels": {"A": "a"},`},
		`label "goog-a"`:        {allocation: `"labels": {"goog-a": "a"},`},
		`"a"="b/c"`:             {job: `"labels": {"a": "b/c"},`},
		"topic's full name":     {job: `"notifications": [{"pubsubTopic": "t"}],`},
		"100,000":               {group: `"taskCount": 100001,`},
		"5,000":                 {group: `"parallelism": 5001,`},
		"taskCountPerNode":      {group: `"taskCountPerNode": 21,`},
		"1,000 machines":        {group: `"taskCount": 1001, "requireHostsFile": true,`},
		"1 MB":                  {task: `"environment": {"variables": {"A": "` + strings.Repeat("a", 1e6) + `"}},`},
		"maxRetryCount":         {task: `"maxRetryCount": 11,`},
		"one lifecycle":         {task: `"lifecyclePolicies": [{}, {}],`},
		"secret's version":      {task: `"environment": {"secretVariables": {"A": "token"}},`},
		"under /mnt/disks/":     {task: `"volumes": [{"gcs": {"remotePath": "b"}, "mountPath": "/data"}],`},
		"remote path":           {task: `"volumes": [{"gcs": {"remotePath": "gs://b"}, "mountPath": "/mnt/disks/a"}],`},
		"device name":           {task: `"volumes": [{"deviceName": "d", "mountPath": "/mnt/disks/a"}],`},
		"cannot satisfy":        {task: `"computeResource": {"cpuMilli": 2001},`},
		"compute_resource":      {task: `"computeResource": {"memoryMib": 8193},`},
		"shell injection":       {task: `"volumes": [{"gcs": {"remotePath": "b"}, "mountPath": "/mnt/disks/a", "mountOptions": ["-o rw,allow_other"]}],`},
		"one region, or zones":  {allocation: `"location": {"allowedLocations": ["regions/us-central1", "zones/us-central1-a"]},`},
		"given as URLs":         {allocation: `"network": {"networkInterfaces": [{"network": "default"}]},`},
		"image of 30 GB":        {machine: `"bootDisk": {"sizeGb": 29},`},
		"not in us-central1":    {allocation: `"location": {"allowedLocations": ["zones/europe-west4-a"]},`},
		"needs a network":       {allocation: `"network": {"networkInterfaces": [{"noExternalIpAddress": true}]},`},
		"Spot machines":         {machine: `"provisioningModel": "SPOT", "reservation": "r",`},
		"NO_RESERVATION":        {machine: `"provisioningModel": "FLEX_START",`},
		"is not a GPU":          {machine: `"accelerators": [{"type": "tpu-v5e", "count": 1}],`},
		"RFC 1035":              {allocation: `"tags": ["No"],`},
		"one of Batch's images": {machine: `"bootDisk": {"image": "debian-12"},`},
		"multiples of 375 GB":   {machine: `"disks": [{"newDisk": {"type": "local-ssd", "sizeGb": 400}}],`},
	} {
		if err := localbatch.Validate(create(t, "a", "true", p)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("Validate = %v, want an error with %q", err, want)
		}
	}
}

func TestAMachineIsHeldToItsFamilysRules(t *testing.T) {
	t.Parallel()
	disk := func(kind string, size int) string {
		return fmt.Sprintf(`"disks": [{"newDisk": {"type": %q, "sizeGb": %d}}],`, kind, size)
	}
	for _, test := range []struct{ machineType, machine, want string }{
		{"n2-custom-24-49152", disk("local-ssd", 375), "cannot have 1 local SSDs"},
		{"g2-custom-8-49152", disk("local-ssd", 750), "cannot have 2 local SSDs"},
		{"c3-standard-22-lssd", disk("local-ssd", 750), "cannot have 2 local SSDs"},
		{"c3-standard-22", disk("local-ssd", 1500), "cannot have 4 local SSDs"},
		{"m3-ultramem-32", disk("local-ssd", 375), "cannot have 1 local SSDs"},
		{"m3-ultramem-32", disk("pd-standard", 100), "takes no pd-standard"},
		{"n2-custom-2-4096", disk("hyperdisk-balanced", 100), "takes no hyperdisk-balanced"},
		{"n4-custom-2-4096", "", "cannot boot from pd-balanced"},
		{"n2-custom-2-1024", "", "cannot satisfy"},
		{"n2-standard-2", `"accelerators": [{"type": "nvidia-tesla-t4", "count": 1}],`, "takes no GPUs"},
	} {
		req := create(t, "a", "true", parts{machine: test.machine})
		req.GetJob().GetAllocationPolicy().GetInstances()[0].GetPolicy().MachineType = test.machineType
		if err := localbatch.Validate(req); err == nil || !strings.Contains(err.Error(), test.want) {
			t.Errorf("%s: Validate = %v, want an error with %q", test.machineType, err, test.want)
		}
	}
}
