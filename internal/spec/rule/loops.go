package rule

import (
	"slices"
	"strings"

	"github.com/chutejobs/chute/internal/spec/config"
	"github.com/chutejobs/chute/internal/spec/document"
	"github.com/chutejobs/chute/internal/spec/pattern"
	"github.com/chutejobs/chute/internal/spec/request"
)

// edge is a way in which one rule's output can start a rule.
type edge struct {
	output
	to      int
	example string
}

// CheckLoops refuses each rule whose outputs could start it again, by
// themselves or through other rules. An error is a [document.Errors].
func CheckLoops(cfg *config.Config, inbox string) error {
	edges := make([][]edge, len(cfg.Rules))
	for from := range cfg.Rules {
		edges[from] = edgesFrom(cfg, inbox, from)
	}
	var errs document.Errors
	for i, r := range cfg.Rules {
		loop := findLoop(edges, i, i, map[int]bool{})
		if loop == nil {
			continue
		}
		names := []string{r.Name}
		for _, step := range loop {
			names = append(names, cfg.Rules[step.to].Name)
		}
		errs.Add(loop[0].at, "rule %s would start itself in a loop (%s): it can write %s; "+
			"write to another bucket or folder, or add an `exclude`", document.Quote(r.Name), strings.Join(names, " -> "),
			document.Quote("gs://"+loop[0].bucket+"/"+loop[0].example))
	}
	return errs.Err()
}

func findLoop(edges [][]edge, from, goal int, visited map[int]bool) []edge {
	visited[from] = true
	for _, step := range edges[from] {
		if step.to == goal {
			return []edge{step}
		}
		if !visited[step.to] {
			if rest := findLoop(edges, step.to, goal, visited); rest != nil {
				return slices.Insert(rest, 0, step)
			}
		}
	}
	return nil
}

func edgesFrom(cfg *config.Config, inbox string, from int) (edges []edge) {
	for _, out := range outputs(cfg.Rules[from], inbox) {
		for to, r := range cfg.Rules {
			if example, found := out.starts(cfg.Rules[from], r, r.Globs(), inbox); found {
				edges = append(edges, edge{out, to, example})
			}
		}
	}
	return edges
}

// starts finds a name that the writer's output can have, and that starts the reader through one of the globs.
func (out output) starts(writer, reader config.Rule, globs []pattern.Glob, inbox string) (string, bool) {
	if watched(reader, inbox) != out.bucket || len(globs) == 0 {
		return "", false
	}
	written := out.expression(writer)
	return pattern.Overlap(written, strings.Join(expressions(globs), "|"), expressions(reader.Exclude))
}

func expressions(globs []pattern.Glob) (all []string) {
	for _, glob := range globs {
		all = append(all, glob.Expression())
	}
	return all
}

// expression describes every name that the output of a rule can have.
func (out output) expression(writer config.Rule) string {
	template := out.template
	if out.isCopied {
		template = strings.ReplaceAll(template, "*", "{{*}}")
	}
	payload := writer.Globs()[0]
	expression := pattern.PathExpression(template, func(variable string) string {
		switch variable {
		case "*":
			return `[^/]*`
		case request.JobIDVariable:
			return `[a-z][a-z0-9-]*`
		case "object.name":
			return payload.Expression()
		case "object.base", "object.stem", "object.bucket":
			return `[^/]+`
		case "schedule.date", "schedule.time":
			return `[0-9TZ:+-]+`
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
