package agent

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/agent/objects"
	"github.com/chutejobs/chute/internal/agent/protocol"
)

const (
	// reportInterval is the least time between two reports, other than the last.
	reportInterval = time.Second
	// maxBatchSize bounds a report together with its log, and so the agent's memory. It leaves room for one more ending.
	maxBatchSize = protocol.MaxReportSize - protocol.MaxLogSize - 256<<10
)

// reporter gathers a pack's endings, and writes them in batches.
type reporter struct {
	client *objects.Client
	pack   protocol.Pack
	number int

	endings chan loggedEnding
	// done is closed when run returns.
	done chan struct{}
}

type loggedEnding struct {
	protocol.Ending
	log []byte
}

// batch is the content of a report and its log.
type batch struct {
	endings []protocol.Ending
	log     []byte
	size    int
}

func (b *batch) add(e loggedEnding) {
	if len(e.log) > 0 {
		e.LogOffset, e.LogLength = int64(len(b.log)), int64(len(e.log))
	}
	encoded, _ := json.Marshal(e.Ending) // If this fails, so does the report.
	b.endings, b.log = append(b.endings, e.Ending), append(b.log, e.log...)
	b.size += len(encoded) + len(",") + len(e.log)
}

func newReporter(client *objects.Client, pack protocol.Pack) *reporter {
	return &reporter{client: client, pack: pack, endings: make(chan loggedEnding), done: make(chan struct{})}
}

// add waits while the next batch is full.
func (r *reporter) add(ending protocol.Ending, log []byte) {
	select {
	case r.endings <- loggedEnding{ending, log}:
	case <-r.done:
	}
}

// close has run write what is left, and return. No call of add may follow.
func (r *reporter) close() { close(r.endings) }

// run gathers one batch while it writes the one before.
func (r *reporter) run(ctx context.Context) error {
	defer close(r.done)
	var (
		next    batch
		closed  bool
		written chan error       // It is nil unless a write is under way.
		rest    <-chan time.Time // It is nil once the next write may start.
	)
	rest = time.After(reportInterval)
	for {
		if written == nil && len(next.endings) > 0 && (rest == nil || closed) {
			written, rest = make(chan error, 1), time.After(reportInterval)
			go func(b batch, result chan<- error) { result <- r.write(ctx, b) }(next, written)
			next = batch{}
		}
		if closed && written == nil {
			return nil
		}
		endings := r.endings
		if closed || next.size >= maxBatchSize {
			endings = nil
		}
		select {
		case ending, ok := <-endings:
			if ok {
				next.add(ending)
			}
			closed = !ok
		case <-rest:
			rest = nil
		case err := <-written:
			if err != nil {
				return err
			}
			written = nil
		}
	}
}

// write creates the next report, after its log.
func (r *reporter) write(ctx context.Context, b batch) error {
	var report bytes.Buffer
	encoder := json.NewEncoder(&report)
	// Escapes would take a result over its limit.
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(protocol.Report{Pack: r.pack.ID, Number: r.number, Endings: b.endings})
	if err == nil && len(b.log) > 0 {
		err = r.create(ctx, protocol.LogName(r.pack.ID, r.number), b.log)
	}
	if err == nil {
		err = r.create(ctx, protocol.ReportName(r.pack.ID, r.number), report.Bytes())
	}
	if err != nil {
		return fmt.Errorf("the pack's report: %w", err)
	}
	r.number++
	return nil
}

func (r *reporter) create(ctx context.Context, name string, content []byte) error {
	return r.client.Create(ctx, api.Location{Bucket: r.pack.Bucket, Name: name}, content)
}
