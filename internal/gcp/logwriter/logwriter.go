// Package logwriter writes structured logs in the form that Cloud Logging reads
// from a function's output.
package logwriter

import (
	"io"
	"log/slog"
)

// JobID is the key under which every line about a job names it.
const JobID = "jobId"

// New returns a logger that writes one JSON object on each line.
func New(w io.Writer) *slog.Logger {
	return slog.New(slog.NewJSONHandler(w, &slog.HandlerOptions{ReplaceAttr: rename}))
}

func rename(groups []string, attr slog.Attr) slog.Attr {
	switch {
	case len(groups) > 0:
	case attr.Key == slog.MessageKey:
		attr.Key = "message"
	case attr.Key == slog.LevelKey && attr.Value.String() == slog.LevelWarn.String():
		return slog.String("severity", "WARNING")
	case attr.Key == slog.LevelKey:
		attr.Key = "severity"
	}
	return attr
}
