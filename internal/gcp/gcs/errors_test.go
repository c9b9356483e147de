package gcs_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"cloud.google.com/go/storage"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/gcp/gcs"
	"github.com/chutejobs/chute/internal/job"
	"github.com/chutejobs/chute/test/expect"
)

func serve(t *testing.T, handler http.HandlerFunc) *gcs.Bucket {
	t.Helper()
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	client := connect(t, server.URL)
	client.SetRetry(storage.WithPolicy(storage.RetryNever))
	return gcs.New(client)
}

func TestAPermanentRefusalIsNoOutage(t *testing.T) {
	t.Parallel()
	for status, permanent := range map[int]bool{400: true, 410: true, 412: true, 401: false, 408: false, 429: false, 499: false} {
		bucket := serve(t, func(w http.ResponseWriter, _ *http.Request) {
			http.Error(w, `{"error": {"message": "the cause"}}`, status)
		})
		for _, name := range []string{"file", "folder/"} {
			what, both := fmt.Sprintf("status %d for %s: ", status, name), locations{"A": at(name)}
			in := bucket.CheckInputs(t.Context(), &job.Spec{Inputs: both})
			expect.Equal(t, what+"the input fails", strings.Contains(in.Missing, "the cause"), permanent)
			out := bucket.CheckOutputs(t.Context(), &job.Spec{Outputs: both}, time.Time{})
			expect.Equal(t, what+"the output warns", strings.Contains(out.Warning, "the cause"), permanent)
			expect.Equal(t, what+"outages", []bool{in.Error != "", out.Error != ""}, []bool{!permanent, !permanent})
		}
	}
}

func TestOnlyAListedBucketIsPaidFor(t *testing.T) {
	t.Parallel()
	bucket := serve(t, func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintf(w, `{"contentType": %q}`, r.URL.Query().Get("userProject"))
	}).WithBilling(gcs.FixedBilling(map[string]string{"paid": "acme-research"}))
	for name, want := range map[string]string{"paid": "acme-research", "free": ""} {
		echo, err := bucket.Stat(t.Context(), api.Location{Bucket: name, Name: "a"})
		expect.NoError(t, err)
		expect.Equal(t, "the project for "+name, echo.ContentType, want)
	}
}
