package gke

import (
	"errors"
	"maps"
	"regexp"
	"slices"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/chutejobs/chute/internal/spec/document"
	"github.com/chutejobs/chute/internal/spec/request"
)

var partitionForm = regexp.MustCompile(`^([1-7]g\.\d{1,3}gb)?$`)

func (driver) CheckRequest(req request.Request, errs *document.Errors) {
	g, at := req.GKE, req.At.Field("gke")
	checkNodeSelector(g.NodeSelector, at.Field("nodeSelector"), errs)
	if sharing := g.GPUSharing; sharing != nil {
		request.CheckChoice(sharing.Strategy, []string{"time-sharing", "mps"}, at.Field("gpuSharing").Field("strategy"), errs)
		request.CheckRange(sharing.Clients, 2, 48, at.Field("gpuSharing").Field("clients"), errs)
	}
	if !partitionForm.MatchString(g.GPUPartition) {
		errs.Add(at.Field("gpuPartition"), "%s is not a partition such as 1g.5gb", document.Quote(g.GPUPartition))
	}
}

// checkNodeSelector refuses what Kubernetes does not take as labels.
func checkNodeSelector(selector map[string]string, at document.Position, errs *document.Errors) {
	for _, key := range slices.Sorted(maps.Keys(selector)) {
		faults := slices.Concat(validation.IsQualifiedName(key), validation.IsValidLabelValue(selector[key]))
		errs.Check(at.Field(key), invalidInKubernetes(faults))
	}
}

// invalidInKubernetes turns the findings of one of Kubernetes' validators into an error.
func invalidInKubernetes(faults []string) error {
	if len(faults) == 0 {
		return nil
	}
	return errors.New("is not valid in Kubernetes: " + faults[0])
}
