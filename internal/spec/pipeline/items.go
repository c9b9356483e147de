package pipeline

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/spec/document"
	"github.com/chutejobs/chute/internal/spec/request"
	"github.com/chutejobs/chute/internal/spec/sheet"
)

// Item is one of the things for which a pipeline runs its steps.
type Item struct {
	Key    string            `json:"key"`
	Values map[string]string `json:"values,omitempty"`
	// From says where the item was found, for errors: a file and a line, or an object.
	From string `json:"from,omitempty"`
}

// maxValuesSize leaves half of a plan's room for its keys, its steps and what a resume keeps.
const maxValuesSize = MaxPlanSize / 2

// collector gathers items, and refuses one that cannot be told from the others.
type collector struct {
	key   string
	items []Item
	from  map[string]string
	size  int
}

func (c *collector) add(item Item) error {
	const overhead = len(`"":"",`)
	item.Key = cmp.Or(item.Key, item.Values[c.key])
	for name, value := range item.Values {
		c.size += len(name) + len(value) + overhead
	}
	first, isRepeat := c.from[item.Key]
	switch fault := request.CheckKey(item.Key); {
	case item.Key == "":
		return fmt.Errorf("%s: its %s is empty, and that is the key that identifies it", item.From, document.Quote(c.key))
	case fault != nil:
		return fmt.Errorf("%s: its key %w", item.From, fault)
	case isRepeat:
		return fmt.Errorf("%s: repeats the key %s of %s; every item needs its own %s",
			item.From, document.Quote(item.Key), first, document.Quote(c.key))
	case len(c.items) == request.MaxItems:
		return fmt.Errorf("%s: is one item too many; the limit is %d", item.From, request.MaxItems)
	case c.size > maxValuesSize:
		return fmt.Errorf("%s: the items up to this one pass the limit of %d MiB", item.From, maxValuesSize>>20)
	}
	if c.from == nil {
		c.from = map[string]string{}
	}
	c.from[item.Key], c.items = item.From, append(c.items, item)
	return nil
}

// Listed returns the items of a request that needs no file for them: its `values`, or the one item of a pipeline without `each`.
func Listed(req request.Request) ([]Item, error) {
	if req.Each == nil {
		return []Item{{}}, nil
	}
	c := collector{key: "value"}
	for i, value := range req.Each.Values {
		if err := c.add(Item{Values: map[string]string{"value": value}, From: fmt.Sprintf("each.values[%d]", i)}); err != nil {
			return nil, err
		}
	}
	return c.items, nil
}

// FromSheet returns an item for each row. The name is only for messages.
func FromSheet(req request.Request, name string, content []byte) ([]Item, error) {
	table, err := sheet.Read(name, content, req.ItemValues(), request.MaxItems)
	if err != nil {
		return nil, err
	}
	c := collector{key: cmp.Or(req.Each.Key, table.Columns[0])}
	for _, row := range table.Rows {
		item := Item{Values: map[string]string{}, From: fmt.Sprintf("%s:%d", name, row.Line)}
		// Of columns with one heading, which no step uses, the first counts.
		for i, column := range slices.Backward(table.Columns) {
			item.Values[column] = row.Cells[i]
		}
		if err := c.add(item); err != nil {
			return nil, err
		}
	}
	return c.items, nil
}

// Sample returns items for a preview: the request's own, or one whose values are their own names.
func Sample(req request.Request, folder *api.Location) ([]Item, error) {
	if req.Each == nil || len(req.Each.Values) > 0 {
		return Listed(req)
	}
	item := Item{Key: cmp.Or(req.Each.Key, "ITEM"), Values: map[string]string{}}
	for _, name := range req.ItemValues() {
		item.Values[name] = name
	}
	if req.Each.Files == "" {
		_, err := SheetOf(req, folder)
		return []Item{item}, err
	}
	search, err := NewSearch(req, folder)
	if err != nil {
		return nil, err
	}
	item.Values["uri"] = search.Prefix.String() + "ITEM"
	return []Item{item}, nil
}

// SheetOf returns where a request's sheet is. The folder is a job file's, or nil.
func SheetOf(req request.Request, folder *api.Location) (api.Location, error) {
	path, _ := request.ParsePath(req.Each.Rows) // The request is valid.
	base, err := baseOf(req, "rows", path.Bucket, folder)
	return api.Location{Bucket: base.Bucket, Name: base.Name + path.Object}, err
}

// baseOf returns what a path in `each` starts from: its own bucket, or a job file's folder.
func baseOf(req request.Request, field, bucket string, folder *api.Location) (api.Location, error) {
	switch {
	case bucket != "":
		return api.Location{Bucket: bucket}, nil
	case folder != nil:
		return *folder, nil
	}
	var errs document.Errors
	errs.Add(
		req.At.Field("each").Field(field),
		"must start with gs://; only a job file in the inbox has a folder for relative paths",
	)
	return api.Location{}, errs.Err()
}
