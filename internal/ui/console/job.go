package console

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/gcp"
	"github.com/chutejobs/chute/internal/job"
	"github.com/chutejobs/chute/internal/ui/display"
)

const (
	lastWordsLines = 8
	mostAwaited    = 12
)

type jobPage struct {
	*job.Record
	Advice string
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
	Used   string
	LogURL string
}

func (jobPage) template() string { return "job.html" }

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
	page.LogURL = listURL("/jobs/"+record.ID+"/log", r.URL.Query())
	return page, nil
}

func describe(r job.Record, settings gcp.Settings, now time.Time) jobPage {
	page := jobPage{
		Record: &r, Advice: cmp.Or(advice[r.Reason], r.MemoryAdvice()),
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
				line += fmt.Sprintf(", for %d jobs at a time", r.Spec.Packing.Parallel)
			}
			page.Resources = append(page.Resources, line)
		}
	}
	if last := r.Current(); last != nil && last.Usage != nil {
		page.Used = display.Usage(*last.Usage)
	}
	if r.Pipeline != "" && r.Reason == api.ReasonDependencyFailed {
		page.Advice = "Retry its pipeline, which runs only the jobs that did not succeed."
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
	lines := job.SplitLog(strings.TrimRight(j.LogTail, " \n"))
	return showLines(lines[max(0, len(lines)-n):])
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
				Title: fmt.Sprint(humanize.Comma(int64(n)), " ", t),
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

func (c *console) cancel(ctx context.Context, r *http.Request) (view, error) {
	// Reading first keeps a wrong id from leaving a cancel that waits for its job.
	record, err := c.chute.Get(ctx, r.PathValue("id"))
	if err == nil {
		_, err = c.chute.Cancel(ctx, record.ID)
	}
	return redirect("/jobs/" + record.ID), err
}

func (c *console) retry(ctx context.Context, r *http.Request) (view, error) {
	again, err := c.chute.Retry(ctx, r.PathValue("id"))
	return redirect("/jobs/" + again.ID), err
}
