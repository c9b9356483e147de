package display

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/job"
)

// ParseTime reads how long before now a moment was, or its date and perhaps its time. Without a zone, those are in now's.
func ParseTime(text string, now time.Time) (time.Time, error) {
	if strings.EqualFold(text, "today") {
		return time.Date(now.Year(), now.Month(), now.Day(), 0, 0, 0, 0, now.Location()), nil
	}
	var ago api.Duration
	if ago.UnmarshalText([]byte(text)) == nil {
		return now.Add(-time.Duration(ago)), nil
	}
	for _, layout := range []string{time.DateOnly, "2006-01-02T15:04", "2006-01-02T15:04:05", "2006-01-02T15:04Z07:00", time.RFC3339} {
		t, err := time.ParseInLocation(layout, strings.Replace(text, " ", "T", 1), now.Location())
		if err == nil && t.Year() > 1 {
			return t, nil
		}
	}
	return time.Time{}, fmt.Errorf("%q is neither a duration of up to a year, such as 2h or 7d, "+
		"nor a date such as 2026-03-01 or 2026-03-01T14:30", text)
}

// Durations divides a job's life so far into the time in which an attempt ran, and the rest.
// A pipeline runs from its start to its end.
func Durations(r *job.Record, now time.Time) (waited, ran time.Duration) {
	end := cmp.Or(r.FinishedAt, now)
	if r.IsPipeline() && !r.StartedAt.IsZero() {
		ran = end.Sub(r.StartedAt)
	}
	for _, attempt := range r.Attempts {
		_, running := attempt.Durations(end)
		ran += running
	}
	return max(end.Sub(r.CreatedAt)-ran, 0), ran
}
