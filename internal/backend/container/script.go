package container

import (
	"strings"

	"github.com/chutejobs/chute/internal/job"
)

// plainScript runs $1 by Bash, or else by sh. $2 is what to say if no shell has pipefail,
// and the rest are variables that Bash must leave to the script.
//
// Bash takes on the habits of the image's sh that change a script's result: aliases, backslashes in echo,
// and -e within $(...). With -p and --norc it reads no start-up file, as sh reads none.
// A shell that lacks an option exits when asked for it, so each is tried first.
const plainScript = `chute_script=$1 chute_notice=$2
shift 2
if ` + hasBash + `; then
  for chute_name; do [ -n "${BASH_VERSION-}" ] || eval "export $chute_name=\"\${$chute_name-}\""; done
  ` + chooseBashOptions + `
  exec ` + bash + ` "$chute_script" script
fi
if ` + hasPipefail + `; then exec ` + pipefailSh + ` "$chute_script" script; fi
[ -z "$chute_notice" ] || echo "$chute_notice" >&2
exec /bin/sh -e -c "$chute_script" script`

// printShell prints the shell that plainScript would choose, or nothing if none has pipefail.
// Choosing takes six processes, which is more than a short job does, so a pack chooses once.
const printShell = `if ` + hasBash + `; then
  ` + chooseBashOptions + `
  echo ` + bash + `
elif ` + hasPipefail + `; then echo ` + pipefailSh + `; fi`

const (
	hasBash           = `bash --norc -p -O expand_aliases -c : 2>/dev/null`
	chooseBashOptions = `set -- -O expand_aliases
  if [ "$(echo '\\')" != '\\' ]; then set -- "$@" -O xpg_echo; fi
  if [ -z "$(/bin/sh -ec 'echo "$(false; echo on)"')" ] && bash --norc -p -O inherit_errexit -c : 2>/dev/null; then
    set -- "$@" -O inherit_errexit
  fi`
	bash        = `bash --norc -p "$@" -e -o pipefail -c`
	hasPipefail = `(set -o pipefail) 2>/dev/null`
	pipefailSh  = `/bin/sh -e -o pipefail -c`
)

const noPipefailNotice = "chute: this image has no Bash and its sh has no pipefail, " +
	"so only the last command of a pipeline can fail the script"

// interpretedScript saves $1 and hands the file to the interpreter that follows.
// Naming the interpreter works even where the temporary folder is mounted noexec.
const interpretedScript = `CHUTE_SCRIPT="${TMPDIR:-/tmp}/chute-script-$$"
printf %s "$1" >"$CHUTE_SCRIPT"
shift
exec "$@" "$CHUTE_SCRIPT"`

func scriptCommand(script string) []string {
	script = withUnixLines(script)
	firstLine, _, _ := strings.Cut(script, "\n")
	interpreter, hasShebang := strings.CutPrefix(firstLine, "#!")
	interpreter = strings.TrimSpace(interpreter)
	if !hasShebang || interpreter == "" {
		return shellCommand(script)
	}
	command := []string{"/bin/sh", "-ec", interpretedScript, "chute", script}
	// As Linux does, pass all that follows the interpreter as one argument.
	if i := strings.IndexAny(interpreter, " \t"); i >= 0 {
		return append(command, interpreter[:i], strings.TrimSpace(interpreter[i:]))
	}
	return append(command, interpreter)
}

// withUnixLines undoes what a Windows editor adds. "$(cat FILE)" leaves half of the last line end.
func withUnixLines(script string) string {
	script = strings.TrimPrefix(script, "\ufeff")
	return strings.TrimSuffix(strings.ReplaceAll(script, "\r\n", "\n"), "\r")
}

func shellCommand(script string) []string {
	shell := parseShell(script)
	notice := ""
	if shell.mayHavePipeline() {
		notice = noPipefailNotice
	}
	command := []string{"/bin/sh", "-ec", plainScript, "chute", shell.allowingClosedPipes(), notice}
	return append(command, shell.reserved...)
}

// shellArguments returns what follows the words of printShell to run a program's script.
// It is nil for a program that must take the long way, through its own command.
func shellArguments(program job.Program) []string {
	script := withUnixLines(program.Script)
	_, setsPath := program.Env["PATH"]
	if script == "" || strings.HasPrefix(script, "#!") || setsPath {
		return nil
	}
	if shell := parseShell(script); len(shell.reserved) == 0 {
		return []string{shell.allowingClosedPipes(), "script"}
	}
	return nil
}
