package console

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/job"
	"github.com/chutejobs/chute/internal/ui/display"
	"github.com/chutejobs/chute/test/expect"
)

func TestTroubleWithTheWorkBucketIsNotBlamedOnAPackOrAMachine(t *testing.T) {
	now := time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)
	var packing job.Record
	packing.State, packing.Reason, packing.Deadline = api.Queued, api.ReasonPacking, now
	waiting := job.NoteManifestFailure([]job.Record{packing}, errors.New("denied"), now)[0]
	var failed job.Record
	failed.State, failed.Reason = api.Failed, api.ReasonInfrastructure
	for _, r := range []job.Record{waiting, failed} {
		if got := advise(&r, false); !strings.Contains(got, "the work bucket") {
			t.Errorf("the advice for a job that is %s is %q", r.State, got)
		}
	}
	expect.Equal(t, "deadline", display.Deadline(&waiting), "It fails unless it is packed by "+display.Clock(waiting.DueAt)+".")
}
