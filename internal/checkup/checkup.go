// Package checkup is a function's answer to `chute doctor`. Only a function can
// tell what its own identity may do, and its answer shows that pushes reach it.
package checkup

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"cloud.google.com/go/batch/apiv1/batchpb"
	"google.golang.org/api/googleapi"
	"google.golang.org/api/iterator"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/chutejobs/chute/internal/app"
	"github.com/chutejobs/chute/internal/config"
	"github.com/chutejobs/chute/internal/rule"
)

// Action is the value of the attribute `action` that asks for a checkup, on any function's topic.
const Action = "checkup"

const callTimeout = 20 * time.Second

// Finding is the result of one check.
type Finding struct {
	Subject string `json:"subject"`
	// Fault is empty if all is well.
	Fault string `json:"fault,omitempty"`
	Mend  string `json:"mend,omitempty"`
	// MayPass is set for a fault that a new deployment also has, for some minutes.
	MayPass bool `json:"mayPass,omitempty"`
}

// Judge makes a finding, which is a fault unless err is nil.
func Judge(subject string, err error, mend string) Finding {
	if err == nil {
		return Finding{Subject: subject}
	}
	return Finding{Subject: subject, Fault: err.Error(), Mend: mend, MayPass: IsDenied(err) || isIndexBuilding(err)}
}

// IsDenied reports whether a Google service or a cluster refused a call for want of a grant.
func IsDenied(err error) bool {
	answer, _ := errors.AsType[*googleapi.Error](err)
	return status.Code(err) == codes.PermissionDenied || apierrors.IsForbidden(err) ||
		answer != nil && answer.Code == http.StatusForbidden
}

// isIndexBuilding goes by Firestore's wording, since a missing index has the same code.
func isIndexBuilding(err error) bool {
	return status.Code(err) == codes.FailedPrecondition &&
		(strings.Contains(err.Error(), "currently building") || strings.Contains(err.Error(), "not ready yet"))
}

// Report is what one function sees. It holds nothing from the message that asked for it.
type Report struct {
	// At makes each report differ from the last.
	At     time.Time      `json:"at"`
	Inbox  string         `json:"inbox"`
	Config *config.Config `json:"config"`
	Access []Finding      `json:"access"`
	// SmokeBucket is where the doctor's jobs write. Empty means the inbox.
	SmokeBucket string `json:"smokeBucket,omitempty"`
}

// Answer tries the function's access to each watched bucket and each target, and stores its report.
func Answer(ctx context.Context, a *app.App, function string) error {
	report := Report{
		At: app.Now(), Inbox: a.Intake.Inbox, Config: a.Intake.Config, SmokeBucket: a.Clients.Settings.SmokeBucket,
	}
	for _, bucket := range rule.Watched(report.Config, report.Inbox) {
		report.Access = append(report.Access, tryBucket(ctx, a, bucket))
	}
	for _, target := range report.Config.Targets {
		report.Access = append(report.Access, tryTarget(ctx, a, target))
	}
	text, err := json.Marshal(report)
	if err != nil {
		return err
	}
	return a.Store.SaveCheckup(ctx, function, string(text))
}

func tryBucket(ctx context.Context, a *app.App, bucket string) Finding {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	objects := a.Clients.Storage.Bucket(bucket).Objects(ctx, nil)
	objects.PageInfo().MaxSize = 1
	_, err := objects.Next()
	return Judge("access to gs://"+bucket, unlessDone(err), "Make the bucket if it is missing. Then `make deploy` grants the functions roles/storage.objectViewer on it.")
}

func tryTarget(ctx context.Context, a *app.App, target config.Target) Finding {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	subject := "access to the target " + target.Name
	if target.Batch != nil {
		region := "projects/" + a.Clients.Settings.Project + "/locations/" + target.Batch.Region
		_, err := a.Clients.Batch.ListJobs(ctx, &batchpb.ListJobsRequest{Parent: region, PageSize: 1}).Next()
		return Judge(subject, unlessDone(err), "Check the target's region. `make deploy` enables Batch and grants the functions roles/batch.jobsEditor.")
	}
	place := target.GKE.Place()
	denied, err := a.Backends.GKE.Denied(ctx, place, target.WhenFull == "next")
	if err == nil && len(denied) > 0 {
		finding := Judge(subject, fmt.Errorf("may not %s", strings.Join(denied, ", ")),
			"Set gke_cluster and run `make deploy`, or bind the roles of infra/gke/rbac.yaml to the functions' accounts in the namespace "+place.Namespace+".")
		finding.MayPass = true
		return finding
	}
	return Judge(subject, err, "Check that the cluster runs, and that its DNS endpoint allows external traffic: a function has no fixed address.")
}

func unlessDone(err error) error {
	if errors.Is(err, iterator.Done) {
		return nil
	}
	return err
}
