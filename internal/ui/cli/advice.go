package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/chutejobs/chute/internal/gcp/discover"
	"github.com/chutejobs/chute/internal/job"
)

const signIn = "Sign in with `gcloud auth application-default login`."

// nextStep says what to do about an error that does not say so itself.
func nextStep(err error) string {
	switch code := status.Code(err); {
	case errors.Is(err, job.ErrNotFound):
		return "`chute list` shows the newest jobs."
	case errors.Is(err, discover.ErrCredentials), code == codes.Unauthenticated:
		return signIn
	case code == codes.PermissionDenied:
		return "Check --project, and ask its operator to add you to `viewers` or `submitters`."
	case code == codes.NotFound:
		return "Check --project and --installation; `chute doctor` lists what is missing there."
	case code == codes.Unavailable, code == codes.DeadlineExceeded, errors.Is(err, context.DeadlineExceeded):
		return "Check your connection and try again; `chute doctor` looks for other causes."
	}
	return ""
}

// dsubFlags are flags of dsub and similar tools that Chute lacks, with what to do instead.
var dsubFlags = map[string]string{
	"min-ram":           "use --memory with a unit, such as 8Gi",
	"disk-size":         "use --disk with a unit, such as 200Gi",
	"boot-disk-size":    "write a request with batch.bootDisk",
	"accelerator-type":  "use --accelerator, such as l4:2",
	"accelerator-count": "use --accelerator, such as l4:2",
	"gpu":               "use --accelerator, such as l4:2",
	"gpus":              "use --accelerator, such as l4:2",
	"input-recursive":   "use --input, with a / at the end of the folder",
	"output-recursive":  "use --output, with a / at the end of the folder",
	"regions":           "use --target; the configuration gives each target a region",
	"zones":             "use --target; the configuration gives each target its zones",
	"provider":          "use --target",
	"logging":           "leave it out; `chute logs` reads the target's own log",
	"wait":              "leave it out; run waits unless you give --detach",
}

func explainDsubFlag(_ *cobra.Command, err error) error {
	if unknown, ok := errors.AsType[*pflag.NotExistError](err); ok && dsubFlags[unknown.GetSpecifiedName()] != "" {
		return fmt.Errorf("%w; %s", err, dsubFlags[unknown.GetSpecifiedName()])
	}
	return err
}
