package request

import (
	"errors"
	"maps"
	"regexp"
	"slices"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/chutejobs/chute/internal/document"
)

// GKE holds the settings that only GKE targets use.
type GKE struct {
	// Labels that the node must have.
	NodeSelector map[string]string `json:"nodeSelector,omitempty"`
	// Shares one GPU with other pods.
	GPUSharing *GPUSharing `json:"gpuSharing,omitempty"`
	// Uses one partition of a multi-instance GPU, such as 1g.5gb.
	GPUPartition string `json:"gpuPartition,omitempty"`
}

// GPUSharing is how pods share a GPU.
type GPUSharing struct {
	// time-sharing or mps. The default is time-sharing.
	Strategy string `json:"strategy,omitempty"`
	// The most pods on one GPU, from 2 to 48.
	Clients int `json:"clients" jsonschema:"required"`
}

var partitionForm = regexp.MustCompile(`^([1-7]g\.\d{1,3}gb)?$`)

func (g GKE) validate(at document.Place, errs *document.Errors) {
	CheckNodeSelector(g.NodeSelector, at.Field("nodeSelector"), errs)
	if sharing := g.GPUSharing; sharing != nil {
		CheckChoice(sharing.Strategy, []string{"time-sharing", "mps"}, at.Field("gpuSharing").Field("strategy"), errs)
		checkRange(sharing.Clients, 2, 48, at.Field("gpuSharing").Field("clients"), errs)
	}
	if !partitionForm.MatchString(g.GPUPartition) {
		errs.Add(at.Field("gpuPartition"), "%s is not a partition such as 1g.5gb", document.Quote(g.GPUPartition))
	}
}

// CheckNodeSelector refuses what Kubernetes does not take as labels.
func CheckNodeSelector(selector map[string]string, at document.Place, errs *document.Errors) {
	for _, key := range slices.Sorted(maps.Keys(selector)) {
		errs.Check(at.Field(key), Kubernetes(slices.Concat(validation.IsQualifiedName(key), validation.IsValidLabelValue(selector[key]))))
	}
}

// Kubernetes turns the findings of one of its validators into an error.
func Kubernetes(faults []string) error {
	if len(faults) == 0 {
		return nil
	}
	return errors.New("is not valid in Kubernetes: " + faults[0])
}
