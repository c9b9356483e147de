package cli

import (
	"sync"
	"time"

	"github.com/schollz/progressbar/v3"

	"github.com/chutejobs/chute/internal/job"
)

// transferLineGap is the time between two lines of progress where there is no terminal for a bar.
const transferLineGap = 10 * time.Second

// transfer shows on standard error how many bytes have been copied.
type transfer struct {
	to  *printer
	bar *progressbar.ProgressBar

	mu          sync.Mutex
	done, total int64
	printedAt   time.Time
}

func (c *cli) transfer(total int64) *transfer {
	return &transfer{to: c.stderr, total: total, printedAt: time.Now(), bar: progressbar.NewOptions64(max(total, 1),
		progressbar.OptionSetWriter(c.stderr),
		progressbar.OptionSetVisibility(c.stderr.terminal),
		progressbar.OptionShowBytes(true),
		progressbar.OptionUseIECUnits(true),
		progressbar.OptionShowCount(),
		progressbar.OptionThrottle(100*time.Millisecond),
		progressbar.OptionClearOnFinish(),
	)}
}

func (t *transfer) add(bytes int64) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.done += bytes
	_ = t.bar.Add64(bytes) // A bar that cannot be drawn is no reason to stop the work.
	if !t.to.terminal && time.Since(t.printedAt) >= transferLineGap {
		t.printedAt = time.Now()
		t.to.Printf("%s of %s\n", job.FormatBytes(t.done), job.FormatBytes(t.total))
	}
}

func (t *transfer) finish() { _ = t.bar.Finish() }
