package container

import (
	"cmp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// maxArgument is the most bytes that Linux takes as one argument.
const maxArgument = 128<<10 - 1

// reservedByBash are plain variables to sh. Bash refuses or ignores a new value, unless it inherited them.
var reservedByBash = []string{"UID", "EUID", "GROUPS"}

// shellScript is a script without a #! line.
type shellScript struct {
	text string
	// parsed is false for a script that is not valid Bash. The shell reports that in its own words.
	parsed bool
	// writers are the commands that write to a pipe.
	writers []span
	// reserved are those of reservedByBash that the script sets.
	reserved []string
}

type span struct{ start, end int }

func parseShell(text string) shellScript {
	file, err := syntax.NewParser().Parse(strings.NewReader(text), "")
	script := shellScript{text: text, parsed: err == nil}
	if err != nil {
		return script
	}
	syntax.Walk(file, func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.Assign:
			script.noteSet(node.Name)
		case *syntax.WordIter:
			script.noteSet(node.Name)
		case *syntax.CallExpr:
			script.noteRead(node.Args)
		case *syntax.BinaryCmd:
			if isPipe(node) {
				writer := span{startOf(lastStage(node.X)), int(node.OpPos.Offset())}
				script.writers = append(script.writers, writer)
			}
		}
		return true
	})
	return script
}

func (s *shellScript) noteSet(name *syntax.Lit) {
	if name != nil && slices.Contains(reservedByBash, name.Value) && !slices.Contains(s.reserved, name.Value) {
		s.reserved = append(s.reserved, name.Value)
	}
}

// noteRead notes the variables that read or getopts is told to set.
func (s *shellScript) noteRead(words []*syntax.Word) {
	if len(words) > 0 && (words[0].Lit() == "read" || words[0].Lit() == "getopts") {
		for _, word := range words[1:] {
			s.noteSet(&syntax.Lit{Value: word.Lit()})
		}
	}
}

func isPipe(command *syntax.BinaryCmd) bool {
	return command.Op == syntax.Pipe || command.Op == syntax.PipeAll
}

func lastStage(statement *syntax.Stmt) *syntax.Stmt {
	if pipe, ok := statement.Cmd.(*syntax.BinaryCmd); ok && isPipe(pipe) {
		return lastStage(pipe.Y)
	}
	return statement
}

// startOf leaves out a leading !, which belongs to the whole pipeline.
func startOf(stage *syntax.Stmt) int {
	start := stage.End().Offset()
	if stage.Cmd != nil {
		start = stage.Cmd.Pos().Offset()
	}
	if len(stage.Redirs) > 0 {
		start = min(start, stage.Redirs[0].Pos().Offset())
	}
	return int(start)
}

func (s *shellScript) mayHavePipeline() bool { return !s.parsed || len(s.writers) > 0 }

// These go around a writer, which has a subshell of its own. The first trap is for a builtin
// that meets a closed pipe, and the second for a program that does. Both forgive that only
// if the closed pipe is the writer's own output, which then polls as ready.
const (
	readerIsGone = `read -t 0 -u 1 2>&-`
	beforeWriter = `{ trap '! ` + readerIsGone + ` || exit 0; exit 141' PIPE; ` +
		`trap '[ $? != 141 ] || ! ` + readerIsGone + ` || exit 0' EXIT; `
	afterWriter = `; } `
)

// allowingClosedPipes returns the script such that a writer does not fail when its reader has
// had enough, as in `yes | head`. No shell has an option for that, and pipefail alone would
// fail such scripts, or send `if cat big | grep -q x` down the wrong branch. Lines keep their numbers.
func (s *shellScript) allowingClosedPipes() string {
	if len(s.writers) == 0 {
		return s.text
	}
	type insertion struct {
		offset int
		text   string
	}
	var insertions []insertion
	for _, writer := range s.writers {
		// The traps would replace the status that such a writer reads.
		if !readsStatus(s.text[writer.start:writer.end]) {
			insertions = append(insertions, insertion{writer.start, beforeWriter}, insertion{writer.end, afterWriter})
		}
		if len(s.text)+len(insertions)/2*len(beforeWriter+afterWriter) > maxArgument {
			return s.text
		}
	}
	slices.SortStableFunc(insertions, func(a, b insertion) int { return cmp.Compare(a.offset, b.offset) })
	var edited strings.Builder
	copied := 0
	for _, next := range insertions {
		edited.WriteString(s.text[copied:next.offset] + next.text)
		copied = next.offset
	}
	edited.WriteString(s.text[copied:])
	if again := parseShell(edited.String()); len(again.writers) != len(s.writers) {
		return s.text
	}
	return edited.String()
}

func readsStatus(command string) bool {
	return strings.Contains(command, "$?") || strings.Contains(command, "${?") || strings.Contains(command, "PIPESTATUS")
}
