package localbatch_test

import (
	"path"
	"testing"

	"cloud.google.com/go/batch/apiv1/batchpb"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/chutejobs/chute/test/expect"
)

func TestJobsAreListedByStateAndLabelAndByNothingElse(t *testing.T) {
	t.Parallel()
	s := start(t, t.TempDir())
	for _, each := range []struct{ id, team, script, end string }{
		{"a", "red", "true", "JOB SUCCEEDED"}, {"b", "blue", "true", "JOB SUCCEEDED"}, {"c", "red", "false", "JOB FAILED"},
	} {
		_, err := s.CreateJob(
			t.Context(),
			create(t, each.id, each.script, parts{job: announced + `"labels": {"team": "` + each.team + `"},`}),
		)
		expect.NoError(t, err)
		for state := <-s.news; state != each.end; {
			state = <-s.news
		}
	}
	list := func(filter string) (ids string, _ error) {
		for found, err := range s.ListJobs(t.Context(), &batchpb.ListJobsRequest{Parent: parent, Filter: filter, PageSize: 1}).All() {
			if err != nil {
				return "", err
			}
			ids += path.Base(found.GetName())
		}
		return ids, nil
	}
	for filter, want := range map[string]string{
		``:                         "abc",
		`(status.state="RUNNING")`: "",
		`(labels.team="red") AND (status.state="SUCCEEDED")`:                              "a",
		`(labels.team="red") AND ((status.state="SUCCEEDED") OR (status.state="FAILED"))`: "ac",
	} {
		got, err := list(filter)
		expect.NoError(t, err)
		expect.Equal(t, filter, got, want)
	}
	for _, filter := range []string{
		`(status.state="DONE")`, `(update_time>"2026-01-01T00:00:00Z")`, `(status.state!="FAILED")`,
		`(labels.team="red") and (status.state="FAILED")`, `(labels.team="red") AND (labels.a="b") OR (labels.a="c")`,
	} {
		_, err := list(filter)
		expect.Equal(t, filter, status.Code(err), codes.Unimplemented)
	}
}
