package cli

import (
	"context"
	"encoding"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/spec/catalog"
	"github.com/chutejobs/chute/internal/spec/document"
	"github.com/chutejobs/chute/internal/spec/request"
	"github.com/chutejobs/chute/internal/ui/remote"
)

// compose makes the request and checks it, so that a wrong flag makes no rejected job.
func (f *requestFlags) compose(
	ctx context.Context, chute *remote.Client, composer *composer, command []string,
) (request.Request, error) {
	req, err := f.request(command)
	if err != nil {
		return req, err
	}
	// A whole id may be that of a job which is still on its way.
	for i, text := range req.After {
		if api.IsJobID(text) {
			continue
		}
		if req.After[i], err = chute.Resolve(ctx, text); err != nil {
			return req, fmt.Errorf("--after: %w", err)
		}
	}
	req, err = composer.compose(request.ReadDraft("flags", req.JSON()), ".")
	if _, isInvalid := errors.AsType[document.Errors](err); isInvalid && f.added.tasks.file == "" {
		return req, misused(err)
	}
	return req, err
}

// requestFlags hold a request as it is typed.
type requestFlags struct {
	req                      request.Request
	array                    api.Array
	secrets, inputs, outputs []string
	added                    *additions
	// dsubCommand is dsub's --command.
	dsubCommand string
}

func addRequestFlags(cmd *cobra.Command) *requestFlags {
	f, flags := &requestFlags{}, cmd.Flags()
	r := &f.req
	flags.SetInterspersed(false)
	flags.StringVar(&r.Image, "image", "", "the container image")
	flags.StringVar(&r.Name, "name", "", "the readable start of the job's id")
	flags.StringVar(&r.Key, "key", "", "the idempotency key (default: a random one)")
	flags.StringVar(&r.Script, "script", "", "shell `text` to run, in place of a command")
	f.added = addAdditions(cmd)
	flags.StringArrayVar(&f.secrets, "secret", nil,
		"a variable that holds a secret of the configuration, as `NAME=SECRET`; this and the next two may be repeated")
	flags.StringArrayVar(&f.inputs, "input", nil, "a read-only path, as `NAME=gs://...`")
	flags.StringArrayVar(&f.outputs, "output", nil, "a writable path, as `NAME=gs://...`")
	flags.StringVar((*string)(&r.Staging), "staging", "", "how the job gets its files: mount, or copy, which allows wildcards")
	flags.StringVar(&r.Resources.Size, "size", "", "a preset of resources, such as small or medium")
	flags.Var(textFlag{&r.Resources.CPU}, "cpu", "a `number` of CPUs, such as 8 or 0.5")
	flags.Var(textFlag{&r.Resources.Memory}, "memory", "a `size` such as 32Gi")
	flags.Var(textFlag{&r.Resources.Disk}, "disk", "the `size` of the room in /tmp")
	flags.Var(textFlag{(*acceleratorFlag)(&r.Resources.Accelerator)}, "accelerator", "GPUs or a TPU slice, such as l4:2 or v5e-8")
	flags.BoolVar(&r.Resources.Spot, "spot", false, "run on Spot machines")
	flags.StringVar(&r.Batch.MachineType, "machine-type", "", "the machine types to choose from on Batch, such as n2-*")
	flags.StringSliceVar(&r.Targets, "target", nil, "the targets to try, in order")
	flags.StringVar(&r.Queue, "queue", "", "the queue that admits the job")
	flags.IntVar(&r.Priority, "priority", 0, "from 0 to 99; a queue admits higher priorities first")
	flags.StringSliceVar(&r.After, "after", nil, "the `jobs` that must succeed first")
	flags.Var(textFlag{&r.Timeout}, "timeout", "the longest `duration` of one attempt, such as 2h")
	flags.IntVar(&r.Retry.Failures, "retries", 0, "further attempts after the program's own failures")
	flags.IntVar(&f.array.Count, "count", 0, "run an array of this many tasks")
	flags.IntVar(&f.array.Parallelism, "parallelism", 0, "the most tasks of an array that run at once")
	flags.StringVar(&f.dsubCommand, "command", "", "dsub's name for --script")
	cobra.CheckErr(flags.MarkHidden("command"))
	flags.SetNormalizeFunc(dsubNames)
	flags.SortFlags = false
	cmd.SetFlagErrorFunc(explainDsubFlag)
	var sizes []string
	for _, size := range catalog.Sizes() {
		sizes = append(sizes, size.Name)
	}
	completeFlag(cmd, "staging", string(api.StagingMount), string(api.StagingCopy))
	completeFlag(cmd, "size", sizes...)
	completeFlag(cmd, "accelerator", catalog.AcceleratorTypes()...)
	cobra.CheckErr(cmd.MarkFlagRequired("image"))
	return f
}

// dsubNames takes dsub's names for the flags whose values mean the same.
func dsubNames(_ *pflag.FlagSet, name string) pflag.NormalizedName {
	if own, ok := map[string]string{"min-cores": "cpu", "preemptible": "spot", "use-spot": "spot"}[name]; ok {
		return pflag.NormalizedName(own)
	}
	return pflag.NormalizedName(name)
}

// dsubScript gives a command of dsub's, which is Bash, the echo of Bash: one that leaves backslashes
// alone. A script's echo is that of the image's sh. Where they cannot differ, the text stays as typed.
func dsubScript(command string) string {
	if strings.HasPrefix(command, "#!") || !strings.Contains(command, "echo") || !strings.Contains(command, `\`) {
		return command
	}
	return `[ -z "${BASH_VERSION-}" ] || shopt -u xpg_echo; ` + command
}

func (f *requestFlags) request(command []string) (request.Request, error) {
	req := f.req
	req.Command = command
	if f.dsubCommand != "" {
		if req.Script != "" {
			return req, misused(errors.New("--command and --script both say what to run; keep one of the two"))
		}
		req.Script = dsubScript(f.dsubCommand)
	}
	if f.array.Count != 0 || f.array.Parallelism != 0 {
		req.Array = &f.array
	}
	if slices.Contains(f.outputs, string(formatJSON)) {
		return req, misused(errors.New("--output names an output of the job here; for JSON, use -o json"))
	}
	var errs [3]error
	req.Secrets, errs[0] = pairs("--secret", f.secrets)
	req.Inputs, errs[1] = pairs("--input", f.inputs)
	req.Outputs, errs[2] = pairs("--output", f.outputs)
	if len(command) > 0 && strings.HasPrefix(command[0], "-") {
		return req, misused(fmt.Errorf("%q is not a program to run", command[0]))
	}
	return req, errors.Join(errs[:]...)
}

// acceleratorFlag refuses an unknown accelerator as the flag's fault.
type acceleratorFlag api.Accelerator

func (a *acceleratorFlag) UnmarshalText(text []byte) error {
	*a = acceleratorFlag(text)
	_, err := request.ParseAccelerator(api.Accelerator(text))
	return err
}

// textFlag reads a flag as a request's field is read.
type textFlag struct{ encoding.TextUnmarshaler }

func (f textFlag) Set(value string) error { return f.UnmarshalText([]byte(value)) }
func (textFlag) String() string           { return "" }
func (textFlag) Type() string             { return "string" }
