package topics_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/gcp/topics"
	"github.com/chutejobs/chute/test/expect"
)

const body = `{"id":"a-1","state":"Failed","addedLater":1}`

func attributes() map[string]string {
	return map[string]string{
		"ce-specversion": "1.0",
		"ce-id":          "a-1-n",
		"ce-source":      "//chute/projects/example.com:acme/installations/chute",
		"ce-type":        "chute.job.v1.failed",
		"ce-subject":     "a-1",
		"ce-time":        "2026-01-02T03:04:05.1234Z",
		"content-type":   "application/json",
		"label_team":     "a",
	}
}

func TestAnEventKeepsItsReleasedJSONForm(t *testing.T) {
	event, err := topics.ReadEvent([]byte(body), attributes())
	expect.NoError(t, err)
	line, err := json.Marshal(event)
	expect.NoError(t, err)
	const want = `{"specversion":"1.0","id":"a-1-n","source":"//chute/projects/example.com:acme/installations/chute",` +
		`"type":"chute.job.v1.failed","subject":"a-1","time":"2026-01-02T03:04:05.1234Z",` +
		`"datacontenttype":"application/json","data":` + body + `}`
	expect.Equal(t, "the line", string(line), want)
	expect.Equal(t, "the state", event.Job.State, api.Failed)
}

func TestAMessageThatIsNoEventIsRefused(t *testing.T) {
	for missing, want := range map[string]string{"ce-specversion": "not a CloudEvent", "ce-id": "id:"} {
		partial := attributes()
		delete(partial, missing)
		if _, err := topics.ReadEvent([]byte(body), partial); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("without %s: got %v, want %q", missing, err, want)
		}
	}
	if _, err := topics.ReadEvent([]byte("hello"), attributes()); err == nil {
		t.Error("a body that is not JSON was accepted")
	}
}
