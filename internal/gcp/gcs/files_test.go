package gcs_test

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"cloud.google.com/go/storage"
	"google.golang.org/api/option"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/gcp/gcs"
	"github.com/chutejobs/chute/internal/job"
	"github.com/chutejobs/chute/internal/local/localstorage"
	"github.com/chutejobs/chute/test/expect"
)

type (
	objects   = map[string]string
	locations = map[string]api.Location
)

func at(name string) api.Location { return api.Location{Bucket: "data", Name: name} }

func connect(t *testing.T, url string) *storage.Client {
	t.Helper()
	client, err := storage.NewClient(t.Context(), option.WithEndpoint(url+"/storage/v1/"),
		option.WithoutAuthentication(), option.WithTelemetryDisabled(), storage.WithJSONReads())
	expect.NoError(t, err)
	t.Cleanup(func() { _ = client.Close() })
	return client
}

func start(t *testing.T, content objects) *storage.Client {
	t.Helper()
	server, err := localstorage.Start(localstorage.Options{Dir: t.TempDir(), Buckets: []string{"data"}})
	expect.NoError(t, err)
	t.Cleanup(func() { expect.NoError(t, server.Close()) })
	client := connect(t, "http://"+server.Addr())
	for name, text := range content {
		put(t, client, name, text)
	}
	return client
}

func put(t *testing.T, client *storage.Client, name, text string) (generation int64) {
	t.Helper()
	w := client.Bucket("data").Object(name).NewWriter(t.Context())
	w.ChunkSize = 0
	_, _ = io.WriteString(w, text) // Close repeats the error.
	expect.NoError(t, w.Close())
	return w.Attrs().Generation
}

func TestReadKeepsToItsGenerationAndLimit(t *testing.T) {
	t.Parallel()
	client := start(t, nil)
	old, current := put(t, client, "a b+c", "old"), put(t, client, "a b+c", "current")
	bucket := gcs.New(client)
	got, err := bucket.Read(t.Context(), at("a b+c"), current, 3)
	expect.NoError(t, err)
	expect.Equal(t, "content", string(got), "cur")
	for location, generation := range map[api.Location]int64{at("a b+c"): old, at("absent"): 0, {Bucket: "absent", Name: "a"}: 0} {
		if _, err := bucket.Read(t.Context(), location, generation, 3); !errors.Is(err, job.ErrNoObject) {
			t.Errorf("Read(%s, %d) = %v, want %v", location, generation, err, job.ErrNoObject)
		}
	}
}

func TestListTakesAnyPrefix(t *testing.T) {
	t.Parallel()
	bucket := gcs.New(start(t, objects{"run/s2": "x", "run/s1/a": "x", "run/t": "x", "s": "x"}))
	var names []string
	for o, err := range bucket.List(t.Context(), at("run/s")) {
		expect.NoError(t, err)
		names = append(names, o.Name)
	}
	expect.Equal(t, "names", names, []string{"run/s1/a", "run/s2"})
	names, err := bucket.Names(t.Context(), api.Location{Bucket: "absent"})
	expect.NoError(t, err)
	expect.Equal(t, "names in a bucket that is not there", len(names), 0)
}

func TestCheckInputs(t *testing.T) {
	t.Parallel()
	bucket := gcs.New(start(t, objects{"in/a": "x", "in/b": "x", "other.txt": "x"}))
	for missing, spec := range map[string]job.Spec{
		"":                                    {Origin: job.Origin{Payload: new(at("in/a"))}, Inputs: locations{"A": at("in/b"), "B": at("in/"), "C": at("")}},
		"payload: gs://data/x does not exist": {Origin: job.Origin{Payload: new(at("x"))}, Inputs: locations{"A": at("y")}},
		"input B: gs://data/in does not exist, but a folder has that name; end it with / for a folder": {Inputs: locations{"A": at("in/a"), "B": at("in"), "C": at("y")}},
		"task-1: input A: gs://data/y does not exist":                                                  {Array: &job.Array{Tasks: []job.Task{{Inputs: locations{"A": at("in/a")}}, {Inputs: locations{"A": at("y")}}}}},
		"input A: there is nothing in gs://no/":                                                        {Inputs: locations{"A": {Bucket: "no"}}},
		"input A: there is nothing in gs://data/other/":                                                {Inputs: locations{"A": at("other/")}},
	} {
		expect.Equal(t, fmt.Sprint(spec.Inputs), bucket.CheckInputs(t.Context(), &spec), job.FileCheck{Missing: missing})
	}
}

func TestCheckOutputs(t *testing.T) {
	t.Parallel()
	largest := `"` + strings.Repeat("x", 4<<10-2) + `"`
	bucket := gcs.New(start(t, objects{
		"out/RESULT": "\uFEFF{ \"a\": 1 }\n",
		"score.json": "2",
		"largest":    largest,
		"large":      largest + "\n",
		"text":       "done",
		"binary":     "\"\xff\"",
	}))
	for name, tc := range map[string]struct {
		outputs locations
		want    job.FileCheck
	}{
		"an empty folder":     {locations{"A": at("empty/")}, job.FileCheck{}},
		"a missing file":      {locations{"A": at("out/"), "B": at("x")}, job.FileCheck{Missing: "output B: gs://data/x does not exist"}},
		"result in a folder":  {locations{"A": at("empty/"), "B": at("out/")}, job.FileCheck{Result: []byte(`{"a":1}`)}},
		"file before folder":  {locations{"A": at("out/"), "RESULT": at("score.json")}, job.FileCheck{Result: []byte("2")}},
		"variable over name":  {locations{"RESULT": at("score.json"), "Z": at("out/RESULT")}, job.FileCheck{Result: []byte("2")}},
		"result at the limit": {locations{"RESULT": at("largest")}, job.FileCheck{Result: []byte(largest)}},
		"large result":        {locations{"RESULT": at("large")}, job.FileCheck{Warning: "gs://data/large is larger than 4 KiB, so the job has no result"}},
		"not JSON":            {locations{"RESULT": at("text")}, job.FileCheck{Warning: "gs://data/text is not JSON in UTF-8, so the job has no result"}},
		"not UTF-8":           {locations{"RESULT": at("binary")}, job.FileCheck{Warning: "gs://data/binary is not JSON in UTF-8, so the job has no result"}},
	} {
		expect.Equal(t, name, bucket.CheckOutputs(t.Context(), &job.Spec{Outputs: tc.outputs}, time.Time{}), tc.want)
	}
}

func TestWhatIsForbiddenPassesAndAnOutageDoesNot(t *testing.T) {
	t.Parallel()
	both := locations{"A": at("a"), "B": at("b/")}
	spec := &job.Spec{Inputs: both, Outputs: both}
	for code, wantError := range map[int]bool{http.StatusForbidden: false, http.StatusServiceUnavailable: true} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(code) }))
		t.Cleanup(server.Close)
		client := connect(t, server.URL)
		client.SetRetry(storage.WithPolicy(storage.RetryNever))
		bucket := gcs.New(client)
		for _, got := range []job.FileCheck{bucket.CheckInputs(t.Context(), spec), bucket.CheckOutputs(t.Context(), spec, time.Time{})} {
			if got.Missing != "" || (got.Error != "") != wantError {
				t.Errorf("status %d: got %+v, want nothing missing, and an error: %t", code, got, wantError)
			}
		}
	}
}

func TestAFolderWithOnlyMarkersIsEmpty(t *testing.T) {
	t.Parallel()
	content := objects{"bare/": "", "nested/": "", "nested/sub/": "", "nested/sub_$folder$": "", "full/": "", "full/z": "x"}
	for i := range 30 {
		content[fmt.Sprintf("full/%d/", i)] = ""
	}
	bucket := gcs.New(start(t, content))
	for folder, missing := range map[string]string{
		"bare/": "input A: there is nothing in gs://data/bare/", "nested/": "input A: there is nothing in gs://data/nested/", "full/": "",
	} {
		expect.Equal(
			t, folder, bucket.CheckInputs(t.Context(), &job.Spec{Inputs: locations{"A": at(folder)}}),
			job.FileCheck{Missing: missing},
		)
	}
}

func TestAnOutputFromBeforeTheJobDoesNotCount(t *testing.T) {
	t.Parallel()
	client := start(t, objects{"old": "1", "folder/RESULT": "3"})
	last, err := client.Bucket("data").Object("new").Attrs(t.Context())
	for since := time.Now(); err != nil || last.Created.Before(since); {
		put(t, client, "new", "4")
		last, err = client.Bucket("data").Object("new").Attrs(t.Context())
	}

	check := func(spec job.Spec) job.FileCheck {
		return gcs.New(client).CheckOutputs(t.Context(), &spec, last.Created)
	}
	result := func(name string) job.FileCheck { return check(job.Spec{Outputs: locations{"RESULT": at(name)}}) }
	if got := result("old"); !strings.Contains(got.Missing, "before this job") || got.Result != nil {
		t.Errorf("an old file gives %+v", got)
	}
	expect.Equal(t, "a new file", result("new"), job.FileCheck{Result: []byte("4")})
	expect.Equal(t, "an old result in a folder", result("folder/"), job.FileCheck{})

	var tasks []job.Task
	for _, name := range []string{"new", "old", "new", "absent"} {
		tasks = append(tasks, job.Task{Outputs: locations{"OUT": at(name)}})
	}
	expect.Equal(t, "tasks that lack an output", check(job.Spec{Array: &job.Array{Tasks: tasks}}).Tasks, "1,3")
}

func TestATouchThroughAMountCountsAsAWrite(t *testing.T) {
	t.Parallel()
	since := time.Date(2026, 6, 1, 0, 0, 0, 0, time.UTC)
	for metadata, counts := range map[string]bool{`{"gcsfuse_mtime": "2026-07-01T00:00:00Z"}`: true, `{"owner": "ops"}`: false} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			fmt.Fprintf(w, `{"timeCreated": "2026-01-01T00:00:00Z", "updated": "2026-07-01T00:00:00Z", "metadata": %s}`, metadata)
		}))
		t.Cleanup(server.Close)
		got := gcs.New(connect(t, server.URL)).CheckOutputs(t.Context(), &job.Spec{Outputs: locations{"DONE": at("done")}}, since)
		expect.Equal(t, "an old file with "+metadata, got.Missing == "" && got.Error == "", counts)
	}
}
