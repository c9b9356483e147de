// Package accesscheck tests a function's own access, in answer to `chute doctor`. Only a function can
// tell what its own identity may do, and its answer shows that pushes reach it.
package accesscheck

import (
	"context"
	"encoding/json"
	"errors"
	"strings"
	"time"

	"google.golang.org/api/iterator"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/chutejobs/chute/internal/app"
	"github.com/chutejobs/chute/internal/gcp"
	"github.com/chutejobs/chute/internal/spec/config"
	"github.com/chutejobs/chute/internal/spec/rule"
)

// Action is the value of the attribute `action` that asks for a checkup, on any function's topic.
const Action = "checkup"

const callTimeout = 20 * time.Second

// Finding is the result of one check.
type Finding struct {
	Subject string `json:"subject"`
	// Fault is empty if all is well.
	Fault string `json:"fault,omitempty"`
	Fix   string `json:"mend,omitempty"`
	// MayPass is set for a fault that a new deployment also has, for some minutes.
	MayPass bool `json:"mayPass,omitempty"`
}

// NewFinding makes a finding, which is a fault unless err is nil.
func NewFinding(subject string, err error, fix string) Finding {
	if err == nil {
		return Finding{Subject: subject}
	}
	return Finding{Subject: subject, Fault: err.Error(), Fix: fix, MayPass: gcp.IsDenied(err) || isIndexBuilding(err)}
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
	if function == notifyingFunction {
		report.Access = append(report.Access, tryAddresses(a.Notifier)...)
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
	return NewFinding("access to gs://"+bucket, unlessDone(err),
		"Make the bucket if it is missing. Then `make deploy` grants the functions roles/storage.objectViewer on it.")
}

func tryTarget(ctx context.Context, a *app.App, target config.Target) Finding {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	subject := "access to the target " + target.Name
	fault := a.Backends.CheckAccess(ctx, target)
	if fault == nil {
		return Finding{Subject: subject}
	}
	return Finding{Subject: subject, Fault: fault.Err.Error(), Fix: fault.Fix, MayPass: fault.Denied}
}

func unlessDone(err error) error {
	if errors.Is(err, iterator.Done) {
		return nil
	}
	return err
}
