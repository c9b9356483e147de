package request

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/chutejobs/chute/internal/spec/document"
	"github.com/chutejobs/chute/internal/spec/pattern"
)

// ItemPrefix starts the variables that hold an item's values.
const ItemPrefix = "item."

var (
	usesItem = regexp.MustCompile(`\{\{\s*item\.`)
	// itemInBucket matches a path whose bucket an item's value would choose.
	itemInBucket = regexp.MustCompile(`^(gs://)?[^/]*\{\{\s*item\.`)
	// ItemURI matches a path that starts with the address of an item's file.
	ItemURI = regexp.MustCompile(`^\{\{\s*item\.uri\s*\}\}`)
)

// fileValues are what an item of `files` has beside the captures.
var fileValues = []string{"uri", "name", "base", "stem"}

func (r Request) validateEach(errs *document.Errors) {
	each, at := r.Each, r.At.Field("each")
	if each == nil {
		return
	}
	given := slices.DeleteFunc([]bool{each.Rows != "", each.Files != "", len(each.Values) > 0}, func(is bool) bool { return !is })
	switch {
	case len(given) != 1:
		errs.Add(at, "needs exactly one of `rows`, `files` and `values`")
	case each.Rows != "":
		errs.Check(at.Field("rows"), checkSheet(each.Rows))
	case each.Files != "":
		_, _, err := ParseFiles(each.Files)
		errs.Check(at.Field("files"), err)
	case len(each.Values) > MaxItems:
		errs.Add(at.Field("values"), "has %d values; the limit is %d", len(each.Values), MaxItems)
	}
	if each.Key != "" {
		_, err := r.sampleValue(ItemPrefix + each.Key)
		errs.Check(at.Field("key"), err)
	}
}

func checkSheet(text string) error {
	path, err := ParsePath(text)
	if err == nil && (path.Object == "" || strings.HasSuffix(path.Object, "/")) {
		return errors.New("must name a file; for the objects in a folder, use `files`")
	}
	return err
}

// ParseFiles reads the glob of `each`. The bucket is empty if the glob is relative to a job file's folder.
func ParseFiles(text string) (bucket string, glob pattern.Glob, _ error) {
	names, hasBucket := strings.CutPrefix(text, "gs://")
	if hasBucket {
		bucket, names, _ = strings.Cut(names, "/")
		if err := CheckBucket(bucket); err != nil {
			return "", glob, err
		}
	} else if err := checkRelative(text); err != nil {
		return "", glob, err
	}
	if names == "" || strings.HasSuffix(names, "/") {
		return "", glob, fmt.Errorf("matches only a folder; for the objects in it, write %s",
			document.Quote(strings.TrimSuffix(text, "/")+"/*"))
	}
	if err := glob.UnmarshalText([]byte(strings.TrimPrefix(names, "./"))); err != nil {
		return "", glob, err
	}
	for _, name := range fileValues {
		if _, isCaptured := glob.Captures()[name]; isCaptured {
			return "", glob, fmt.Errorf("captures %s, which every file has already; choose another name", name)
		}
	}
	return bucket, glob, nil
}

// ItemValues returns the names of the values that a pipeline uses, in order.
func (r Request) ItemValues() []string {
	used := map[string]bool{}
	if r.Each != nil && r.Each.Key != "" {
		used[r.Each.Key] = true
	}
	for _, template := range r.Templates() {
		template.FillItem(func(variable string) (string, error) {
			used[strings.TrimPrefix(variable, ItemPrefix)] = true
			return "", nil
		}, new(document.Errors))
	}
	return slices.Sorted(maps.Keys(used))
}

// sampleValue is a harmless value of a variable that the pipeline's items may have.
func (r Request) sampleValue(variable string) (string, error) {
	name, isOfItem := strings.CutPrefix(variable, ItemPrefix)
	known := []string{"value"}
	switch {
	case !isOfItem:
		return noItem(variable)
	case r.Each == nil:
		return "", errors.New("uses an item, but the pipeline has no `each`")
	case r.Each.Rows != "":
		return "name", nil // Only the sheet knows its columns.
	case r.Each.Files != "":
		_, glob, err := ParseFiles(r.Each.Files)
		known = append(slices.Sorted(maps.Keys(glob.Captures())), fileValues...)
		if err != nil {
			known = append(known, name) // That fault is reported already.
		}
	}
	switch {
	case !slices.Contains(known, name):
		return "", fmt.Errorf("an item has no value %s; %s", document.Quote(name), document.Suggest(name, known))
	case name == "uri":
		return "gs://bucket/name", nil
	}
	return "name", nil
}

// noItem gives the values of a step that runs once.
func noItem(variable string) (string, error) {
	if strings.HasPrefix(variable, ItemPrefix) {
		return "", errors.New("uses an item, but a step that runs once has none; it finds them all in the file $CHUTE_ITEMS")
	}
	return "", fmt.Errorf("there is no variable %s; an item's values are {{item.NAME}}, and %s gives two braces",
		document.Quote(variable), pattern.LiteralBraces)
}

// checkItemUse keeps an item's values from deciding what runs, or which bucket is used.
func (r Request) checkItemUse(kind Kind, text string) error {
	isItsFile := r.Each != nil && r.Each.Files != "" && ItemURI.MatchString(text)
	switch {
	case kind == Code && usesItem.MatchString(text):
		return errors.New("cannot hold a template, since an item's value would then decide what runs; " +
			"put the template in `env`, and use that variable in quotes")
	case kind.IsPath() && itemInBucket.MatchString(text) && !isItsFile:
		return errors.New("must start with gs://BUCKET/ or, in a job file, with ./ before an item's value, " +
			"since that value would otherwise choose the bucket")
	}
	return nil
}
