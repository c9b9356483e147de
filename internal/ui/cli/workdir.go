package cli

import (
	"fmt"
	"path/filepath"
	"strings"

	"github.com/dustin/go-humanize/english"

	"github.com/chutejobs/chute/internal/job"
	"github.com/chutejobs/chute/internal/spec/request"
	"github.com/chutejobs/chute/internal/ui/snapshot"
)

// workdir is the snapshot of a local folder, and its place in the work bucket.
type workdir struct {
	folder  string
	archive job.Object
	content []byte
}

// archiveOf returns what a request says for a workdir. Each local folder gets one snapshot, however often it is named.
func (m *composer) archiveOf(folder, base string) (string, error) {
	if !request.IsLocalFolder(folder) {
		return folder, nil
	}
	if !filepath.IsAbs(folder) {
		folder = filepath.Join(base, folder)
	}
	for _, w := range m.workdirs {
		if w.folder == folder {
			return request.FormatObject(w.archive), nil
		}
	}
	taken, err := snapshot.Take(folder)
	if err != nil {
		return "", refused(fmt.Errorf("the workdir %s: %w", folder, err))
	}
	m.cli.describeSnapshot(folder, &taken)
	archive := request.PlaceCode(m.workBucket, taken.Archive, m.now)
	m.workdirs = append(m.workdirs, workdir{folder, archive, taken.Archive})
	return request.FormatObject(archive), nil
}

func (c *cli) describeSnapshot(folder string, taken *snapshot.Snapshot) {
	line := fmt.Sprintf("workdir %s: %s, %s compressed",
		cell(folder), english.Plural(taken.Files, "file", ""), job.FormatBytes(int64(len(taken.Archive))))
	if len(taken.Ignored) > 0 {
		line += "; left out " + firstFew(taken.Ignored)
	}
	c.stderr.Printf("%s\n", line)
	for _, warning := range taken.Warnings {
		c.warn("the workdir %s: %s", cell(folder), warning)
	}
}

// firstFew lists some names on one line.
func firstFew(names []string) string {
	const shown = 8
	var cells []string
	for _, name := range names[:min(len(names), shown)] {
		cells = append(cells, cell(name))
	}
	if len(names) > shown {
		return fmt.Sprintf("%s and %d more", strings.Join(cells, ", "), len(names)-shown)
	}
	return strings.Join(cells, ", ")
}
