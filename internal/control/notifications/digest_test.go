package notifications

import (
	"testing"
	"time"

	"github.com/chutejobs/chute/test/expect"
)

func TestAnIdleDigestIsLookedAtLessOften(t *testing.T) {
	start := time.Date(2026, time.March, 1, 0, 0, 0, 0, time.UTC)
	for period, want := range map[time.Duration]int{time.Minute: 60 + 23*12, 5 * time.Minute: 24 * 12, time.Hour: 24} {
		looks := 0
		for now := start; now.Sub(start) < 24*time.Hour; now = nextLook(period, start, now) {
			looks++
		}
		expect.Equal(t, "looks in an idle day at "+period.String(), looks, want)
	}
}
