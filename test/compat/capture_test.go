package compat

import (
	"os"
	"strings"
	"testing"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/gcp/store"
	"github.com/chutejobs/chute/internal/job"
	"github.com/chutejobs/chute/internal/local/dev"
	"github.com/chutejobs/chute/test/expect"
	"github.com/chutejobs/chute/test/harness"
)

// capture runs a fixture's requests, and stores the folder and the records that they leave.
func capture(t *testing.T, fixture string) {
	t.Helper()
	c := harness.Start(t, read(t, fixture, "chute.yaml"), func(opts *dev.Options) { opts.Runner = byImage{} })
	uploads := []string{"photos/cat.jpg", "runs/s42_R1.fq", "runs/s42_R2.fq", "dropped.job.yaml"}
	for _, name := range uploads {
		c.Upload("gs://chute-inbox/"+name, "image: alpine")
	}
	requests := glob(t, fixture+"/requests/*")
	for _, path := range requests {
		c.Await(c.Submit(read(t, path)), func(r job.Record) bool { return r.Name != "running" || r.State == api.Running })
	}
	c.Run("cancel", "--queue", "anywhere")

	var records strings.Builder
	for _, record := range c.AwaitJobs(store.Filter{}, len(requests)+len(uploads)-1) {
		if record.Queue != "single" {
			c.Await(record.ID, func(r job.Record) bool { return !r.ExpireAt.IsZero() })
		}
		record, err := c.Store.Get(t.Context(), record.ID)
		if expect.NoError(t, err); record.State.Terminal() {
			record.ExpireAt = record.ExpireAt.AddDate(100, 0, 0) // Or the fixture would last a month.
			expect.NoError(t, c.Store.Save(t.Context(), &record))
		}
		records.WriteString(job.Encode(record) + "\n")
	}
	expect.NoError(t, c.Local.Close())

	tar(t, "-czf", fixture+"/folder.tar.gz", "-C", c.Dir, ".")
	expect.NoError(t, os.WriteFile(fixture+"/records.jsonl", []byte(records.String()), 0o600))
}
