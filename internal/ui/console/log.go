package console

import (
	"context"
	"fmt"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/job"
	"github.com/chutejobs/chute/internal/ui/display"
	"github.com/chutejobs/chute/internal/ui/remote"
)

const (
	// logLag is how long after a job's end its last lines may still arrive.
	logLag = time.Minute
	// longestLine keeps a page small. The whole log has the rest.
	longestLine = 2000
)

type logPage struct {
	ID       string
	Attempts []api.Attempt
	// Attempt is the number of the one shown, or 0 if there is none yet.
	Attempt       int
	Lines         []logLine
	Partial, Live bool
	Error         string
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
		Live:     !record.State.Terminal() || time.Since(record.FinishedAt) < logLag,
	}
	if page.Attempt, err = chooseAttempt(record.Attempts, r.FormValue("attempt")); err != nil || page.Attempt == 0 {
		return page, err
	}
	excerpt, err := c.chute.Excerpt(ctx, &record, page.Attempt)
	if page.Lines, page.Partial = showLines(excerpt.Lines), excerpt.Partial; err != nil {
		page.Error = err.Error()
	}
	return page, nil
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

var terminalCodes = regexp.MustCompile(`\x1b\[[0-9;?]*[A-Za-z]`)

// showLines drops colour codes, and of a line that a progress bar drew many times keeps the last.
func showLines(lines []job.LogLine) (shown []logLine) {
	for _, line := range lines {
		text := strings.TrimRight(terminalCodes.ReplaceAllString(line.Text, ""), "\r")
		if text = text[strings.LastIndexByte(text, '\r')+1:]; len(text) > longestLine {
			text = strings.ToValidUTF8(text[:longestLine], "") + "…"
		}
		shown = append(shown, logLine{line, text})
	}
	return shown
}

// wholeLog streams every attempt's output as plain text.
func (c *console) wholeLog(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	attempt := 0
	err := c.chute.Logs(r.Context(), r.PathValue("id"), false, func(line remote.LogLine) {
		if line.Attempt != attempt {
			attempt = line.Attempt
			fmt.Fprintf(w, "--- attempt %d ---\n", attempt)
		}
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
