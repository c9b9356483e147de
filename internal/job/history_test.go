package job

import (
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/chutejobs/chute/api"
)

func waitingFor(reason api.Reason, message string) Facts {
	return Facts{Seen: &Observation{Phase: PhasePending, Wait: Wait{reason, message}}}
}

func TestHistory(t *testing.T) {
	t.Run("a flapping wait keeps its beginning and its latest changes", func(t *testing.T) {
		l := launched(testSpec())
		all := l.History
		for i := range 200 {
			reason := []api.Reason{api.ReasonQuota, api.ReasonStockOut}[i%2]
			l = l.after(time.Second).given(waitingFor(reason, "full"))
			all = append(all, api.Transition{State: api.Pending, Reason: reason, Message: "full", Time: l.now})
		}
		requireEqual(t, append(all[:16:16], all[len(all)-48:]...), l.History)
	})
	t.Run("a new message for the same wait adds nothing", func(t *testing.T) {
		before := launched(testSpec()).given(waitingFor(api.ReasonQuota, "8 CPUs short"))
		after := before.given(waitingFor(api.ReasonQuota, "4 CPUs short"))
		requireEqual(t, before.History, after.History)
		requireEqual(t, "4 CPUs short", after.Message)
	})
}

func TestLongTextIsCutToValidUTF8(t *testing.T) {
	long := "\xff" + strings.Repeat("é", 100_000) + "!"
	l := launched(testSpec()).given(waitingFor(api.ReasonQuota, long))
	l.Warn(long)
	l.KeepLogTail(long)
	for _, c := range []struct {
		name, text, ending string
		limit              int
	}{
		{"message", l.Message, "…", maxMessageSize},
		{"history", l.History[len(l.History)-1].Message, "…", maxDetailSize},
		{"warning", l.Warnings[0], "…", maxDetailSize},
		{"log tail", l.LogTail, "é!", maxLogTailSize + utf8.UTFMax},
	} {
		t.Run(c.name, func(t *testing.T) {
			if len(c.text) > c.limit || !utf8.ValidString(c.text) || !strings.HasSuffix(c.text, c.ending) {
				t.Errorf("got %d bytes, want at most %d of valid UTF-8 that end in %q", len(c.text), c.limit, c.ending)
			}
		})
	}
}
