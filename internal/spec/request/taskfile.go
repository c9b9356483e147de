package request

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/spec/document"
)

// withSharedLabels adds the labels that all tasks have alike to the job's, where lists and events see them.
func withSharedLabels(own map[string]string, tasks []api.Task) map[string]string {
	labels := map[string]string{}
	for key, value := range tasks[0].Labels {
		if !slices.ContainsFunc(tasks, func(t api.Task) bool { return t.Labels[key] != value }) {
			labels[key] = value
		}
	}
	maps.Copy(labels, own)
	return labels
}

// column is one variable or label of every task.
type column struct {
	// kind is env, label, input or output. It is empty for a column without a heading.
	kind, name string
	isFolder   bool
}

var headingForm = regexp.MustCompile(`(?i)^(?:--(env|label|input|output)(-recursive)?(?:[\s=]+|$))?([^\s-]\S*)?$`)

// ParseTasks reads a task file in dsub's format: a row of headings, such as
// "--env SAMPLE", and a row for each task. Cells are separated by tabs or, as
// spreadsheets save them, by commas or semicolons.
func ParseTasks(filename string, data []byte) ([]api.Task, error) {
	text, errs := document.Text(filename, data, MaxTableSize)
	if len(errs) > 0 {
		return nil, errs
	}
	var (
		rows    = taskRows(filename, text)
		columns []column
		tasks   []api.Task
	)
	for {
		row, line, err := rows.Next()
		if faults, ok := errors.AsType[document.Errors](err); ok && len(errs) == 0 {
			return nil, faults
		}
		if errors.Is(err, io.EOF) && len(tasks) == 0 {
			errs.Add(document.AtLine(filename, 0),
				"has no tasks; it needs a row of headings, such as `--env SAMPLE`, and a row for each task")
		}
		if err != nil || len(errs) > 0 {
			return tasks, errs.Err()
		}
		switch at := document.AtLine(filename, line); {
		case strings.TrimSpace(strings.Join(row, "")) == "":
		case columns == nil:
			columns = readHeadings(row, at, &errs)
		case len(tasks) == MaxTasks:
			errs.Add(at, "is one row too many; the limit is %d tasks", MaxTasks)
		case isHeadings(row):
			errs.Add(at, "has headings, but an earlier line was taken for them; keep one row of headings, at the top")
		default:
			task := readTask(columns, row, at, &errs)
			// dsub runs a row without files. In a spreadsheet's own format it is more likely a note or a total.
			if rows.Separator != '\t' && lacksFiles(columns, task) {
				errs.Add(at, "has no input and no output; remove the row if it is not a task, or separate the cells by tabs")
			}
			tasks = append(tasks, task)
		}
	}
}

// taskRows takes the separator from the headings, in which any of the usual ones can only be that.
func taskRows(filename, text string) document.Table {
	noted, text := document.CutSeparatorNote(text)
	headings, _, _ := strings.Cut(strings.TrimLeft(text, "\n "), "\n")
	separator := cmp.Or(noted, "\t")[0]
	if i := strings.IndexAny(headings, document.Separators); i >= 0 && noted == "" {
		separator = headings[i]
	}
	return document.Table{File: filename, Text: text, Line: 1, Separator: separator}
}

func readHeadings(row []string, at document.Position, errs *document.Errors) []column {
	var (
		columns = make([]column, len(row))
		named   = map[column]bool{}
		unnamed = map[string]int{}
	)
	for i, heading := range row {
		// A spreadsheet takes a cell that starts with a dash for a formula, unless an apostrophe comes first.
		heading = strings.Join(strings.Fields(strings.TrimLeft(heading, "'=")), " ")
		if heading == "" {
			continue
		}
		match := headingForm.FindStringSubmatch(heading)
		if match == nil {
			errs.Add(at, "the heading %s is none of `--env NAME`, `--label NAME`, `--input NAME` and `--output NAME`, "+
				"the last two with or without -recursive", document.Quote(heading))
			continue
		}
		c := column{kind: cmp.Or(strings.ToLower(match[1]), "env"), name: match[3], isFolder: match[2] != ""}
		if c.name == "" && c.isFile() {
			// dsub numbers these from INPUT_0 and OUTPUT_0.
			c.name = fmt.Sprint(strings.ToUpper(c.kind), "_", unnamed[c.kind])
			unnamed[c.kind]++
		}
		// A label and a variable may have the same name.
		key, fault := column{name: c.name}, CheckVariable(c.name)
		if c.kind == "label" {
			key, fault = c, CheckLabel(c.name, "")
		}
		switch {
		case fault != nil:
			errs.Add(at, "the heading %s %v", document.Quote(heading), fault)
		case named[key]:
			errs.Add(at, "two columns set %s", document.Quote(c.name))
		default:
			named[key], columns[i] = true, c
		}
	}
	// Each row is checked against every column, and a spreadsheet can end its headings with thousands of empty ones.
	for len(columns) > 0 && columns[len(columns)-1].kind == "" {
		columns = columns[:len(columns)-1]
	}
	return columns
}

func isHeadings(row []string) bool {
	return !slices.ContainsFunc(row, func(cell string) bool {
		match := headingForm.FindStringSubmatch(cell)
		return match == nil || match[1] == ""
	})
}

func readTask(columns []column, row []string, at document.Position, errs *document.Errors) api.Task {
	task := api.Task{
		Env:     map[string]string{},
		Inputs:  map[string]string{},
		Outputs: map[string]string{},
		Labels:  map[string]string{},
	}
	for i := range max(len(row), len(columns)) {
		var c column
		if i < len(columns) {
			c = columns[i]
		}
		if i >= len(row) {
			if c.kind != "" {
				errs.Add(at, "has no cell for %s", c.name)
			}
			continue
		}
		switch cell := strings.TrimSpace(row[i]); {
		case c.kind == "env":
			task.Env[c.name] = cell
		case cell == "":
		case c.kind == "":
			errs.Add(at, "the cell %s has no heading", document.Quote(cell))
		case c.kind == "label":
			task.Labels[c.name] = cell
		case c.kind == "input":
			task.Inputs[c.name] = c.path(cell, at, errs)
		default:
			task.Outputs[c.name] = c.path(cell, at, errs)
		}
	}
	return task
}

func lacksFiles(columns []column, task api.Task) bool {
	return len(task.Inputs)+len(task.Outputs) == 0 && slices.ContainsFunc(columns, column.isFile)
}

func (c column) isFile() bool { return c.kind == "input" || c.kind == "output" }

func (c column) path(cell string, at document.Position, errs *document.Errors) string {
	if c.isFolder {
		cell = strings.TrimSuffix(cell, "/") + "/"
	}
	// A wildcard here implies copy.
	copying := Request{Request: api.Request{Staging: api.StagingCopy}}
	errs.Check(at.Field(c.name), copying.checkPath(Input, cell))
	return cell
}
