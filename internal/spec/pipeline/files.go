package pipeline

import (
	"fmt"
	"strings"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/agent/protocol"
	"github.com/chutejobs/chute/internal/spec/pattern"
	"github.com/chutejobs/chute/internal/spec/request"
	"github.com/chutejobs/chute/internal/spec/rule"
)

// maxListed keeps a glob with a short start from listing a whole large bucket.
const maxListed = 200_000

// Search finds the items of `files` in a listing.
type Search struct {
	// Prefix is what to list.
	Prefix api.Location

	collector
	text   string
	glob   pattern.Glob
	base   api.Location
	listed int
}

// NewSearch is for a valid request with `files`. The folder is a job file's, or nil.
func NewSearch(req request.Request, folder *api.Location) (*Search, error) {
	bucket, glob, _ := request.ParseFiles(req.Each.Files) // The request is valid.
	base, err := baseOf(req, "files", bucket, folder)
	if err != nil {
		return nil, err
	}
	return &Search{
		Prefix:    api.Location{Bucket: base.Bucket, Name: base.Name + glob.Start()},
		collector: collector{key: req.Each.Key},
		text:      req.Each.Files, glob: glob, base: base,
	}, nil
}

// Add takes the next object of the listing. As a rule does, it passes over job files and what is not finished.
func (s *Search) Add(o rule.Object) error {
	s.listed++
	if s.listed > maxListed {
		const format = "each.files: more than %d objects start with %s; start the glob with a narrower folder"
		return fmt.Errorf(format, maxListed, s.Prefix)
	}
	name := strings.TrimPrefix(o.Name, s.base.Name)
	values, matches := s.glob.Match(name)
	if !matches || rule.Ignored(o) || protocol.IsJobFile(o.Name) || rule.IsUnfinished(s.glob, name) {
		return nil
	}
	at := o.Location()
	values["uri"], values["name"], values["base"], values["stem"] = at.String(), o.Name, at.Base(), o.Stem()
	item := Item{Values: values, From: at.String()}
	if s.key == "" {
		item.Key = strings.TrimPrefix(o.Name, s.Prefix.Folder().Name)
	}
	return s.add(item)
}

// Items returns the items, in the order of their names.
func (s *Search) Items() ([]Item, error) {
	if len(s.items) == 0 {
		return nil, fmt.Errorf("each.files: no object matches %s", s.text)
	}
	return s.items, nil
}
