package console

import (
	"testing"

	"github.com/chutejobs/chute/api"
)

func TestAPipelineLeadsToItsJobsAndBack(t *testing.T) {
	c, b := start(t, "")
	const item = "<b>bad</b>"
	id := c.Submit(`image: alpine
each: {values: [good, "` + item + `"]}
env: {ITEM: "{{item.value}}"}
steps:
  check: {script: '[ "$ITEM" = good ]'}
  sum: {needs: [check], once: true, script: "true"}
`)
	b.visit("/jobs/" + id)
	b.await("#steps", "check", "sum")
	b.await("#why", "StepFailed", "Only the jobs that did not succeed")
	b.await("#failures", "check of "+item, "exit code 1")

	failed := api.StepJobID(id, "check", item)
	b.follow("#failures p a")
	b.await("h1", failed)
	b.await("#facts", item)
	b.follow(`#facts a[href="/jobs/` + id + `"]`)
	b.follow(`#steps td a[href*="state=failed"][href*="step=check"]`)
	b.lists(failed)
	b.await("#jobs", "check of "+item)
	b.visit("/")
	b.lists(id)
	b.await("#row-"+id+" .kind", "pipeline")
	b.search(item)
	b.lists(failed)
	b.follow("#jobs .kind")
	b.await("h1", id)
}
