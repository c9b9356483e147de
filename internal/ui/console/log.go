package console

import (
	"context"
	"errors"
	"fmt"
	"html/template"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"time"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/job"
	"github.com/chutejobs/chute/internal/ui/display"
	"github.com/chutejobs/chute/internal/ui/remote"
)

// longestLine keeps a page small. The whole log has the rest.
const longestLine = 2000

type logPage struct {
	ID       string
	Attempts []api.Attempt
	// Attempt is the number of the one shown, or 0 if there is none yet.
	Attempt int
	// Tasks counts those of an array. Task is the index of the one shown, or nil for all.
	Tasks         int
	Task          *int
	Lines         []logLine
	Partial, Live bool
	// Silence says why there are no lines.
	Silence, Error string
}

// Query returns the part of an address that selects this task's output, in an attempt unless that is 0.
func (p logPage) Query(attempt int) template.URL {
	query := url.Values{}
	if attempt > 0 {
		query.Set("attempt", strconv.Itoa(attempt))
	}
	if p.Task != nil {
		query.Set("task", strconv.Itoa(*p.Task))
	}
	return template.URL(listURL("", query))
}

func (logPage) template() string { return "log.html" }

type logLine struct {
	job.LogLine
	Shown string
}

func (c *console) log(ctx context.Context, r *http.Request) (view, error) {
	record, err := c.chute.Get(ctx, r.PathValue("id"))
	if err != nil {
		return nil, err
	}
	page := logPage{
		ID:       record.ID,
		Attempts: record.Attempts,
		Live:     !record.State.Terminal() || time.Since(record.FinishedAt) < display.LogLag,
	}
	if record.Spec != nil && record.Spec.Array != nil {
		page.Tasks = record.Spec.Array.Count
	}
	if page.Task, err = chooseTask(r); err != nil {
		return nil, err
	}
	if page.Attempt, err = chooseAttempt(record.Attempts, r.FormValue("attempt")); err != nil {
		return nil, err
	}
	page.Silence = display.EmptyLog(&record, page.Attempt)
	var excerpt remote.Excerpt
	switch {
	case page.Attempt == 0:
	case page.Task != nil && page.Tasks > 0:
		excerpt, err = c.chute.TaskExcerpt(ctx, &record, page.Attempt, *page.Task)
	default:
		page.Task = nil
		excerpt, err = c.chute.Excerpt(ctx, &record, page.Attempt)
	}
	page.Lines, page.Partial = showLines(excerpt.Lines), excerpt.Partial
	if errors.Is(err, remote.ErrNoTask) {
		page.Silence = fmt.Sprintf("Attempt %d did not run task %d.", page.Attempt, *page.Task)
	} else if err != nil {
		page.Error = err.Error()
	}
	return page, nil
}

// chooseTask returns nil for all tasks.
func chooseTask(r *http.Request) (task *int, _ error) {
	if r.FormValue("task") == "" {
		return task, nil
	}
	index, err := readPosition(r.URL.Query(), "task")
	return &index, err
}

// chooseAttempt takes the one that was asked for, or else the latest that can have written anything.
func chooseAttempt(attempts []api.Attempt, asked string) (int, error) {
	if asked != "" {
		number, err := strconv.Atoi(asked)
		if err != nil || number < 1 || number > len(attempts) {
			return 0, badRequest{fmt.Errorf("the job has no attempt %q", asked)}
		}
		return number, nil
	}
	for number := len(attempts); number > 0; number-- {
		if a := attempts[number-1]; !a.StartedAt.IsZero() || a.ExitCode != nil {
			return number, nil
		}
	}
	return len(attempts), nil
}

func showLines(lines []job.LogLine) (shown []logLine) {
	for _, line := range lines {
		shown = append(shown, logLine{line, display.Shorten(plainText(line.Text), longestLine)})
	}
	return shown
}

// taskPrefix is how a line of a log's kept end names its task.
var taskPrefix = regexp.MustCompile(`^\[[a-z][a-z0-9-]*-\d+\] `)

// plainText keeps a progress bar from drawing over the name of its task.
func plainText(text string) string {
	task := taskPrefix.FindString(text)
	return task + display.PlainLine(text[len(task):])
}

// wholeLog streams every attempt's output as plain text.
func (c *console) wholeLog(w http.ResponseWriter, r *http.Request) {
	task, err := chooseTask(r)
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	attempt := 0
	err = c.chute.Logs(r.Context(), r.PathValue("id"), false, func(line remote.LogLine) {
		isWanted := true
		if task != nil {
			line, isWanted = line.OfTask(*task)
		}
		if !isWanted {
			return
		}
		if line.Attempt != attempt {
			attempt = line.Attempt
			fmt.Fprintf(w, "--- attempt %d ---\n", attempt)
		}
		line.Text = plainText(line.Text)
		fmt.Fprintln(w, display.Harmless(line.String()))
	})
	if err == nil {
		return
	}
	if attempt == 0 {
		w.WriteHeader(explainError(err).status)
	}
	fmt.Fprintln(w, "--- the log could not be read to its end:", display.Harmless(err.Error()))
}
