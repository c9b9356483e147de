package examples_test

import (
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/chutejobs/chute/test/expect"
)

func needPython(t *testing.T) {
	t.Helper()
	skip := t.Skipf
	if os.Getenv("CI") == "true" {
		skip = t.Fatalf
	}
	if err := exec.Command("python3", "-c", "import sys; sys.exit(sys.version_info < (3, 10))").Run(); err != nil {
		skip("needs Python 3.10 or later: %v", err)
	}
}

// column returns the cells under a heading, in a table whose cells have no spaces.
func column(table, heading string) (cells []string) {
	index := -1
	for line := range strings.Lines(table) {
		for i, cell := range strings.Fields(line) {
			if cell == heading {
				index = i
			} else if i == index {
				cells = append(cells, cell)
			}
		}
	}
	return cells
}

// expectResumed compares the table of a sweep that was preempted with that of a second one that was not.
func expectResumed(t *testing.T, preempted, second string) {
	t.Helper()
	if strings.Trim(strings.Join(column(preempted, "resumedAt"), ""), "0") == "" {
		t.Errorf("nothing resumed from a checkpoint:\n%s", preempted)
	}
	expect.Equal(t, "the second experiment's first epochs", column(second, "resumedAt"), []string{"0", "0", "0", "0"})
	accuracies := column(preempted, "accuracy")
	expect.Equal(t, "accuracies after a preemption", accuracies, column(second, "accuracy"))
	// Guessing gets about half of the points right.
	if best, err := strconv.ParseFloat(slices.Max(append(accuracies, "0")), 64); err != nil || best < 0.8 {
		t.Errorf("no network has learnt the ring:\n%s", preempted)
	}
}

// The commands are those of the example's README.
func TestASweepResumesFromItsCheckpoints(t *testing.T) {
	t.Parallel()
	needPython(t)
	commands := fencesOf(readAll(t)["examples/sweep/README.md"], "sh")[0].text
	dir, envFile := t.TempDir(), startDev(t)
	expect.NoError(t, os.CopyFS(dir, os.DirFS(root+"/examples/sweep")))
	run := func(commands string) string {
		var progress strings.Builder
		cmd := typed(t, envFile, dir, commands)
		cmd.Stderr = &progress
		table, err := cmd.Output()
		if err != nil {
			t.Fatalf("%v\n%s%s", err, table, &progress)
		}
		return string(table)
	}
	_, withoutFault, _ := strings.Cut(commands, "\n")
	preempted := run(commands)
	expectResumed(t, preempted, run(withoutFault))
}
