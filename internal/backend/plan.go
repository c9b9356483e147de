package backend

import (
	"encoding/json"
	"errors"

	"google.golang.org/protobuf/encoding/protojson"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/chutejobs/chute/internal/backend/batch"
	"github.com/chutejobs/chute/internal/backend/gke"
	"github.com/chutejobs/chute/internal/cloud"
	"github.com/chutejobs/chute/internal/job"
)

// Plan returns the objects that a launch would create, as their API spells them.
func Plan(run job.Run, settings cloud.Settings) ([]json.RawMessage, error) {
	if run.Target.GKE == nil {
		object, err := protojson.Marshal(batch.Build(run, settings))
		return []json.RawMessage{object}, err
	}
	built := gke.Build(run, settings.Installation)
	var objects []metav1.Object
	for _, object := range built.Jobs {
		objects = append(objects, object)
	}
	if built.PodGroup != nil {
		objects = append(objects, built.PodGroup)
	}
	if built.Service != nil {
		objects = append(objects, built.Service)
	}
	encoded, errs := make([]json.RawMessage, len(objects)), make([]error, len(objects))
	for i, object := range objects {
		encoded[i], errs[i] = json.Marshal(object)
	}
	return encoded, errors.Join(errs...)
}
