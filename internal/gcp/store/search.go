package store

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"path"
	"regexp"
	"slices"
	"strings"

	"cloud.google.com/go/firestore"
	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/job"
)

// slugTag is followed by the part of a job's id that comes from its name.
const slugTag = "slug:"

// searchTerms returns the texts by which people know a job. Firestore finds only whole values.
func searchTerms(r *job.Record) []string {
	terms := []string{r.Name, slugOf(r.ID), r.Pipeline, slugOf(r.Pipeline)}
	if r.Source.Object != nil {
		terms = append(terms, fileTerms(r.Source.Object.String())...)
	}
	if r.Item != "" {
		terms = append(terms, fileTerms(r.Item)...)
	}
	return slices.DeleteFunc(terms, func(term string) bool { return term == "" })
}

// fileTerms returns an address, its path in the bucket, and the file's name with and without its extensions.
func fileTerms(address string) []string {
	location, _ := api.ParseLocation(address) // An item need not be an address.
	stem, _, _ := strings.Cut(path.Base(address), ".")
	return []string{address, location.Name, path.Base(address), stem}
}

func searchTags(r *job.Record) []string {
	all := []string{slugTag + slugOf(r.ID)}
	for _, term := range searchTerms(r) {
		all = append(all, searchTag(term))
	}
	return slices.Compact(slices.Sorted(slices.Values(all)))
}

// searchTag is a hash, since Firestore cuts indexed values at 1,500 bytes.
func searchTag(text string) string {
	sum := sha256.Sum256([]byte(fold(text)))
	return "search:" + hex.EncodeToString(sum[:12])
}

// fold removes the differences that a reader does not mean: case, spaces at the ends, and how a letter is composed.
func fold(text string) string { return cases.Fold().String(norm.NFKC.String(strings.TrimSpace(text))) }

func slugOf(id string) string { return id[:max(strings.LastIndexByte(id, '-'), 0)] }

func startsID(text, id string) bool { return fold(text) != "" && strings.HasPrefix(id, fold(text)) }

var startOfID = regexp.MustCompile(`^[a-z][a-z0-9-]{0,23}(-[0-9a-f]{0,16})?$`)

// idMatches are the jobs that a search can find only by their ids, newest first.
type idMatches struct {
	found []candidate
	reads int
}

// searchIDs finds what a search's tag does not: the jobs whose id starts with the text, and
// those of that name whose records are from before search tags. It reads at most mostScanned.
func (s *Store) searchIDs(ctx context.Context, f Filter) (idMatches, error) {
	prefix := fold(f.Search)
	slug := prefix
	if !startOfID.MatchString(prefix) {
		slug = slugOf(api.JobID(strings.TrimSpace(f.Search), ""))
		prefix = slug + "-"
	}
	withPrefix := s.startingWith(prefix).Limit(mostScanned)
	all, err := count(ctx, withPrefix)
	if err != nil || all == 0 {
		return idMatches{}, err
	}
	tagged, err := countUpTo(ctx, []firestore.Query{s.allShards().Where("tags", "array-contains", slugTag+slug)}, mostScanned)
	if err != nil || tagged >= all {
		return idMatches{}, err
	}
	snapshots, err := run(ctx, withPrefix)
	matches := idMatches{reads: len(snapshots)}
	for _, snapshot := range snapshots {
		// An early cancel has no time, and is in no list.
		if c := readCandidate(snapshot); !c.cursor.CreatedAt.IsZero() && f.includesTime(c.cursor.CreatedAt) {
			matches.found = append(matches.found, c)
		}
	}
	slices.SortFunc(matches.found, func(a, b candidate) int { return b.cursor.compare(a.cursor) })
	return matches, err
}
