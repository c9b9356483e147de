package rule

import (
	"fmt"
	"slices"
	"strings"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/spec/document"
	"github.com/chutejobs/chute/internal/spec/pattern"
)

// The limits on what one upload of a shared file sets off, so that its event can be handled in bounded time and memory.
const (
	MaxSets   = 10_000
	MaxListed = 100_000
)

// IsShared reports whether the verdict is on a file that many sets share. It starts no job itself: a [Search] finds the sets.
func (v Verdict) IsShared() bool { return v.shared != nil }

// Shares reports whether the named object is one of the set's shared files.
func (v Verdict) Shares(name string) bool {
	for i, glob := range v.globs {
		if v.Objects[i].Name == name && v.Rule.Shares(glob) {
			return true
		}
	}
	return false
}

// misfit says why an object cannot be the file of a glob in a set with shared files. Its own upload would
// not lead to this set, so to take it would make the job depend on the order of arrival.
// Other sets are spared these checks, which would stop jobs that existing configurations start.
func (v Verdict) misfit(glob pattern.Glob, o Object) string {
	if !slices.ContainsFunc(v.globs, v.Rule.Shares) {
		return ""
	}
	switch captured, matches := glob.Match(o.Name); {
	case !matches:
		return "the name does not match " + glob.String()
	case !agree(captured, v.captured):
		return fmt.Sprintf("%s captures other values from its name than the set has", glob)
	case !v.Rule.Shares(glob) && v.Shares(o.Name):
		return "it is the set's shared file, and cannot also be " + glob.String()
	}
	return outOfReach(v.Rule, v.inbox, o)
}

// agree reports whether all has each value of some.
func agree(some, all map[string]string) bool {
	for name, value := range some {
		if all[name] != value {
			return false
		}
	}
	return true
}

// Search finds the sets of a shared file in a listing.
type Search struct {
	// Prefix is what to list.
	Prefix api.Location

	from  Verdict
	globs []pattern.Glob
	// own is the glob whose objects each stand for one set.
	own    pattern.Glob
	sets   []Verdict
	found  map[string]Object
	listed int
}

// Search starts to look for the sets of a shared file, once Complete has confirmed the verdict.
func (v Verdict) Search() *Search {
	s := &Search{Prefix: api.Location{Bucket: v.shared.Bucket}, from: v, globs: v.Rule.Globs(), found: map[string]Object{}}
	for i, glob := range s.globs {
		prefix, _ := glob.Prefix(v.captured)
		if i == 0 || !v.Rule.Shares(glob) && len(prefix) > len(s.Prefix.Name) {
			s.own, s.Prefix.Name = glob, prefix
		}
	}
	for _, o := range v.Objects {
		s.found[o.Name] = o
	}
	return s
}

// Listed takes the next object of the listing. It returns false once a limit is passed.
func (s *Search) Listed(o Object) bool {
	s.listed++
	if captured, matches := s.own.Match(o.Name); matches && agree(s.from.captured, captured) {
		s.sets = append(s.sets, matched(s.from.Rule, s.from.inbox, s.own, o, captured))
	}
	isMember := slices.ContainsFunc(s.globs, func(glob pattern.Glob) bool {
		_, matches := glob.Match(o.Name)
		return matches
	})
	if isMember {
		s.Found(o)
	}
	return s.excess() == ""
}

// Unlisted returns the files of the sets that the listing could not tell of, each once.
func (s *Search) Unlisted() []api.Location {
	if s.excess() != "" {
		return nil
	}
	var unlisted []api.Location
	seen := map[string]bool{}
	for _, set := range s.sets {
		for _, o := range set.Objects {
			_, isFound := s.found[o.Name]
			if !isFound && !seen[o.Name] && !strings.HasPrefix(o.Name, s.Prefix.Name) {
				seen[o.Name] = true
				unlisted = append(unlisted, o.Location())
			}
		}
	}
	return unlisted
}

// Found takes a file that exists.
func (s *Search) Found(o Object) { s.found[o.Name] = o }

// Verdicts returns the verdict on each set. Past a limit it returns one, whose job is a rejection.
func (s *Search) Verdicts() []Verdict {
	r, shared := s.from.Rule, *s.from.shared
	if excess := s.excess(); excess != "" {
		fault := fmt.Errorf("the rule %s starts no job for the shared file %s: %s; run `chute backfill` on %s with `--rule %s`",
			r.Name, document.Quote(shared.Name), excess, s.Prefix, r.Name)
		return []Verdict{{Rule: r, Objects: []Object{shared}, fault: fault}}
	}
	if len(s.sets) == 0 {
		whyNot := fmt.Sprintf("it is a shared file, and no %s was found to make a set with it", s.own)
		return []Verdict{{Rule: r, WhyNot: whyNot}}
	}
	verdicts := make([]Verdict, len(s.sets))
	for i, set := range s.sets {
		verdicts[i] = set.Complete(s.found)
	}
	return verdicts
}

func (s *Search) excess() string {
	switch {
	case len(s.sets) > MaxSets:
		return fmt.Sprintf("it belongs to more than %d sets", MaxSets)
	case s.listed > MaxListed:
		return fmt.Sprintf("its sets are among more than %d objects", MaxListed)
	}
	return ""
}
