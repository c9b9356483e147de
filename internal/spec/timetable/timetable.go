// Package timetable finds the ticks of a cron expression in a time zone.
//
// The cron library would leave out a time that a clock change skips, and give twice one that it repeats.
// So for set hours it is asked about the clock's face, as if that were UTC, and each answer becomes one instant.
package timetable

import (
	"errors"
	"fmt"
	"strings"
	"time"
	_ "time/tzdata" // A function's image may have no zone files.

	"github.com/robfig/cron/v3"

	"github.com/chutejobs/chute/internal/spec/document"
)

// allHours has a bit for each hour of the day.
const allHours = 1<<24 - 1

// Timetable is a series of ticks.
type Timetable struct {
	spec *cron.SpecSchedule
	zone *time.Location
}

// Zone returns the time zone with an IANA name. The empty name is UTC.
func Zone(name string) (*time.Location, error) {
	zone, err := time.LoadLocation(name)
	if err != nil || zone == time.Local {
		return nil, fmt.Errorf("%s is not a time zone; use a name such as Europe/Berlin or UTC", document.Quote(name))
	}
	return zone, nil
}

// Parse reads five fields, or a shorthand such as @daily.
func Parse(expression string, zone *time.Location) (Timetable, error) {
	const example = `the minute, hour, day, month and weekday, such as "0 2 * * *"`
	switch expression = strings.TrimSpace(expression); {
	case expression == "":
		return Timetable{}, errors.New("is required: " + example)
	case strings.Contains(expression, "TZ="):
		return Timetable{}, errors.New("cannot name a zone; use `timeZone`")
	}
	parsed, err := cron.ParseStandard(expression)
	if err != nil {
		return Timetable{}, fmt.Errorf("%s must be %s: %w", document.Quote(expression), example, err)
	}
	spec, hasSetTimes := parsed.(*cron.SpecSchedule)
	if !hasSetTimes {
		return Timetable{}, errors.New(`must name times, not an interval; for every 15 minutes, write "*/15 * * * *"`)
	}
	if spec.Next(time.Unix(0, 0).UTC()).IsZero() {
		return Timetable{}, fmt.Errorf("%s names a time that never comes", document.Quote(expression))
	}
	return Timetable{spec, zone}, nil
}

// Next returns the first tick after a time, in the timetable's zone. It is zero if five years have none.
func (t Timetable) Next(after time.Time) time.Time {
	after = after.In(t.zone)
	if t.spec.Hour&allHours == allHours {
		return t.spec.Next(after) // What runs in every hour keeps its pace through a clock change.
	}
	for face := t.spec.Next(faceOf(after)); !face.IsZero(); face = t.spec.Next(face) {
		if tick := t.firstReaches(face); tick.After(after) {
			return tick
		}
	}
	return time.Time{}
}

// Latest returns the last tick after one time and not after another, or zero.
func (t Timetable) Latest(after, until time.Time) (latest time.Time) {
	// It looks back further and further, so that a long gap does not cost a step for each of its ticks.
	for from, reach := until, time.Minute; latest.IsZero() && from.After(after); reach *= 2 {
		if from = from.Add(-reach); from.Before(after) {
			from = after
		}
		for tick := t.Next(from); !tick.IsZero() && !tick.After(until); tick = t.Next(tick) {
			latest = tick
		}
	}
	return latest
}

// faceOf returns what the clocks show at a time, as a time in UTC.
func faceOf(at time.Time) time.Time {
	_, offset := at.Zone()
	return at.UTC().Add(time.Duration(offset) * time.Second)
}

// firstReaches returns the first instant at which the zone's clocks show a time, or jump past it.
// time.Date does not say which side of a clock change it takes.
func (t Timetable) firstReaches(face time.Time) time.Time {
	byOffsetAt := func(at time.Time) time.Time {
		_, offset := at.In(t.zone).Zone()
		return face.Add(-time.Duration(offset) * time.Second).In(t.zone)
	}
	byOld, byNew := byOffsetAt(face.AddDate(0, 0, -1)), byOffsetAt(face.AddDate(0, 0, 1))
	switch {
	case faceOf(byOld).Equal(face):
		return byOld
	case faceOf(byNew).Equal(face):
		return byNew
	}
	jump, _ := byOld.ZoneBounds()
	return jump
}
