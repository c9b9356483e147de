package examples_test

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/chutejobs/chute/test/expect"
)

// fence is a block of code or of output in a page.
type fence struct{ language, text string }

var fencePattern = regexp.MustCompile("(?ms)^```([^\n]*)\n(.*?)^```$")

func fencesOf(page string, languages ...string) (found []fence) {
	for _, match := range fencePattern.FindAllStringSubmatch(page, -1) {
		if slices.Contains(languages, match[1]) {
			found = append(found, fence{language: match[1], text: match[2]})
		}
	}
	return found
}

// tutorialStep is some commands, and the lines of their output that the page shows.
type tutorialStep struct{ commands, shown string }

func stepsOf(page string) (steps []tutorialStep) {
	for _, f := range fencesOf(page, "sh", "text") {
		if f.language == "sh" {
			steps = append(steps, tutorialStep{commands: f.text})
		} else {
			steps[len(steps)-1].shown = f.text
		}
	}
	return steps
}

// shell returns Bash in the checkout, with the command on its PATH.
func shell(t *testing.T, home string, args ...string) *exec.Cmd {
	t.Helper()
	cmd := command(t, "bash", args...)
	cmd.Dir = root
	cmd.Env = []string{"HOME=" + home, "PATH=" + filepath.Dir(chute(t)) + ":" + os.Getenv("PATH"), "PYTHONDONTWRITEBYTECODE=1"}
	return cmd
}

// openTerminal returns a function that types commands into one lasting shell, and says whether any of them failed.
func openTerminal(t *testing.T, home string) func(commands string) (output string, failed bool) {
	t.Helper()
	cmd := shell(t, home)
	keyboard, err := cmd.StdinPipe()
	expect.NoError(t, err)
	stdout, err := cmd.StdoutPipe()
	expect.NoError(t, err)
	expect.NoError(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() }) // The end of the test has signalled it.
	screen := bufio.NewReader(stdout)

	return func(commands string) (string, bool) {
		t.Helper()
		// The status comes last, as one digit before a NUL.
		_, err := fmt.Fprintf(
			keyboard,
			"failed=0; trap failed=1 ERR\n{\n%s} </dev/null 2>&1\nprintf '%%s\\0' $failed\n",
			commands,
		)
		expect.NoError(t, err)
		output, err := screen.ReadString(0)
		expect.NoError(t, err)
		return output[:len(output)-2], strings.HasSuffix(output, "1\x00")
	}
}

// linePattern matches a line that starts as shown. Columns may be wider, and … stands for any text.
func linePattern(shown string) *regexp.Regexp {
	words := strings.Fields(regexp.QuoteMeta(shown))
	return regexp.MustCompile(`(?m)^` + strings.ReplaceAll(strings.Join(words, ` +`), "…", ".*") + `( |$)`)
}

var listedID = regexp.MustCompile(`(?m)^[a-z-]+-[0-9a-f]{16}\b`)

// follow does what a tutorial says, as its reader would. The first step starts Chute, and the others are typed into
// a second terminal. It returns the reader's home folder, and the output of each of those steps.
func follow(t *testing.T, page string) (home string, outputs []string) {
	t.Helper()
	steps, home := stepsOf(readAll(t)[page]), t.TempDir()
	awaitReady(t, shell(t, home, "-ec", strings.Replace(steps[0].commands, "chute dev", "exec chute dev", 1)))

	typeIn, lastID := openTerminal(t, home), ""
	for _, step := range steps[1:] {
		output, failed := typeIn(strings.ReplaceAll(step.commands, " ID\n", " "+lastID+"\n"))
		if failed != strings.HasPrefix(step.shown, "error: ") {
			t.Fatalf("%s\nfailed: %v, unlike what the page shows. The output is:\n%s", step.commands, failed, output)
		}
		for line := range strings.Lines(step.shown) {
			if !linePattern(line).MatchString(output) {
				t.Errorf("%s\nprinted no line like %q:\n%s", step.commands, line, output)
			}
		}
		outputs, lastID = append(outputs, output), listedID.FindString(output)
	}
	return home, outputs
}
