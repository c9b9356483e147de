package console

import (
	"html/template"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/gcp"
	"github.com/chutejobs/chute/internal/job"
	"github.com/chutejobs/chute/internal/ui/display"
)

// pace is how many milliseconds each kind of region waits before it is fetched again.
type pace struct{ Records, Log, Summary int }

// A deployment bills each read, and Cloud Logging allows a project 60 a minute.
var (
	localPace    = pace{Records: 1000, Log: 1000, Summary: 3000}
	deployedPace = pace{Records: 5000, Log: 10_000, Summary: 60_000}
)

func (c *console) functions() template.FuncMap {
	return template.FuncMap{
		"settings": func() gcp.Settings { return c.settings },
		"pace": func() pace {
			if c.settings.IsLocal() {
				return localPace
			}
			return deployedPace
		},
		"stored":    func(at api.Location) gcp.Link { return storageLink(c.settings, at) },
		"span":      display.Span,
		"clock":     display.Clock,
		"ago":       func(t time.Time) string { return display.Span(time.Since(t).Truncate(time.Second)) },
		"cost":      job.FormatCost,
		"number":    withCommas,
		"countOf":   countOf,
		"label":     labelText,
		"tick":      display.Tick,
		"percent":   func(share float64) string { return strconv.FormatFloat(100*share, 'f', 3, 64) + "%" },
		"tone":      display.ToneOf,
		"stepTitle": job.StepTitle,
		"prose":     prose,
		"only":      func(name, value string) string { return listURL("/", url.Values{name: {value}}) },
	}
}

func withCommas(n int) string { return humanize.Comma(int64(n)) }

// countOf writes a number with its noun, as in "1 job" or "1,200 jobs".
func countOf(n int, noun string) string { return withCommas(n) + " " + english.PluralWord(n, noun, "") }

// phrase is a stretch of a message.
type phrase struct {
	Text string
	Code bool
}

// prose finds the parts of a message that stand between backticks.
func prose(message string) (phrases []phrase) {
	parts := strings.Split(message, "`")
	if len(parts)%2 == 0 {
		return []phrase{{Text: message}}
	}
	for i, part := range parts {
		phrases = append(phrases, phrase{part, i%2 == 1})
	}
	return phrases
}

// segment is a stretch of a bar, in shares of the whole.
type segment struct {
	Tone         display.Tone
	Start, Share float64
	Title        string
}

// stack lays segments end to end, and drops the empty ones.
func stack(segments ...segment) (laid []segment) {
	var end float64
	for _, s := range segments {
		if s.Share > 0 {
			s.Start, end = end, end+s.Share
			laid = append(laid, s)
		}
	}
	return laid
}

// roundStep returns the shortest round duration of which at most n cover the whole.
func roundStep(whole time.Duration, n int) time.Duration {
	const s, m, h = time.Second, time.Minute, time.Hour
	steps := []time.Duration{
		s / 10, s / 5, s / 2,
		s, 2 * s, 5 * s, 10 * s, 15 * s, 30 * s,
		m, 2 * m, 5 * m, 10 * m, 15 * m, 30 * m,
		h, 2 * h, 3 * h, 6 * h, 12 * h,
	}
	for _, step := range steps {
		if step*time.Duration(n) >= whole {
			return step
		}
	}
	return (whole/time.Duration(n) + 24*h - 1).Truncate(24 * h)
}
