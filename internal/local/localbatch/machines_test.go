package localbatch_test

import (
	"testing"

	"github.com/chutejobs/chute/test/expect"
)

func TestATaskThatFillsItsMachineHangsItUnlessALimitComesFirst(t *testing.T) {
	t.Parallel()
	for options, want := range map[string]int32{"": 50002, "--memory=7424m": 137} {
		s := start(t, t.TempDir())
		req := create(t, "a", "exit 137", parts{job: announced, task: `"computeResource": {"memoryMib": 8192},`})
		req.GetJob().GetTaskGroups()[0].GetTaskSpec().GetRunnables()[0].GetContainer().Options = options
		_, err := s.CreateJob(t.Context(), req)
		expect.NoError(t, err)
		s.expect(t, "JOB RUNNING", "TASK FAILED", "JOB FAILED")
		s.expectExitCodes(t, want)
	}
}

func TestATaskIsPointedAtTheMachinesPython(t *testing.T) {
	t.Parallel()
	s := start(t, t.TempDir())
	_, err := s.CreateJob(t.Context(), create(t, "a", `[ "$CLOUDSDK_PYTHON" = /usr/bin/python3 ]`, parts{job: announced}))
	expect.NoError(t, err)
	s.expect(t, "JOB RUNNING", "JOB SUCCEEDED")
}
