package cluster

import (
	"context"
	"fmt"

	"sigs.k8s.io/yaml"
)

// podGroupKind has only the fields that Chute sets, so that the API server refuses or drops any other.
const podGroupKind = `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: podgroups.scheduling.volcano.sh}
spec:
  group: scheduling.volcano.sh
  scope: Namespaced
  names: {kind: PodGroup, plural: podgroups}
  versions:
    - name: v1beta1
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              properties:
                minMember: {type: integer, format: int32, minimum: 0}
                queue: {type: string, default: default}
`

// PodGroups is the path of a namespace's PodGroups.
func PodGroups(namespace string) string {
	return "/apis/scheduling.volcano.sh/v1beta1/namespaces/" + namespace + "/podgroups"
}

// InstallPodGroups adds Volcano's kind PodGroup. Volcano's scheduler does not run, so its pods stay pending.
func (c *Cluster) InstallPodGroups(ctx context.Context) error {
	definition, err := yaml.YAMLToJSON([]byte(podGroupKind))
	if err != nil {
		return err
	}
	client := c.Core.RESTClient()
	err = client.Post().AbsPath("/apis/apiextensions.k8s.io/v1/customresourcedefinitions").
		SetHeader("Content-Type", "application/json").Body(definition).Do(ctx).Error()
	if err != nil {
		return fmt.Errorf("define the kind PodGroup: %w", err)
	}
	return await(ctx, "the kind PodGroup", func(ctx context.Context) error {
		if err := client.Get().AbsPath("/apis/scheduling.volcano.sh/v1beta1").Do(ctx).Error(); err != nil {
			return err
		}
		return client.Get().AbsPath(PodGroups(identityNamespace)).Do(ctx).Error()
	})
}
