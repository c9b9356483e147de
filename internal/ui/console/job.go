package console

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/gcp"
	"github.com/chutejobs/chute/internal/job"
	"github.com/chutejobs/chute/internal/ui/display"
)

const (
	lastWordsLines = 8
	// These lengths keep all the last words in sight. The very last line is the likeliest to name the error.
	longestLastWords, longestFinalWords, allLastWords = 160, 400, 600

	mostAwaited     = 12
	mostFailedTasks = 12
	membersPerPage  = 50
)

type jobPage struct {
	*job.Record
	// ShownReason is empty if the reason repeats the state. Outlook says what happens at the deadline.
	ShownReason     api.Reason
	Advice, Outlook string
	// Successor is the job or the pipeline that ran this one again.
	Successor string
	// FailedTasks are the first of an array's.
	FailedTasks []int
	// Members are one page of a pack's jobs.
	Members     []api.Job
	MemberPages pager
	// LastWords is the end of the output of a job that has failed.
	LastWords []logLine
	// Awaited are the first of the jobs that it waits for.
	Awaited  []string
	Timeline timeline
	// Images has a line for each that differs among the roles, and Resources one for each role.
	Images, Resources []string
	Progress          []progress
	// StepRows are a pipeline's.
	StepRows []display.Step
	// ShownRequest and ShownResult are indented.
	ShownRequest, ShownResult string
	// Used is what the last attempt used, if that was measured.
	Used string
	// Query is handed on to the parts of the page that are fetched by themselves.
	Query url.Values
}

func (jobPage) template() string { return "job.html" }

// PartURL returns the address of a part of the page.
func (p jobPage) PartURL(part string) string { return listURL("/jobs/"+p.ID+"/"+part, p.Query) }

// HasOutputs reports whether the job, or any of its tasks, may name an output.
func (p jobPage) HasOutputs() bool {
	if p.Spec == nil || p.IsPipeline() || p.IsPack() {
		return false
	}
	array, namesOutput := p.Spec.Array, func(task job.Task) bool { return len(task.Outputs) > 0 }
	return len(p.Spec.Outputs) > 0 || array != nil && (array.Table != nil || slices.ContainsFunc(array.Tasks, namesOutput))
}

// StepURL returns the address of the list of a step's jobs, in one tone or in any for "".
func (p jobPage) StepURL(step string, tone display.Tone) string {
	return selection{Pipeline: cmp.Or(p.Pipeline, p.ID), Step: step}.With("state", string(tone))
}

// progress is how far an array or a role has come.
type progress struct {
	Title string
	Count int
	api.Counts
	Bar []segment
}

// Left counts the tasks or replicas that have not started.
func (p progress) Left() int { return max(0, p.Count-p.Active-p.Succeeded-p.Failed) }

func (c *console) job(ctx context.Context, r *http.Request) (view, error) {
	record, err := c.chute.Inspect(ctx, r.PathValue("id"))
	if err != nil {
		return nil, err
	}
	page := describe(record, c.settings, time.Now())
	page.Query = r.URL.Query()
	if page.Successor, err = c.successor(ctx, &record); err != nil {
		return nil, err
	}
	exceedsLimit, err := c.chute.ExceedsLimit(ctx, &record)
	if err != nil {
		return nil, err
	}
	if page.Successor == "" {
		page.Advice = advise(&record, exceedsLimit)
	}
	if record.IsPack() {
		page.Members, page.MemberPages, err = c.members(ctx, &record, page.Query)
	}
	return page, err
}

// members returns one page of a pack's jobs, in the order in which they start.
func (c *console) members(ctx context.Context, pack *job.Record, query url.Values) ([]api.Job, pager, error) {
	from, err := readPosition(query, "members")
	if err != nil {
		return nil, pager{}, err
	}
	ids := pack.Spec.Pack.Members
	pages := newPager("/jobs/"+pack.ID, "members", query, from, membersPerPage, len(ids))
	ids = ids[pages.from:pages.Last]
	records, err := c.chute.GetAll(ctx, ids)
	var members []api.Job
	for _, id := range ids {
		member := records[id].Job
		member.ID = id // Its record may have expired.
		members = append(members, member)
	}
	return members, pages, err
}

func describe(r job.Record, settings gcp.Settings, now time.Time) jobPage {
	page := jobPage{
		Record: &r, ShownReason: display.Reason(&r), Outlook: display.Deadline(&r), FailedTasks: firstFailedTasks(&r),
		Timeline: drawTimeline(&r, settings, now), Progress: progressOf(&r), StepRows: display.Steps(&r),
		LastWords: lastWords(&r.Job, lastWordsLines), ShownRequest: indent(r.Request), ShownResult: indent(r.Result),
	}
	if r.Spec != nil && !r.IsPipeline() {
		for _, role := range r.Spec.Roles {
			page.Images = including(page.Images, role.Image)
		}
		for i, machine := range r.Spec.Targets[0].Shapes[0].Machines {
			line := machine.Resources.String()
			if role := r.Spec.Roles[i].Name; role != "" {
				line = role + ": " + line
			}
			if r.Spec.Packing != nil {
				line += ", for " + countOf(r.Spec.Packing.Parallel, "job") + " at a time"
			}
			page.Resources = append(page.Resources, line)
		}
	}
	if last := r.Current(); last != nil && last.Usage != nil {
		page.Used = display.Usage(*last.Usage)
	}
	// A running pipeline awaits one of its jobs at a time, which says nothing to its owner.
	if !r.State.Terminal() && (!r.IsPipeline() || r.State == api.Queued) || r.Reason == api.ReasonDependencyFailed {
		page.Awaited = r.Awaits[:min(len(r.Awaits), mostAwaited)]
	}
	return page
}

// lastWords returns up to n last lines of the attempt that made a job fail.
func lastWords(j *api.Job, n int) []logLine {
	if attempt := j.Current(); j.State != api.Failed || attempt == nil || attempt.StartedAt.IsZero() && attempt.ExitCode == nil {
		return nil
	}
	lines := showLines(job.SplitLog(j.LogTail))
	lines = slices.DeleteFunc(lines, func(line logLine) bool { return strings.TrimSpace(line.Shown) == "" })
	lines = lines[max(0, len(lines)-n):]
	length := 0
	for i := range slices.Backward(lines) {
		most := longestLastWords
		if i == len(lines)-1 {
			most = longestFinalWords
		}
		lines[i].Shown = display.Shorten(lines[i].Shown, most)
		length += utf8.RuneCountInString(lines[i].Shown)
		if length > allLastWords {
			return lines[i+1:]
		}
	}
	return lines
}

func firstFailedTasks(r *job.Record) []int {
	if r.Tasks == nil {
		return nil
	}
	failed := r.FailedTasks().List()
	return failed[:min(len(failed), mostFailedTasks)]
}

func progressOf(r *job.Record) (all []progress) {
	add := func(title string, count int, counts api.Counts) {
		if r.State.Terminal() {
			counts.Active = 0 // The counts may have been observed before the job ended.
		}
		part := func(t display.Tone, n int) segment {
			return segment{
				Tone:  t,
				Share: float64(n) / float64(max(count, 1)),
				Title: fmt.Sprint(withCommas(n), " ", t),
			}
		}
		bar := stack(
			part(display.Succeeded, counts.Succeeded),
			part(display.Failed, counts.Failed),
			part(display.Running, counts.Active),
		)
		all = append(all, progress{title, count, counts, bar})
	}
	switch {
	case r.Tasks != nil:
		add("Tasks", r.Tasks.Count, r.Tasks.Counts)
	case r.Spec != nil && !r.IsPipeline() && r.Spec.IsGroup():
		for _, role := range r.Spec.Roles {
			add(role.Title(), role.Replicas, r.Roles[role.Name])
		}
	}
	return all
}

func indent(document json.RawMessage) string {
	var out bytes.Buffer
	if err := json.Indent(&out, document, "", "  "); err != nil {
		return string(document)
	}
	return out.String()
}
