// Package display writes values for people, and reads the filters that they type.
// The command line and the console share it.
package display

import (
	"fmt"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/job"
)

// Harmless spells out the characters with which a job's text could steer a
// terminal, or reorder the text around it.
func Harmless(text string) string {
	var out strings.Builder
	for _, r := range text {
		if r != '\n' && r != '\t' && (unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)) {
			out.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}

// Span writes a duration with no more precision than people read.
func Span(d time.Duration) string {
	switch {
	case d < 10*time.Second:
		return max(d, 0).Round(100 * time.Millisecond).String()
	case d < time.Hour:
		return job.FormatDuration(d.Round(time.Second))
	case d < 48*time.Hour:
		return job.FormatDuration(d.Round(time.Minute))
	default:
		return strconv.Itoa(int(d.Hours()/24)) + "d"
	}
}

// Clock writes a time in this machine's zone.
func Clock(t time.Time) string { return t.Local().Format(time.DateTime) }

// Tick writes a time of a schedule in the zone that it has.
func Tick(t time.Time) string { return t.Format("2006-01-02 15:04 MST") }

// Usage writes what an attempt's program used.
func Usage(u api.Usage) string {
	return fmt.Sprintf("%s of memory at its peak, and %.2f CPU-seconds", job.FormatBytes(u.PeakMemory), u.CPUSeconds)
}
