package request

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/distribution/reference"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/job"
	"github.com/chutejobs/chute/internal/spec/document"
)

const (
	// Linux allows 128 KiB for an argument or a NAME=value, with its final NUL.
	maxArgument = 128<<10 - 1
	// A script travels as one such string, with room for what starts it.
	maxScript = 100 << 10
)

var backendChecks []func(Request, *document.Errors)

// RegisterCheck adds a driver's check of its own fields to Validate. Only backend.Register calls it.
func RegisterCheck(check func(Request, *document.Errors)) {
	backendChecks = append(backendChecks, check)
}

// Validate adds the request's faults to errs. Parse calls it; a document that
// holds a request calls it too.
func (r Request) Validate(errs *document.Errors) {
	r.validateIdentity(errs)
	if r.IsPipeline() {
		r.validatePipeline(errs)
	} else {
		r.validateJob(errs)
	}
	r.validateOrder(errs)
	if len(*errs) == 0 && len(r.JSON()) > MaxSize {
		errs.Add(r.At, "is larger than the limit of %d KiB once written out as JSON", MaxSize>>10)
	}
}

func (r Request) validateJob(errs *document.Errors) {
	errs.Check(r.At.Field("image"), checkImage(r.Image))
	validateCommand(r.Command, r.Args, r.Script, r.At, errs)
	shared := r.validateVariables(errs)
	r.validateArray(shared, errs)
	r.validateRoles(shared, errs)
	r.validatePack(errs)
	r.validateAccelerators(errs)
	r.validateStaging(errs)
	validateRetry(r.Retry, r.At.Field("retry"), errs)
	for _, check := range backendChecks {
		check(r, errs)
	}
	CheckDistinct(r.Targets, r.At.Field("targets"), errs)
}

// CheckDistinct refuses a list that has an item twice.
func CheckDistinct(items []string, at document.Position, errs *document.Errors) {
	listed := map[string]bool{}
	for i, item := range items {
		if listed[item] {
			errs.Add(at.Index(i), "%s is listed twice", document.Quote(item))
		}
		listed[item] = true
	}
}

func (r Request) validateOrder(errs *document.Errors) {
	const maxDependencies = 1000
	if r.Priority < 0 || r.Priority > job.MaxPriority {
		errs.Add(r.At.Field("priority"), "must be from 0 to %d", job.MaxPriority)
	}
	at := r.At.Field("after")
	if len(r.After) > maxDependencies {
		errs.Add(at, "has %d jobs; the limit is %d", len(r.After), maxDependencies)
	}
	CheckDistinct(r.After, at, errs)
	for i, id := range r.After {
		if !api.IsJobID(id) {
			errs.Add(at.Index(i), "%s is not a whole job id, such as align-3f9a1c2b7d4e5a60", document.Quote(id))
		}
	}
}

func checkImage(image string) error {
	const example = "such as docker.io/library/alpine:3"
	if image == "" {
		return errors.New("is required: the container image to run, " + example)
	}
	if _, err := reference.ParseNormalizedNamed(image); err != nil {
		return fmt.Errorf("%s is not an image reference, %s: %w", document.Quote(image), example, err)
	}
	return nil
}

func validateCommand(command, args []string, script string, at document.Position, errs *document.Errors) {
	if script != "" && len(command)+len(args) > 0 {
		errs.Add(at.Field("script"), "cannot be used with `command` or `args`; keep one or the other")
	}
	errs.Check(at.Field("script"), checkArgument(script, maxScript))
	if len(command) > 0 {
		errs.Check(at.Field("command").Index(0), checkProgram(command[0]))
	}
	validateArguments(command, at.Field("command"), errs)
	validateArguments(args, at.Field("args"), errs)
}

// checkProgram catches a whole command line given as the program. A path may hold spaces.
func checkProgram(program string) error {
	beforeSlash, _, _ := strings.Cut(program, "/")
	switch {
	case program == "":
		return errors.New("must name the program to run")
	case strings.ContainsFunc(beforeSlash, unicode.IsSpace):
		return fmt.Errorf("%s would be taken as the name of one program; put commas between the words, or use `script`",
			document.Quote(program))
	}
	return nil
}

func validateArguments(arguments []string, at document.Position, errs *document.Errors) {
	for i, argument := range arguments {
		errs.Check(at.Index(i), checkArgument(argument, maxArgument))
	}
}

func checkArgument(text string, limit int) error {
	switch {
	case len(text) > limit:
		return fmt.Errorf("has %d bytes; the limit is %d, so pass it as an input file", len(text), limit)
	case strings.ContainsRune(text, 0):
		return errors.New("contains a NUL byte, which no program can be given")
	}
	return nil
}

// CheckChoice refuses a value that is given and is not one of the choices.
func CheckChoice(value string, choices []string, at document.Position, errs *document.Errors) {
	if value != "" && !slices.Contains(choices, value) {
		errs.Add(at, "%s is unknown; %s", document.Quote(value), document.Suggest(value, choices))
	}
}
