package locallogging

import (
	"bytes"
	"io"
	"slices"
)

const (
	maxLineBytes = 64 << 10
	cutMark      = " [line cut at 64 KiB]"

	// linesPerAppend bounds how far a burst of short lines overfills a file.
	linesPerAppend = 256
)

// A Stream is the standard output or error of one run of a Batch task.
type Stream struct {
	Project   string `json:"project"`
	Location  string `json:"location"`
	JobID     string `json:"job"`
	JobUID    string `json:"uid"`
	TaskIndex int64  `json:"task,omitempty"`
	Retry     int    `json:"retry,omitempty"` // zero on the first run
	Stderr    bool   `json:"stderr,omitempty"`
}

// Writer returns a writer that logs each line as an entry of the stream.
// Close logs a last line that has no newline. It is not safe for concurrent use.
func (s *Server) Writer(stream Stream) io.WriteCloser {
	return &lineWriter{store: s.store, stream: stream}
}

type lineWriter struct {
	store   *store
	stream  Stream
	partial []byte // at most one byte past maxLineBytes
}

func (w *lineWriter) Write(p []byte) (int, error) {
	var lines []string
	for piece := range bytes.Lines(p) {
		text, complete := bytes.CutSuffix(piece, []byte("\n"))
		room := maxLineBytes + 1 - len(w.partial)
		w.partial = append(w.partial, text[:min(len(text), room)]...)
		if complete {
			lines = append(lines, w.takeLine())
		}
	}
	for chunk := range slices.Chunk(lines, linesPerAppend) {
		w.store.append(w.stream, chunk)
	}
	return len(p), nil
}

func (w *lineWriter) Close() error {
	if len(w.partial) > 0 {
		w.store.append(w.stream, []string{w.takeLine()})
	}
	return nil
}

func (w *lineWriter) takeLine() string {
	text := string(w.partial)
	w.partial = w.partial[:0]
	if len(text) > maxLineBytes {
		return text[:maxLineBytes] + cutMark
	}
	return text
}
