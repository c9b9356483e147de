package config

import (
	"regexp"

	"github.com/chutejobs/chute/internal/document"
	"github.com/chutejobs/chute/internal/request"
)

// Target is a place where jobs run. It has either batch or gke.
type Target struct {
	// The name by which requests choose this target.
	Name string `json:"name" jsonschema:"required"`
	// Runs jobs on Google Batch.
	Batch *Batch `json:"batch,omitempty"`
	// Runs jobs on a Kubernetes cluster.
	GKE *GKE `json:"gke,omitempty"`
	// What a job does when the cluster's nodes have no room: wait, which is the default, or go to the next target.
	WhenFull string `json:"whenFull,omitempty" jsonschema:"enum=wait,enum=next"`
}

func checkForm(value string, form *regexp.Regexp, example string, at document.Place, errs *document.Errors) {
	if value != "" && !form.MatchString(value) {
		errs.Add(at, "must have the form %s, not %s", example, document.Quote(value))
	}
}

func (t Target) validate(at document.Place, errs *document.Errors) {
	request.CheckChoice(t.WhenFull, []string{"wait", "next"}, at.Field("whenFull"), errs)
	if t.WhenFull == "next" && t.GKE == nil {
		errs.Add(at.Field("whenFull"), "can be `next` only on a cluster; a job leaves Batch at its startDeadline")
	}
	switch {
	case t.Batch != nil && t.GKE != nil:
		errs.Add(at.Field("gke"), "cannot be used with `batch`; make it a target of its own")
	case t.GKE != nil:
		t.GKE.validate(at.Field("gke"), errs)
	case t.Batch != nil:
		t.Batch.validate(at.Field("batch"), errs)
	default:
		errs.Add(at.Field("batch"), "is required, such as `batch: {region: us-central1}`, unless the target has `gke`")
	}
}
