package console

import (
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/test/expect"
)

// touchingHeadings lists those of the steps' table whose text is less than 8 pixels from the one before.
const touchingHeadings = `[...document.querySelectorAll('#steps th.figure + th')].filter((th) => {
	const box = (e) => { const text = new Range(); text.selectNodeContents(e); return text.getBoundingClientRect(); };
	return box(th).left - box(th.previousElementSibling).right < 8;
}).map((th) => th.textContent)`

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

	b.do(chromedp.EmulateViewport(phone, 720))
	expect.Equal(t, "headings that touch on a phone", evaluate[[]string](b, touchingHeadings), []string{})
	b.do(chromedp.EmulateViewport(desktop, 800))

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
	b.visit("/costs?by=name&search=" + id[:len(id)-1])
	b.await("#costs", "check", "sum")
}
