package cli

import (
	"time"

	"github.com/schollz/progressbar/v3"
)

// progress is a bar on a terminal's standard error, and nothing elsewhere.
type progress struct{ bar *progressbar.ProgressBar }

// progress counts up to total, or without an end if that is -1.
func (c *cli) progress(total int, what string) progress {
	return progress{progressbar.NewOptions(total,
		progressbar.OptionSetWriter(c.stderr),
		progressbar.OptionSetVisibility(c.stderr.terminal),
		progressbar.OptionSetRenderBlankState(true),
		progressbar.OptionSetDescription(what),
		progressbar.OptionShowCount(),
		progressbar.OptionSetPredictTime(false),
		progressbar.OptionThrottle(100*time.Millisecond),
		progressbar.OptionClearOnFinish(),
	)}
}

// A bar that cannot be drawn is no reason to stop the work.
func (p progress) add(n int) { _ = p.bar.Add(n) }
func (p progress) finish()   { _ = p.bar.Finish() }

// clear makes room for other output. The next add draws the bar again.
func (p progress) clear() { _ = p.bar.Clear() }

func (p progress) describe(text string) { p.bar.Describe(text) }
