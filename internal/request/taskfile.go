package request

import (
	"bytes"
	"cmp"
	"encoding/csv"
	"errors"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/chutejobs/chute/internal/document"
)

// ParseWithTasks reads a request, and fills its array.tasks from a task file.
func ParseWithTasks(filename string, data []byte, taskFilename string, table []byte) (Request, error) {
	r, errs := document.Decode[Request](filename, data)
	if r.Array = cmp.Or(r.Array, new(Array)); r.Array.Count > 0 || len(r.Array.Tasks) > 0 {
		errs.Add(r.At.Field("array"), "already says what its tasks are, so it cannot take a task file too")
	}
	tasks, err := ParseTasks(taskFilename, table)
	if err != nil {
		return Request{}, err
	}
	r.Array.Tasks = tasks
	return r.checked(errs)
}

// column is one variable of every task.
type column struct {
	// kind is env, input or output. It is empty for a column without a heading.
	kind, name string
	isFolder   bool
}

var headingForm = regexp.MustCompile(`(?i)^(?:--(env|input|output)(-recursive)?[\s=]+)?([^\s-]\S*)$`)

// ParseTasks reads a task file in dsub's format: a row of headings, such as
// "--env SAMPLE", and a row for each task. Cells are separated by tabs or, as
// spreadsheets save them, by commas or semicolons.
func ParseTasks(filename string, data []byte) ([]Task, error) {
	text, errs := document.Text(filename, data)
	if len(errs) > 0 {
		return nil, errs
	}
	var (
		reader  = newTableReader(text)
		columns []column
		tasks   []Task
	)
	for {
		row, err := reader.Read()
		if syntax, ok := errors.AsType[*csv.ParseError](err); ok {
			errs.Add(document.AtLine(filename, syntax.StartLine), "%v; put quotes around a cell that holds one, and double it", syntax.Err)
		}
		if errors.Is(err, io.EOF) && len(tasks) == 0 {
			errs.Add(document.AtLine(filename, 0), "has no tasks; it needs a row of headings, such as `--env SAMPLE`, and a row for each task")
		}
		if err != nil || len(errs) > 0 {
			return tasks, errs.Err()
		}
		line, _ := reader.FieldPos(0)
		switch at := document.AtLine(filename, line); {
		case strings.TrimSpace(strings.Join(row, "")) == "":
		case columns == nil && strings.HasPrefix(row[0], "sep="): // Excel's note of the separator.
		case columns == nil:
			columns = readHeadings(row, at, &errs)
		case isHeadings(row):
			errs.Add(at, "has headings, but an earlier line was taken for them; keep one row of headings, at the top")
		default:
			tasks = append(tasks, readTask(columns, row, at, &errs))
		}
	}
}

// newTableReader takes the separator from the headings, which hold none of the three.
func newTableReader(text []byte) *csv.Reader {
	// Some spreadsheets end a line with a carriage return alone.
	text = []byte(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(text)))
	reader := csv.NewReader(bytes.NewReader(text))
	headings, _, _ := bytes.Cut(bytes.TrimLeft(text, "\n "), []byte("\n"))
	reader.Comma, reader.FieldsPerRecord = '\t', -1
	if i := bytes.IndexAny(headings, "\t,;"); i >= 0 {
		reader.Comma = rune(headings[i])
	}
	return reader
}

func readHeadings(row []string, at document.Place, errs *document.Errors) []column {
	columns, named := make([]column, len(row)), map[string]bool{}
	for i, heading := range row {
		// A spreadsheet takes a cell that starts with a dash for a formula, unless an apostrophe comes first.
		heading = strings.Join(strings.Fields(strings.TrimLeft(heading, "'=")), " ")
		switch match := headingForm.FindStringSubmatch(heading); {
		case heading == "":
		case match == nil:
			errs.Add(at, "the heading %s is none of `--env NAME`, `--input NAME` and `--output NAME`, each with or without -recursive", document.Quote(heading))
		case CheckVariable(match[3]) != nil:
			errs.Add(at, "the heading %s %v", document.Quote(heading), CheckVariable(match[3]))
		case named[match[3]]:
			errs.Add(at, "two columns set %s", document.Quote(match[3]))
		default:
			named[match[3]] = true
			columns[i] = column{kind: cmp.Or(strings.ToLower(match[1]), "env"), name: match[3], isFolder: match[2] != ""}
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

func readTask(columns []column, row []string, at document.Place, errs *document.Errors) Task {
	task := Task{Env: map[string]string{}, Inputs: map[string]string{}, Outputs: map[string]string{}}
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
		case c.kind == "input":
			task.Inputs[c.name] = c.path(cell, at, errs)
		default:
			task.Outputs[c.name] = c.path(cell, at, errs)
		}
	}
	// One file can be optional, but a row without any is a note or a total.
	if len(task.Inputs)+len(task.Outputs) == 0 && slices.ContainsFunc(columns, func(c column) bool { return c.kind == "input" || c.kind == "output" }) {
		errs.Add(at, "has no input and no output; remove the row if it is not a task")
	}
	return task
}

func (c column) path(cell string, at document.Place, errs *document.Errors) string {
	if c.isFolder {
		cell = strings.TrimSuffix(cell, "/") + "/"
	}
	if strings.Contains(cell, "*") {
		errs.Add(at.Field(c.name), "wildcards are not expanded; name the folder, ending in /")
	}
	_, err := ParsePath(cell)
	errs.Check(at.Field(c.name), err)
	return cell
}
