package container

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chutejobs/chute/test/expect"
)

// image stands for a container's image: its /bin/sh, and what is on its PATH.
type image struct{ sh, path string }

// newImage skips the test on a machine that lacks one of the programs.
func newImage(t *testing.T, sh string, programs ...string) image {
	t.Helper()
	dir := t.TempDir()
	link := func(program, name string) {
		found, err := exec.LookPath(program)
		if err != nil {
			t.Skip(err)
		}
		expect.NoError(t, os.Symlink(found, filepath.Join(dir, name)))
	}
	link(sh, "sh")
	for _, program := range append(programs, "cat", "grep", "head", "tee", "yes") {
		link(program, program)
	}
	return image{filepath.Join(dir, "sh"), dir}
}

type result struct {
	Out  string
	Code int
}

func (i image) exec(t *testing.T, command ...string) (_ result, log string) {
	t.Helper()
	for n := range command {
		command[n] = strings.ReplaceAll(command[n], "/bin/sh", i.sh)
	}
	var stderr strings.Builder
	cmd := exec.CommandContext(t.Context(), command[0], command[1:]...)
	cmd.Dir, cmd.Stderr = t.TempDir(), &stderr
	cmd.Env = []string{"PATH=" + i.path, "TMPDIR=" + cmd.Dir}
	out, err := cmd.Output()
	if _, exited := errors.AsType[*exec.ExitError](err); !exited {
		expect.NoError(t, err)
	}
	return result{string(out), cmd.ProcessState.ExitCode()}, stderr.String()
}

func (i image) run(t *testing.T, script string) (_ result, log string) {
	t.Helper()
	return i.exec(t, scriptCommand(script)...)
}

func TestAScriptRunsByBashWithPipefail(t *testing.T) {
	t.Parallel()
	debian := newImage(t, "dash", "bash")
	for script, want := range map[string]result{
		`if [[ a == a ]]; then echo STRICT; else echo LAX; fi`: {"STRICT\n", 0},
		`a=(x y); for i in {0..1}; do cat <<<"${a[i]}"; done`:  {"x\ny\n", 0},
		`echo -e 'a\tb'`:                                            {"a\tb\n", 0},
		`false; echo on`:                                            {"", 1},
		`false | cat; echo on`:                                      {"", 1},
		`yes | (head -1; exit 3) | cat; echo on`:                    {"y\n", 3},
		`sh -c 'echo half; kill -9 $$' | cat; echo on`:              {"half\n", 137},
		`f() { false; echo on; }; f | cat`:                          {"", 1},
		`f() { yes | head -1; }; export -f f; bash -o errexit -c f`: {"y\n", 0},
		`if false | cat; then echo wrong; fi`:                       {"", 0},
		`yes |& head -1`:                                            {"y\n", 0},
		`set -o pipefail; yes | head -1`:                            {"y\n", 0},
		`yes | tee >(head -1 >/dev/null) | cat >/dev/null`:          {"", 141},
		`bash -eo pipefail -c 'echo half; yes | head -1 >&2' | cat`: {"half\n", 141},
		`while :; do echo y >&3; done 3> >(head -1 >&2) | cat`:      {"", 141},
		`set +o pipefail; false | cat`:                              {"", 0},
		"yes | head -1\necho $LINENO":                               {"y\n2\n", 0},
		"echo first\n(":                                             {"first\n", 2},
		"#!/usr/bin/env bash\nfalse | cat; false; echo 'its\\town'": {"its\\town\n", 0},
		"#!/bin/sh\necho {1..2}":                                    {"{1..2}\n", 0},
	} {
		got, log := debian.run(t, script)
		if got != want || strings.Contains(log, "chute:") {
			t.Errorf("%s\ngave %+v, want %+v; its log:\n%s", script, got, want, log)
		}
	}
}

func TestAScriptForShKeepsItsMeaningUnderBash(t *testing.T) {
	t.Parallel()
	for _, sh := range []string{"dash", "bash", "busybox"} {
		t.Run(sh, func(t *testing.T) {
			t.Parallel()
			in := newImage(t, sh, "bash")
			for _, script := range []string{
				`echo 'a\tb\n\\c'; echo "$0 $#"`,
				`x=$(false; echo on); echo "$x"`,
				"alias say=echo\nsay hello",
				`for GROUPS in a b; do echo "$GROUPS"; done`,
				`echo a,b | { read GROUPS; echo "$GROUPS"; }`,
				`UID=7; echo "$UID"`,
				`false || echo "failed with $?" | cat`,
				`trap 'echo last' EXIT; echo first | cat`,
			} {
				want, _ := in.exec(t, "/bin/sh", "-ec", script, "script")
				got, _ := in.run(t, script)
				expect.Equal(t, script, got, want)
			}
		})
	}
}

func TestAWriterDoesNotFailWhenItsReaderHasHadEnough(t *testing.T) {
	t.Parallel()
	for name, programs := range map[string][]string{
		"Debian": {"dash", "bash"}, "Debian without Bash": {"dash"}, "Alpine": {"busybox"}, "Bash as sh": {"bash"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			in := newImage(t, programs[0], programs[1:]...)
			for _, script := range []string{
				"yes | head -1",
				"yes | cat | cat|head -1",
				"yes \\\n  | # more\n  head -1",
				"if yes | grep -q y; then echo y; fi",
				"! yes | grep -q y || echo y",
				`x=$(yes | head -1); echo "$x"`,
				"x=`yes | head -1`; echo \"$x\"",
				"while :; do echo y; done | head -1",
				"(yes | cat) | head -1",
				"2>&1 yes | head -1",
				"true && ! yes | head -1 || true",
				"for a in 1 2; do yes; done 2>&1 | head -1",
				"A=é yes <<EOF | head -1\nnot | a pipe\nEOF",
				"cat <<EOF\n$(yes | head -1)\nEOF",
				`case a in b|a) echo 'y|n' | grep -o y;; esac`,
			} {
				got, log := in.run(t, script)
				if got != (result{"y\n", 0}) {
					t.Errorf("%s\ngave %+v; its log:\n%s", script, got, log)
				}
			}
		})
	}
}

func TestTheLogSaysWhenAPipelineHasNoPipefail(t *testing.T) {
	t.Parallel()
	in := newImage(t, "dash")
	if probe, _ := in.exec(t, "/bin/sh", "-c", "set -o pipefail"); probe.Code == 0 {
		t.Skip("this dash has pipefail")
	}
	_, log := in.run(t, "false | cat")
	expect.Equal(t, "the log with a pipeline", log, noPipefailNotice+"\n")
	_, log = in.run(t, "false || echo 'a|b'")
	expect.Equal(t, "the log without one", log, "")
}

func TestAScriptFromWindowsRunsAsACleanOne(t *testing.T) {
	t.Parallel()
	const body = "if true; then\n  echo a \\\n    b\nfi\ncat <<EOF\nc\nEOF\necho d\n"
	for _, shebang := range []string{"", "#!/bin/sh\n", "#!/usr/bin/env bash\n"} {
		saved := strings.ReplaceAll(shebang+body, "\n", "\r\n")
		for _, script := range []string{saved, "\ufeff" + saved, strings.TrimSuffix(saved, "\n")} {
			got, _ := newImage(t, "sh", "bash").run(t, script)
			expect.Equal(t, script, got, result{"a b\nc\nd\n", 0})
		}
	}
}

func TestAScriptNeverOutgrowsAnArgument(t *testing.T) {
	t.Parallel()
	for _, argument := range scriptCommand(strings.Repeat("a|b\n", 25_000)) {
		if len(argument) > maxArgument {
			t.Errorf("an argument has %d bytes", len(argument))
		}
	}
}
