package console

import (
	"context"
	"net/http"
	"net/url"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/chutejobs/chute/internal/gcp/gcs"
	"github.com/chutejobs/chute/internal/ui/remote"
)

const (
	outputsPerPage = 20
	filesPerOutput = 50
)

type outputsPage struct {
	ID      string
	Outputs []listedOutput
	Pages   pager
	Error   string
}

func (outputsPage) template() string { return "outputs.html" }

type listedOutput struct {
	remote.Listing
	// Shown are the first files, and Hidden counts the others.
	Shown  []outputFile
	Hidden int
}

// outputFile is an object with the addresses at which the console has it.
type outputFile struct{ Name, Size, PreviewURL, DownloadURL string }

func newOutputFile(jobID, name string, v gcs.Version) outputFile {
	query := url.Values{"bucket": {v.Bucket}, "name": {v.Name}}
	return outputFile{
		Name: name, Size: humanize.IBytes(uint64(v.Size)),
		PreviewURL: listURL("/jobs/"+jobID+"/output", query), DownloadURL: listURL("/jobs/"+jobID+"/download", query),
	}
}

func (c *console) outputs(ctx context.Context, r *http.Request) (view, error) {
	from, err := readPosition(r.URL.Query(), "outputs")
	if err != nil {
		return nil, err
	}
	record, err := c.chute.Get(ctx, r.PathValue("id"))
	if err != nil {
		return nil, err
	}
	listings, total, err := c.chute.ListOutputs(ctx, record, from, outputsPerPage)
	if err != nil {
		// The page would otherwise ask again and again for a table of tasks that is gone.
		return outputsPage{ID: record.ID, Error: err.Error()}, nil //nolint:nilerr // The card shows it.
	}
	path := "/jobs/" + record.ID
	if !record.State.Terminal() {
		path += "/outputs" // The job's own page does not list them yet.
	}
	page := outputsPage{ID: record.ID, Pages: newPager(path, "outputs", r.URL.Query(), from, outputsPerPage, total)}
	for _, listing := range listings {
		output := listedOutput{Listing: listing, Hidden: max(0, len(listing.Files)-filesPerOutput)}
		for _, file := range listing.Files[:len(listing.Files)-output.Hidden] {
			output.Shown = append(
				output.Shown,
				newOutputFile(record.ID, strings.TrimPrefix(file.Name, listing.At.Folder().Name), file),
			)
		}
		page.Outputs = append(page.Outputs, output)
	}
	return page, nil
}
