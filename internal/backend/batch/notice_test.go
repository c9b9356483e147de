package batch_test

import (
	"testing"

	"cloud.google.com/go/batch/apiv1/batchpb"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/chutejobs/chute/test/expect"
)

func TestAnEarlyReadIsUsedOnlyIfBatchConfirmsTheEndOfThatAttempt(t *testing.T) {
	t.Parallel()
	const (
		succeeded = batchpb.JobStatus_SUCCEEDED
		here      = "projects/1234/locations/us-central1/jobs/"
	)
	for name, test := range map[string]struct {
		batch           *scripted
		folder, claimed string
		used            bool
	}{
		"an end":                 {&scripted{state: succeeded}, here, "SUCCEEDED", true},
		"another end":            {&scripted{state: succeeded}, here, "FAILED", true},
		"no end is claimed":      {&scripted{state: succeeded}, here, "RUNNING", false},
		"the job still runs":     {&scripted{state: batchpb.JobStatus_RUNNING}, here, "SUCCEEDED", false},
		"it is someone else's":   {&scripted{state: succeeded, foreign: true}, here, "SUCCEEDED", false},
		"it is in another place": {&scripted{state: succeeded}, "projects/1234/locations/asia-east1/jobs/", "SUCCEEDED", false},
		"the name is damaged":    {&scripted{state: succeeded}, "jobs/", "SUCCEEDED", false},
		"the call fails":         {&scripted{state: succeeded, getErr: status.Error(codes.Internal, "")}, here, "SUCCEEDED", false},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			backend := test.batch.serve(t, "")
			run := test.batch.run
			notice := map[string]string{"JobName": test.folder + run.Attempt.BackendName, "NewJobState": test.claimed}
			seen, used := backend.ReadAhead(t.Context(), notice)(run)
			expect.Equal(t, "used", used, test.used)
			if used {
				want, err := backend.Observe(t.Context(), run)
				expect.NoError(t, err)
				expect.Equal(t, "outcome", seen.Outcome, want.Outcome)
			}
		})
	}
}
