package timetable_test

import (
	"strings"
	"testing"
	"time"

	"github.com/chutejobs/chute/internal/spec/timetable"
	"github.com/chutejobs/chute/test/expect"
)

func TestTicksAcrossClockChanges(t *testing.T) {
	for _, c := range []struct{ zone, cron, from, want string }{
		{"Europe/Berlin", "30 2 * * *", "2027-03-27T00:00:00Z", "27 02:30+01, 28 03:00+02, 29 02:30+02"},
		{"Europe/Berlin", "30 2 * * *", "2027-10-30T00:00:00Z", "30 02:30+02, 31 02:30+02, 01 02:30+01"},
		{"Europe/Berlin", "30 2 * * *", "2027-10-31T01:10:00Z", "01 02:30+01"},
		{"America/New_York", "30 2 * * *", "2027-03-13T00:00:00Z", "13 02:30-05, 14 03:00-04, 15 02:30-04"},
		{"America/New_York", "30 1 * * *", "2027-11-06T00:00:00Z", "06 01:30-04, 07 01:30-04, 08 01:30-05"},
		{"Europe/Berlin", "0,30 2,3 * * *", "2027-03-28T00:00:00Z", "28 03:00+02, 28 03:30+02, 29 02:00+02"},
		{"Europe/Berlin", "30 * * * *", "2027-10-31T00:00:00Z", "31 02:30+02, 31 02:30+01, 31 03:30+01"},
		{"Europe/Berlin", "30 * * * *", "2027-03-28T00:00:00Z", "28 01:30+01, 28 03:30+02"},
		{"", "@daily", "2027-03-28T00:00:00Z", "29 00:00+00"},
	} {
		zone, err := timetable.Zone(c.zone)
		expect.NoError(t, err)
		ticks, err := timetable.Parse(c.cron, zone)
		expect.NoError(t, err)
		from, err := time.Parse(time.RFC3339, c.from)
		expect.NoError(t, err)
		var got []string
		at := from
		for range strings.Count(c.want, ",") + 1 {
			at = ticks.Next(at)
			got = append(got, at.Format("02 15:04-07"))
		}
		expect.Equal(t, c.cron+" in "+c.zone, strings.Join(got, ", "), c.want)
		expect.Equal(t, "the latest tick", ticks.Latest(from, at.Add(29*time.Minute)).Unix(), at.Unix())
		expect.Equal(t, "no tick since the last", ticks.Latest(at, at.Add(29*time.Minute)).IsZero(), true)
	}
}
