package rule

import (
	"slices"
	"strings"

	"github.com/chutejobs/chute/internal/spec/config"
	"github.com/chutejobs/chute/internal/spec/document"
	"github.com/chutejobs/chute/internal/spec/pattern"
)

// feed is a way in which one rule's output can start a rule.
type feed struct {
	output
	to      int
	example string
}

// CheckLoops refuses each rule whose outputs could start it again, by
// themselves or through other rules. An error is a [document.Errors].
func CheckLoops(cfg *config.Config, inbox string) error {
	feeds := make([][]feed, len(cfg.Rules))
	for from := range cfg.Rules {
		feeds[from] = feedsOf(cfg, inbox, from)
	}
	var errs document.Errors
	for i, r := range cfg.Rules {
		loop := findLoop(feeds, i, i, map[int]bool{})
		if loop == nil {
			continue
		}
		names := []string{r.Name}
		for _, step := range loop {
			names = append(names, cfg.Rules[step.to].Name)
		}
		errs.Add(
			loop[0].at,
			"rule %s would start itself in a loop (%s): it can write %s; write to another bucket or folder, or add an `exclude`",
			document.Quote(r.Name),
			strings.Join(names, " -> "),
			document.Quote("gs://"+loop[0].bucket+"/"+loop[0].example),
		)
	}
	return errs.Err()
}

func findLoop(feeds [][]feed, from, goal int, visited map[int]bool) []feed {
	visited[from] = true
	for _, step := range feeds[from] {
		if step.to == goal {
			return []feed{step}
		}
		if !visited[step.to] {
			if rest := findLoop(feeds, step.to, goal, visited); rest != nil {
				return slices.Insert(rest, 0, step)
			}
		}
	}
	return nil
}

func feedsOf(cfg *config.Config, inbox string, from int) (feeds []feed) {
	for _, out := range outputs(cfg.Rules[from], inbox) {
		for to, r := range cfg.Rules {
			if example, found := out.starts(cfg.Rules[from], r, r.Triggers(), inbox); found {
				feeds = append(feeds, feed{out, to, example})
			}
		}
	}
	return feeds
}

// starts finds a name that the writer's output can have, and that starts the reader through one of the triggers.
func (out output) starts(writer, reader config.Rule, triggers []pattern.Glob, inbox string) (string, bool) {
	if watched(reader, inbox) != out.bucket || len(triggers) == 0 {
		return "", false
	}
	written := out.expression(writer.Triggers()[0])
	return pattern.Overlap(written, strings.Join(expressions(triggers), "|"), expressions(reader.Exclude))
}

func expressions(globs []pattern.Glob) (all []string) {
	for _, glob := range globs {
		all = append(all, glob.Expression())
	}
	return all
}

// expression describes every name that the output can have, when the payload matches the glob.
func (out output) expression(payload pattern.Glob) string {
	expression := pattern.PathExpression(out.template, func(variable string) string {
		switch variable {
		case "object.name":
			return payload.Expression()
		case "object.base", "object.stem", "object.bucket":
			return `[^/]+`
		case "object.ext":
			return `[^/.]*`
		case "object.generation", "object.size":
			return `[0-9]+`
		}
		if captured, ok := payload.Captures()[strings.TrimPrefix(variable, config.MatchPrefix)]; ok {
			return captured
		}
		return pattern.AnyText
	})
	if out.template == "" || strings.HasSuffix(out.template, "/") {
		expression += pattern.AnyText + `[^/]`
	}
	return expression
}
