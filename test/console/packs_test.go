package console

import (
	"fmt"
	"testing"

	"github.com/chutejobs/chute/api"
)

func TestAPackedJobShowsItsPackItsLogAndWhatItUsed(t *testing.T) {
	c, b := start(t, "")
	const fields = "pack: {size: 2, wait: 1h, parallel: 1}; resources: {memory: 8Gi}"
	first := c.Submit(script(fields, "echo mine"))
	b.visit("/jobs/" + first)
	b.await("#why", "Packing", "Its pack closes, full or not")

	second := c.Submit(script(fields, "echo theirs"))
	record := c.AwaitEnd(first, api.Succeeded, api.ReasonCompleted)
	c.AwaitEnd(second, api.Succeeded, api.ReasonCompleted)
	b.visit("/jobs/" + first)
	b.await("#why", "of its 8.0 GiB of memory")
	b.await("#log", "mine")
	b.await("#facts", "CPU-seconds", "for 1 job at a time")
	b.follow(`#attempts a[href*="/jobs/pack-"]`)
	b.await("h1", record.Current().Pack)
	b.visit("/")
	b.lists(second, first)
	b.search(record.Current().Pack)
	b.await("h1", record.Current().Pack)
}

func TestTheListSuggestsPackForARuleOfShortJobs(t *testing.T) {
	c, b := start(t, `rules: [{name: notes, match: "*.txt", job: {image: alpine, command: ["true"]}}]`)
	for i := range 10 {
		c.Upload(fmt.Sprintf("gs://chute-inbox/%d.txt", i), "text")
	}
	c.AwaitEvents(10)
	b.visit("/")
	b.await("#jobs", "Recent jobs of the rule notes", "pack: {}")
}
