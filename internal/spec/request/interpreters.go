package request

import (
	"path"
	"regexp"
	"slices"
	"strings"
)

// interpreter is a kind of program that runs what its command line gives it.
type interpreter struct {
	name *regexp.Regexp
	// takesValue matches the options whose value is the next word. The code comes after that.
	takesValue *regexp.Regexp
	valueKind  Kind
}

var (
	interpreters = []interpreter{
		{regexp.MustCompile(`^(ba|da|a|z|k|c|tc|fi)?sh$`), regexp.MustCompile(`^[-+][a-zA-Z]*[oO]$`), Code},
		{regexp.MustCompile(`^[gmn]?awk$`), regexp.MustCompile(`^(-[Fv]|--field-separator|--assign)$`), Text},
		{regexp.MustCompile(`^python[\d.]*$`), regexp.MustCompile(`^-[WX]$`), Code},
		{regexp.MustCompile(`^(perl|ruby|node|Rscript)$`), regexp.MustCompile(`^(-[Ir]|--require)$`), Code},
	}
	codeOption = regexp.MustCompile(`^(-[a-zA-Z]*[ce]|--eval|--command)$`)
)

func findInterpreter(word string) *interpreter {
	for i, known := range interpreters {
		if known.name.MatchString(path.Base(word)) && !strings.Contains(word, "{{") {
			return &interpreters[i]
		}
	}
	return nil
}

// wordKinds finds the code in a command line: its program, and what an interpreter
// gets first or after -c or -e. Without a command, the image's own may be a shell.
func wordKinds(command, args []string) []Kind {
	words := slices.Concat(command, args)
	kinds := make([]Kind, len(words))
	var running *interpreter
	if len(command) == 0 {
		running = findInterpreter("sh")
	}
	codeIsNext := len(command) > 0
	for i := 0; i < len(words); i++ {
		word := words[i]
		switch found := findInterpreter(word); {
		case found != nil:
			running, codeIsNext = found, true
		case running != nil && codeOption.MatchString(word):
			codeIsNext = true
		case running != nil && codeIsNext && running.takesValue.MatchString(word) && i+1 < len(words):
			i++
			kinds[i] = running.valueKind
		case codeIsNext:
			kinds[i], codeIsNext = Code, strings.HasPrefix(word, "-")
		}
	}
	return kinds
}
