package console

import (
	"bufio"
	"bytes"
	"context"
	"io"
	"mime"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/gcp/gcs"
	"github.com/chutejobs/chute/internal/job"
	"github.com/chutejobs/chute/internal/ui/display"
)

const (
	longestPreview = 64 << 10
	largestImage   = 8 << 20
	// sniffLength is how much http.DetectContentType looks at.
	sniffLength = 512
	opaqueType  = "application/octet-stream"
)

// safeType goes by the content, since a job chooses its files' names and types.
// It names only pictures that cannot hold a script, which rules out SVG.
func safeType(start []byte) string {
	found := http.DetectContentType(start)
	if slices.Contains([]string{"image/png", "image/jpeg", "image/gif", "image/webp"}, found) {
		return found
	}
	return opaqueType
}

// openOutput opens the object that an address names, if that is one of the job's outputs.
func (c *console) openOutput(ctx context.Context, r *http.Request) (gcs.Version, io.ReadCloser, error) {
	record, err := c.chute.Get(ctx, r.PathValue("id"))
	if err != nil {
		return gcs.Version{}, nil, err
	}
	file, err := c.chute.FindOutput(ctx, record, api.Location{Bucket: r.FormValue("bucket"), Name: r.FormValue("name")})
	if err != nil {
		return gcs.Version{}, nil, err
	}
	content, err := c.chute.Files.Open(ctx, file, 0)
	return file, content, err
}

// download has no time limit, since a file can be of any size. A browser saves what it gets, and never runs it.
func (c *console) download(w http.ResponseWriter, r *http.Request) {
	file, content, err := c.openOutput(r.Context(), r)
	if err != nil {
		c.serve(func(context.Context, *http.Request) (view, error) { return nil, err })(w, r)
		return
	}
	defer content.Close()
	buffered := bufio.NewReader(content)
	start, _ := buffered.Peek(sniffLength) // The file may be shorter. The copy meets any other error again.
	w.Header().Set("Content-Type", safeType(start))
	w.Header().Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": file.Base()}))
	w.Header().Set("Content-Security-Policy", "default-src 'none'; sandbox")
	if !file.Gzipped {
		w.Header().Set("Content-Length", strconv.FormatInt(file.Size, 10))
	}
	if _, err := io.Copy(w, buffered); err != nil {
		panic(http.ErrAbortHandler) // The browser must not take a part for the whole.
	}
}

type previewPage struct {
	outputFile
	ID string
	At api.Location
	// Text is the start of a text file, and Partial is set if there is more.
	Text                     string
	IsText, IsImage, Partial bool
}

func (previewPage) template() string { return "preview.html" }

func (c *console) preview(ctx context.Context, r *http.Request) (view, error) {
	file, content, err := c.openOutput(ctx, r)
	if err != nil {
		return nil, err
	}
	defer content.Close()
	start, err := io.ReadAll(io.LimitReader(content, longestPreview+1))
	if err != nil {
		return nil, err
	}
	page := previewPage{outputFile: newOutputFile(r.PathValue("id"), file.Base(), file), ID: r.PathValue("id"), At: file.Location}
	switch {
	case safeType(start) != opaqueType:
		// The size of a file that is stored packed says nothing of its own.
		page.IsImage = file.Size <= largestImage && !file.Gzipped
	case isText(start):
		page.IsText, page.Partial = true, len(start) > longestPreview
		page.Text = plainLines(string(start[:min(len(start), longestPreview)]))
	}
	return page, nil
}

// isText does not rely on sniffing alone, which takes a table that starts with BMI for a bitmap.
func isText(start []byte) bool {
	wholeRunes := bytes.TrimRight(start, string(utf8.RuneError))
	return !bytes.ContainsRune(start, 0) && (utf8.Valid(wholeRunes) || strings.HasPrefix(http.DetectContentType(start), "text/"))
}

// plainLines drops escape codes. It keeps every line of a file that ends them with \r alone.
func plainLines(text string) string {
	var plain strings.Builder
	for _, line := range job.SplitLog(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text)) {
		plain.WriteString(display.PlainLine(line.Text) + "\n")
	}
	return plain.String()
}
