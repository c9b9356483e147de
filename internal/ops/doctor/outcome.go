package doctor

import (
	"errors"
	"fmt"
	"strings"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/job"
	"github.com/chutejobs/chute/internal/spec/config"
)

func explain(id string) string {
	return "`chute get " + id + "` and `chute logs " + id + "` tell more."
}

// findingOfEnd checks that a smoke job succeeded, or failed by its exit code, as was wanted.
func findingOfEnd(subject string, record *job.Record, want api.State) Finding {
	asWanted := record.State == want && (want == api.Succeeded || record.Reason == api.ReasonExitCode)
	fix := explain(record.ID)
	switch {
	case asWanted && record.Outbox.Event:
		return newFinding(subject, errors.New("it ended, but its completion is not published"),
			"`make deploy` restores the functions' grant to publish.")
	case asWanted:
		return Finding{Subject: subject}
	case record.Reason == api.ReasonDenied || record.Reason == api.ReasonImagePull:
		fix = "Give --image an image with `sh` and `cat` that the policy allows and the target can pull."
	}
	finding := newFinding(subject, fmt.Errorf("%s (%s): %s", record.State, record.Reason, record.Message), fix)
	// This is how a job ends while the grants to create it are not in force yet.
	finding.MayPass = record.Reason == api.ReasonBackendRefused
	return finding
}

// crossProjectAdvice is a further sentence for a job that never ran as an account of another project.
func crossProjectAdvice(project string, target config.Target, reason api.Reason) string {
	if reason != api.ReasonBackendRefused && reason != api.ReasonNoCapacity {
		return ""
	}
	_, domain, _ := strings.Cut(target.Settings.GoogleAccount(), "@")
	home, named := strings.CutSuffix(domain, ".iam.gserviceaccount.com")
	if !named || home == project {
		return ""
	}
	return " The target's service account is in the project " + home + ", whose organisation policy " +
		"iam.disableCrossProjectServiceAccountUsage forbids that by default. Lift it there, or use an account of " +
		project + "."
}
