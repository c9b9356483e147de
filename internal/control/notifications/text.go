package notifications

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/chutejobs/chute/api"
)

// maxLine keeps a line within the 3,000 characters of a Slack block, even if each one is escaped.
const maxLine = 500

// describe puts an event into words. The first line is its headline.
func describe(encoded []byte) (lines []string, _ error) {
	var event api.Event
	err := json.Unmarshal(encoded, &event)
	switch event.Type {
	case TypeDigest:
		var digest Digest
		err = json.Unmarshal(event.Data, &digest)
		lines = describeDigest(digest)
	case TypeBudget:
		var warning BudgetWarning
		err = json.Unmarshal(event.Data, &warning)
		headline := fmt.Sprintf("The queue %s has spent $%.2f of $%.2f", warning.Queue, warning.SpentUSD, warning.BudgetUSD)
		lines = []string{headline, warning.Message}
	default:
		lines = describeJob(event.Job)
	}
	if err != nil {
		return nil, fmt.Errorf("read the message: %w", err)
	}
	for i, line := range lines {
		lines[i] = oneLine(line)
	}
	return slices.DeleteFunc(lines, func(line string) bool { return line == "" }), nil
}

func describeJob(ended api.Summary) []string {
	lines := []string{fmt.Sprintf("%s: %s (%s)", ended.ID, ended.State, ended.Reason), ended.Message}
	for _, failure := range ended.Failures[:min(len(ended.Failures), maxExamples)] {
		lines = append(lines, fmt.Sprintf("%s %s (%s): %s", failure.Step, failure.Item, failure.Reason, failure.Message))
	}
	return append(lines, "More: chute get "+ended.ID)
}

func describeDigest(digest Digest) []string {
	lines := []string{"Jobs that ended: " + counts(digest.States), "Reasons: " + counts(digest.Reasons)}
	for _, example := range digest.Examples {
		lines = append(lines, fmt.Sprintf("%s (%s): %s", example.ID, example.Reason, example.Message))
	}
	return lines
}

// counts lists the most frequent first.
func counts[Name ~string](byName map[Name]int) string {
	mostFirst := func(a, b Name) int { return cmp.Or(cmp.Compare(byName[b], byName[a]), cmp.Compare(a, b)) }
	var parts []string
	for _, name := range slices.SortedFunc(maps.Keys(byName), mostFirst) {
		parts = append(parts, fmt.Sprintf("%d %s", byName[name], name))
	}
	return strings.Join(parts, ", ")
}

// oneLine keeps a job's text from passing for a line of Chute's own, or reordering the text around it.
func oneLine(text string) string {
	isGap := func(r rune) bool {
		return unicode.IsSpace(r) || unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)
	}
	line := []rune(strings.Join(strings.FieldsFunc(text, isGap), " "))
	if len(line) > maxLine {
		return string(line[:maxLine-1]) + "…"
	}
	return string(line)
}
