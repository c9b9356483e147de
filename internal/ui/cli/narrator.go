package cli

import (
	"context"
	"log/slog"
	"slices"
	"time"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/gcp/logwriter"
)

// narrator is the log of `chute dev` for people: one short line for each entry.
type narrator struct {
	to    *printer
	attrs []slog.Attr
}

func (narrator) Enabled(_ context.Context, level slog.Level) bool { return level >= slog.LevelInfo }

func (n narrator) WithAttrs(attrs []slog.Attr) slog.Handler {
	return narrator{n.to, slices.Concat(n.attrs, attrs)}
}

func (n narrator) WithGroup(string) slog.Handler { return n }

func (n narrator) Handle(_ context.Context, entry slog.Record) error {
	entry = entry.Clone()
	entry.AddAttrs(n.attrs...)
	var subject, state, cause string
	entry.Attrs(func(attr slog.Attr) bool {
		switch attr.Key {
		case logwriter.JobID:
			subject = attr.Value.String() + "  "
		case "state":
			state = n.to.state(api.State(attr.Value.String())) + ": "
		case "error":
			cause = ": " + attr.Value.String()
		}
		return true
	})
	text := cell(entry.Message + cause)
	if entry.Level >= slog.LevelWarn {
		text = n.to.paint(yellow, text)
	}
	n.to.Printf("%s  %s%s%s\n", n.to.paint(grey, entry.Time.Format(time.TimeOnly)), subject, state, text)
	return nil
}
