// Testreport runs `go test` with its arguments, and lists the skipped tests,
// which `go test` alone hides. When CI is "true", a skip is a failure.
package main

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
)

func main() {
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "tests failed:", err)
		os.Exit(1)
	}
}

func run(args []string) error {
	cmd := exec.Command("go", append([]string{"test", "-json"}, args...)...)
	cmd.Stderr = os.Stderr
	events, err := cmd.StdoutPipe()
	if err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	err = report(os.Stdout, events, os.Getenv("CI") == "true")
	return errors.Join(err, cmd.Wait())
}

// event is a line of `go test -json`. Test is empty for the package itself.
type event struct{ Action, Package, Test, Output string }

var errSkipped = errors.New("no test may be skipped when CI is true")

// panics has the packages whose tests have panicked.
type panics map[string]bool

// attribute gives a panic's lines to the package, since they can come under the name of a test that has passed.
func (p panics) attribute(e event) event {
	p[e.Package] = p[e.Package] || strings.HasPrefix(e.Output, "panic: ")
	if p[e.Package] && e.Action == "output" {
		e.Test = ""
	}
	return e
}

// report prints a line for each package that passed, the output of what failed, and then the skips.
func report(out io.Writer, events io.Reader, strict bool) error {
	var skipped []string
	running, panicked := map[string][]event{}, panics{}
	lines := bufio.NewScanner(events)
	lines.Buffer(nil, 16<<20)
	for lines.Scan() {
		var e event
		if json.Unmarshal(lines.Bytes(), &e) != nil {
			fmt.Fprintln(out, lines.Text())
			continue
		}
		e = panicked.attribute(e)
		held := running[e.Package]
		switch {
		case e.Action == "build-output":
			fmt.Fprint(out, e.Output)
		case e.Action == "output" && !strings.HasPrefix(e.Output, "=== "):
			running[e.Package] = append(held, e)
		case e.Test != "" && (e.Action == "pass" || e.Action == "skip"):
			var text string
			if text, running[e.Package] = take(held, e.Test); e.Action == "skip" {
				skipped = append(skipped, e.Package+"\n"+text)
			}
		case e.Test == "" && e.Action == "pass" && len(held) > 0:
			fmt.Fprint(out, held[len(held)-1].Output)
		case e.Test == "" && e.Action == "fail":
			// What is left includes tests that a panic or a time-out cut short.
			for _, line := range held {
				fmt.Fprint(out, line.Output)
			}
		}
	}
	if len(skipped) > 0 {
		fmt.Fprintf(out, "\nSkipped %d:\n%s", len(skipped), strings.Join(skipped, ""))
		if strict {
			return errSkipped
		}
	}
	return lines.Err()
}

// take separates one test's output from the rest.
func take(held []event, test string) (text string, rest []event) {
	rest = held[:0]
	for _, e := range held {
		if e.Test == test {
			text += e.Output
		} else {
			rest = append(rest, e)
		}
	}
	return text, rest
}
