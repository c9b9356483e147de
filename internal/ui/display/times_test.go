package display

import (
	"testing"
	"time"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/job"
	"github.com/chutejobs/chute/test/expect"
)

var now = time.Date(2026, 3, 8, 12, 0, 0, 0, time.FixedZone("", 2*60*60))

func TestTimesAreReadInTheLocalZone(t *testing.T) {
	for text, want := range map[string]string{
		"2h": "2026-03-08 08:00:00", "7d": "2026-03-01 10:00:00", "2026-03-01": "2026-02-28 22:00:00",
		"2026-03-01 14:30:05": "2026-03-01 12:30:05", "2026-03-01T14:30Z": "2026-03-01 14:30:00",
	} {
		got, err := ParseTime(text, now)
		expect.NoError(t, err)
		expect.Equal(t, text, got.UTC().Format(time.DateTime), want)
	}
	for _, text := range []string{"", "7", "-2h", "2026-02-30", "0000-01-01"} {
		if got, err := ParseTime(text, now); err == nil {
			t.Errorf("%q is read as %s", text, got)
		}
	}
}

func TestTheTimeBetweenAttemptsIsWaiting(t *testing.T) {
	ago := func(minutes time.Duration) time.Time { return now.Add(-minutes * time.Minute) }
	var r job.Record
	r.CreatedAt, r.Attempts = ago(
		60,
	), []api.Attempt{
		{StartedAt: ago(50), FinishedAt: ago(45)},
		{FinishedAt: ago(30)},
		{StartedAt: ago(10)},
	}
	waited, ran := Durations(&r, now)
	expect.Equal(t, "waited and ran", []time.Duration{waited, ran}, []time.Duration{45 * time.Minute, 15 * time.Minute})
}
