package cli

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"
	"strconv"

	"github.com/chutejobs/chute/internal/ui/remote"
)

// columnKind orders a table's columns, and tells apart those of one name.
type columnKind int

const (
	identityColumn columnKind = iota
	variableColumn
	stateColumn
	// valueColumn holds a result that is not an object, and so has no keys.
	valueColumn
	keyColumn
)

type column struct {
	kind columnKind
	name string
}

type resultCell struct {
	column
	text string
}

// resultTable returns a header and a row for each result. Columns of a kind are in the order in which they first appear.
func resultTable(results []remote.Result) [][]string {
	var columns []column
	known, rows := map[column]bool{}, make([]map[column]string, len(results))
	for _, c := range identityColumns(results) {
		known[c], columns = true, append(columns, c)
	}
	for i, r := range results {
		rows[i] = map[column]string{}
		for _, c := range resultCells(r) {
			rows[i][c.column] = c.text
			if !known[c.column] && c.kind != identityColumn {
				known[c.column], columns = true, append(columns, c.column)
			}
		}
	}
	slices.SortStableFunc(columns, func(a, b column) int { return int(a.kind - b.kind) })
	table := [][]string{headings(columns)}
	for _, row := range rows {
		cells := make([]string, len(columns))
		for i, c := range columns {
			cells[i] = row[c]
		}
		table = append(table, cells)
	}
	return table
}

// identityColumns returns the columns that tell the rows apart.
func identityColumns(results []remote.Result) (columns []column) {
	add := func(name string, has func(remote.Result) bool) {
		if slices.ContainsFunc(results, has) {
			columns = append(columns, column{identityColumn, name})
		}
	}
	add("job", func(r remote.Result) bool { return r.Step != "" || r.Task == nil })
	add("step", func(r remote.Result) bool { return r.Step != "" })
	add("item", func(r remote.Result) bool { return r.Item != "" })
	add("task", func(r remote.Result) bool { return r.Task != nil })
	return columns
}

func resultCells(r remote.Result) []resultCell {
	cells := []resultCell{
		{column{identityColumn, "job"}, r.Job},
		{column{identityColumn, "step"}, r.Step},
		{column{identityColumn, "item"}, r.Item},
		{column{stateColumn, "state"}, string(r.State)},
	}
	if r.Task != nil {
		cells = append(cells, resultCell{column{identityColumn, "task"}, strconv.Itoa(*r.Task)})
	}
	for _, name := range slices.Sorted(maps.Keys(r.Variables)) {
		cells = append(cells, resultCell{column{variableColumn, name}, r.Variables[name]})
	}
	if r.Result == nil {
		return cells
	}
	decoder := json.NewDecoder(bytes.NewReader(r.Result))
	if start, _ := decoder.Token(); start != json.Delim('{') {
		return append(cells, resultCell{column{valueColumn, "result"}, jsonText(r.Result)})
	}
	// Tokens keep the keys in their author's order. A result is valid JSON.
	for decoder.More() {
		token, _ := decoder.Token()
		key, isKey := token.(string)
		var value json.RawMessage
		if !isKey || decoder.Decode(&value) != nil {
			break
		}
		cells = append(cells, resultCell{column{keyColumn, key}, jsonText(value)})
	}
	return cells
}

// jsonText returns a string's content, nothing for null, and any other value as it was written.
func jsonText(value json.RawMessage) string {
	var text string
	if json.Unmarshal(value, &text) != nil {
		return string(value)
	}
	return text
}

// headings gives a name to Chute's own column first, then to a variable, and then to a result's key. The others get a prefix.
func headings(columns []column) []string {
	prefixes := map[columnKind]string{variableColumn: "env.", keyColumn: "result."}
	taken := map[string]bool{"": true}
	for _, c := range columns {
		taken[c.name] = taken[c.name] || prefixes[c.kind] == ""
	}
	cells := make([]string, len(columns))
	for i, c := range columns {
		name, prefix := c.name, prefixes[c.kind]
		for prefix != "" && taken[name] {
			name = prefix + name
		}
		taken[name], cells[i] = true, name
	}
	return cells
}
