package cli

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/agent/protocol"
	"github.com/chutejobs/chute/internal/spec/config"
	"github.com/chutejobs/chute/internal/spec/pattern"
)

// stage orders uploads, so that whatever a file starts finds the rest.
type stage int

const (
	stageData stage = iota
	// stagePipeline is for a file that starts a rule's pipeline, which reads its items at once.
	stagePipeline
	stageMarker
	stageJobFile
)

func stageOf(at api.Location, rules []config.Rule, inbox string) stage {
	switch {
	case protocol.IsJobFile(at.Name):
		return stageJobFile
	case protocol.IsMarker(at.Name):
		return stageMarker
	}
	latest := stageData
	spellsName := func(glob pattern.Glob) bool { return path.Base(glob.String()) == at.Base() }
	for _, r := range rules {
		switch {
		case cmp.Or(r.Bucket, inbox) != at.Bucket || !canMatch(&r, at):
		case slices.ContainsFunc(r.Globs(), spellsName):
			return stageMarker
		case r.Job.IsPipeline():
			latest = stagePipeline
		}
	}
	return latest
}

// inRounds groups the uploads that may go at once. A folder's marker also speaks for the markers below it.
func inRounds(uploads []*upload, rules []config.Rule, inbox string) (ordered [][]*upload) {
	type turn struct {
		stage stage
		depth int
	}
	rounds := map[turn][]*upload{}
	for _, u := range uploads {
		t := turn{stage: stageOf(u.object.Location(), rules, inbox)}
		if t.stage == stageMarker {
			t.depth = strings.Count(u.object.Name, "/")
		}
		rounds[t] = append(rounds[t], u)
	}
	earlier := func(a, b turn) int { return cmp.Or(cmp.Compare(a.stage, b.stage), cmp.Compare(b.depth, a.depth)) }
	for _, t := range slices.SortedFunc(maps.Keys(rounds), earlier) {
		ordered = append(ordered, rounds[t])
	}
	return ordered
}
