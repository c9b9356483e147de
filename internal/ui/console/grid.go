package console

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/gcp/store"
	"github.com/chutejobs/chute/internal/job"
	"github.com/chutejobs/chute/internal/spec/pipeline"
	"github.com/chutejobs/chute/internal/ui/display"
)

// Each cell costs a read.
const mostCells, mostRows = 200, 25

// gridPage has a row for each of some items of a pipeline, and a column for each step.
type gridPage struct {
	ID    string
	Steps []string
	Rows  []gridRow
	// Once has the jobs that run once for all items.
	Once []gridCell
	// Search is a part of the keys of the items shown.
	Search                     string
	HasItems, OnlyFailed, Live bool
	Pages                      pager
	// MoreFailed is the address of the next page of failed items.
	MoreFailed string
	Error      string
}

func (gridPage) template() string { return "grid.html" }

type gridRow struct {
	Item  string
	Cells []gridCell
}

type gridCell struct {
	// ID is empty if there is no record to lead to.
	ID, Step, Label, Why string
	Tone                 display.Tone
}

func (c *console) grid(ctx context.Context, r *http.Request) (view, error) {
	record, err := c.chute.Get(ctx, r.PathValue("id"))
	if err != nil {
		return nil, err
	}
	if !record.IsPipeline() {
		return nil, badRequest{fmt.Errorf("%s is not a pipeline", record.ID)}
	}
	plan, err := c.chute.Plan(ctx, &record)
	if errors.Is(err, job.ErrDenied) || errors.Is(err, job.ErrPlanLost) {
		return gridPage{ID: record.ID, Error: err.Error()}, nil
	}
	if err != nil {
		return nil, err
	}
	query := r.URL.Query()
	page := gridPage{
		ID: record.ID, Live: !record.State.Terminal(),
		Search: strings.TrimSpace(query.Get("item")), OnlyFailed: query.Get("show") == "failed",
	}
	// jobs has those that run once, and then the cells row by row.
	var jobs []pipeline.Job
	var columns []pipeline.Step
	for _, step := range plan.Steps {
		if step.Once || len(plan.Items) == 1 && plan.Items[0].Key == "" {
			jobs = append(jobs, plan.JobsOf(step)...)
		} else {
			columns, page.Steps = append(columns, step), append(page.Steps, step.Name)
		}
	}
	var items []pipeline.Item
	page.HasItems = len(columns) > 0
	switch size := min(mostRows, mostCells/max(len(columns), 1)); {
	case !page.HasItems:
	case page.OnlyFailed:
		items, page.MoreFailed, err = c.failedItems(ctx, &record, plan, query, size)
	default:
		items, page.Pages, err = matchingItems(record.ID, plan, page.Search, query, size)
	}
	if err != nil {
		return nil, err
	}
	once := len(jobs)
	for _, item := range items {
		for _, step := range columns {
			jobs = append(jobs, pipeline.Job{Step: step, Item: item})
		}
	}
	cells, err := c.readCells(ctx, &record, plan, jobs)
	if err != nil {
		return nil, err
	}
	page.Once = cells[:once]
	for i, item := range items {
		page.Rows = append(page.Rows, gridRow{item.Key, cells[once+i*len(columns):][:len(columns)]})
	}
	return page, nil
}

// matchingItems returns one page of the items with a text in their keys, in any letter case.
func matchingItems(id string, plan *pipeline.Plan, text string, query url.Values, size int) ([]pipeline.Item, pager, error) {
	from, err := readPosition(query, "items")
	items := slices.DeleteFunc(slices.Clone(plan.Items), func(item pipeline.Item) bool {
		return !strings.Contains(strings.ToLower(item.Key), strings.ToLower(text))
	})
	pages := newPager("/jobs/"+id, "items", query, from, size, len(items))
	return items[pages.from:pages.Last], pages, err
}

// failedItems returns the items of one page of the jobs that ended badly, and the address of the next page.
// An index has those jobs, so they cost no more to find among 10,000 items than among ten.
func (c *console) failedItems(
	ctx context.Context, record *job.Record, plan *pipeline.Plan, query url.Values, size int,
) (_ []pipeline.Item, next string, err error) {
	var after store.Cursor
	if text := query.Get("after"); text != "" {
		if after, err = store.ParseCursor(text); err != nil {
			return nil, "", badRequest{err}
		}
	}
	causes, err := c.chute.Store.Causes(ctx, record.PipelineRun(), after, size)
	if err != nil {
		return nil, "", err
	}
	if causes.Next != nil {
		next = urlWith("/jobs/"+record.ID, query, "after", causes.Next.String()) + "#items"
	}
	failed := map[string]bool{}
	for i := range causes.Records {
		failed[causes.Records[i].Item] = true
	}
	return slices.DeleteFunc(slices.Clone(plan.Items), func(item pipeline.Item) bool { return !failed[item.Key] }), next, nil
}

func (c *console) readCells(
	ctx context.Context,
	record *job.Record,
	plan *pipeline.Plan,
	jobs []pipeline.Job,
) ([]gridCell, error) {
	var ids []string
	for _, j := range jobs {
		ids = append(ids, plan.ID(record.ID, j))
	}
	records, err := c.chute.GetAll(ctx, ids)
	cells := make([]gridCell, len(jobs))
	for i, j := range jobs {
		cells[i] = drawCell(record, records[ids[i]], plan.Earlier[j.Step.Name][j.Item.Key].Succeeded)
		cells[i].Step = j.Step.Name
	}
	return cells, err
}

// drawCell takes the zero record for a job that has none.
func drawCell(of *job.Record, r job.Record, succeededEarlier bool) gridCell {
	cell := gridCell{ID: r.ID, Label: string(r.State), Why: r.Message, Tone: display.ToneOf(r.State)}
	switch {
	case succeededEarlier:
		cell.Label, cell.Tone = "Done earlier", display.Succeeded
	case r.IsPlaceholder() && of.Expanded == of.Spec.Pipeline.Jobs:
		cell = gridCell{Label: "Expired", Tone: queued}
	case r.IsPlaceholder():
		cell = gridCell{Label: "Not made", Tone: queued}
	case r.RetriedAs != "":
		cell.Label += ", retried"
	case r.Reason == api.ReasonDependencyFailed:
		// Red is kept for the job that is the cause.
		cell.Label, cell.Tone = "Not run", display.Cancelled
	}
	return cell
}
