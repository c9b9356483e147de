package doctor

import (
	"errors"
	"fmt"
	"strings"

	"github.com/chutejobs/chute/internal/config"
	"github.com/chutejobs/chute/internal/job"
)

func explain(id string) string {
	return "`chute get " + id + "` and `chute logs " + id + "` tell more."
}

// judgeEnd checks that a smoke job succeeded, or failed by its exit code, as was wanted.
func judgeEnd(subject string, record *job.Record, want job.State) Finding {
	asWanted := record.State == want && (want == job.Succeeded || record.Reason == job.ReasonExitCode)
	mend := explain(record.ID)
	switch {
	case asWanted && record.Owed.Event:
		return judge(subject, errors.New("it ended, but its completion is not published"),
			"`make deploy` restores the functions' grant to publish.")
	case asWanted:
		return Finding{Subject: subject}
	case record.Reason == job.ReasonDenied || record.Reason == job.ReasonImagePull:
		mend = "Give --image an image with `sh` and `cat` that the policy allows and the target can pull."
	}
	finding := judge(subject, fmt.Errorf("%s (%s): %s", record.State, record.Reason, record.Message), mend)
	// This is how a job ends while the grants to create it are not in force yet.
	finding.MayPass = record.Reason == job.ReasonBackendRefused
	return finding
}

// crossProjectAdvice is a further sentence for a job that never ran as an account of another project.
func crossProjectAdvice(project string, target config.Target, reason job.Reason) string {
	if reason != job.ReasonBackendRefused && reason != job.ReasonNoCapacity {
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
