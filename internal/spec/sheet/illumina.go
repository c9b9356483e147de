package sheet

import (
	"iter"
	"regexp"
	"slices"
	"strings"

	"github.com/chutejobs/chute/internal/spec/document"
)

// maxDataSections bounds the search for a header. A real sheet has one for each application that it names.
const maxDataSections = 32

var sectionLine = regexp.MustCompile(`^[\s\pZ,;"]*\[[\pZ]*([\w -]+?)[\pZ]*\][\s\pZ,;"]*$`)

var quotedCell = regexp.MustCompile(`(^|[,;\t])"`)

// section is the part of an Illumina sample sheet below a line such as "[Data]".
type section struct {
	name  string // in lower case
	table document.Table
}

// dataTables returns the parts of a file that can hold its items, the likeliest first:
// the data sections of an Illumina sample sheet, or else the whole file.
func dataTables(file document.Table) ([]document.Table, error) {
	var (
		data       []section
		isIllumina bool
	)
	for s := range sections(file) {
		isIllumina = isIllumina || s.name == "header"
		switch line := s.table.Line - 1; {
		case s.name != "data" && !strings.HasSuffix(s.name, "_data"):
		case slices.ContainsFunc(data, func(earlier section) bool { return earlier.name == s.name }):
			return nil, fault(file.File, line, "repeats an earlier section; keep all its rows in one")
		case len(data) == maxDataSections:
			return nil, fault(file.File, line, "is one data section too many; the limit is %d", maxDataSections)
		case s.name == "bclconvert_data" || s.name == "data":
			data = slices.Insert(data, 0, s)
		default:
			data = append(data, s)
		}
	}
	switch {
	case len(data) == 0 && isIllumina:
		return nil, fault(file.File, 0, "is an Illumina sample sheet without a [Data] or [BCLConvert_Data] section")
	case len(data) == 0:
		return []document.Table{file}, nil
	}
	var tables []document.Table
	for _, s := range data {
		tables = append(tables, s.table)
	}
	return tables, nil
}

// sections goes by lines and not by cells, so that free text in one section cannot break another.
// Above the first section, a line within a quoted cell starts none: the file may be a plain table.
func sections(file document.Table) iter.Seq[section] {
	return func(yield func(section) bool) {
		var (
			current    section
			start, end int
			number     = file.Line
			inQuotes   bool
		)
		finish := func() bool {
			current.table.Text = file.Text[start:end]
			return current.name == "" || yield(current)
		}
		for line := range strings.Lines(file.Text) {
			number++
			if name := sectionName(line); name != "" && !inQuotes {
				if !finish() {
					return
				}
				current = section{name: name, table: document.Table{File: file.File, Line: number}}
				start = end + len(line)
			}
			if current.name == "" && strings.Count(line, `"`)%2 == 1 {
				inQuotes = !inQuotes && quotedCell.MatchString(line)
			}
			end += len(line)
		}
		finish()
	}
}

func sectionName(line string) string {
	if !strings.Contains(line, "[") {
		return ""
	}
	match := sectionLine.FindStringSubmatch(line)
	if match == nil {
		return ""
	}
	return strings.ToLower(match[1])
}
