package batch

import (
	"context"
	"regexp"
	"time"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/job"
)

const (
	// exitCannotStart is Docker's code for a container that it could not start. A program may use it too.
	exitCannotStart = 125
	// pullLogTimeout bounds the read of the log that shows which of the two it was.
	pullLogTimeout = 3 * time.Second
)

// pullErrorText is how Docker and Podman report a failed pull.
var pullErrorText = regexp.MustCompile(`(?m)(?:Error response from daemon|Error): ` +
	`(.*(?:pull access denied|manifest unknown|no matching manifest|failed to resolve reference|toomanyrequests|` +
	`unauthorized: |https://\S+/v2/|initializing source docker://|image not known).*)$`)

// detectFailedPull searches the log for the cause of exit code 125, since Batch's events give none.
// If the log is late or cannot be read, the exit code stands.
func (b *Backend) detectFailedPull(ctx context.Context, run job.Run, seen *job.Observation) {
	if code := seen.Outcome.ExitCode; code == nil || *code != exitCannotStart {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, pullLogTimeout)
	defer cancel()
	run.Attempt.BackendUID, run.Attempt.Outcome = seen.UID, seen.Outcome
	tail, _ := b.LogTail(ctx, run) // What was read before an error still counts.
	if match := pullErrorText.FindStringSubmatch(tail); match != nil {
		seen.Outcome = api.Outcome{
			Reason:  api.ReasonImagePull,
			Message: "cannot pull " + run.Spec.Roles[0].Image + ": " + match[1],
		}
		return
	}
	seen.Outcome.Message += ", which Docker also gives when it cannot pull or start the image"
}
