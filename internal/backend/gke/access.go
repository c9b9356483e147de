package gke

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	authorizationv1 "k8s.io/api/authorization/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/chutejobs/chute/infra"
	"github.com/chutejobs/chute/internal/backend"
	"github.com/chutejobs/chute/internal/gcp"
	"github.com/chutejobs/chute/internal/spec/config"
)

// CheckAccess implements backend.Client.
func (b *Backend) CheckAccess(ctx context.Context, target config.Target) *backend.AccessFault {
	cluster := target.Settings.(*Config).address()
	denied, err := b.Denied(ctx, cluster, target.NextWhenFull())
	switch {
	case err != nil:
		return &backend.AccessFault{
			Err: err,
			Fix: "Check that the cluster runs, and that its DNS endpoint allows external traffic: " +
				"a function has no fixed address.",
			Denied: apierrors.IsForbidden(err) || gcp.IsDenied(err),
		}
	case len(denied) > 0:
		return &backend.AccessFault{
			Err: fmt.Errorf("may not %s", strings.Join(denied, ", ")),
			Fix: "Set gke_cluster and run `make deploy`, or bind the roles of infra/gke/rbac.yaml " +
				"to the functions' accounts in the namespace " + cluster.Namespace + ".",
			Denied: true,
		}
	}
	return nil
}

// Denied asks the cluster about each right in infra/gke/rbac.yaml, and returns
// those that the caller lacks. The rights on the whole cluster count only for a survey,
// and those on Volcano's kinds only where it is installed.
func (b *Backend) Denied(ctx context.Context, address Cluster, survey bool) (denied []string, _ error) {
	conn, err := b.connect(ctx, address)
	if err != nil {
		return nil, err
	}
	rights, err := neededRights(address.Namespace, survey)
	if err != nil {
		return nil, err
	}
	for _, right := range rights {
		if right.Group == volcanoGroup && !conn.hasVolcano(ctx) {
			continue
		}
		allowed, err := conn.allows(ctx, right)
		if err != nil {
			return nil, fmt.Errorf("ask the cluster about access: %w", err)
		}
		if !allowed {
			text := strings.TrimSuffix(right.Verb+" "+right.Resource+"/"+right.Subresource, "/")
			if right.Namespace == "" {
				text += " in the whole cluster"
			}
			denied = append(denied, text)
		}
	}
	return denied, nil
}

func neededRights(namespace string, survey bool) (rights []authorizationv1.ResourceAttributes, _ error) {
	for roles := yaml.NewYAMLToJSONDecoder(bytes.NewReader(infra.KubernetesRoles)); ; {
		var role rbacv1.Role
		if err := roles.Decode(&role); errors.Is(err, io.EOF) {
			return rights, nil
		} else if err != nil {
			return nil, err
		}
		if role.Kind == "Role" {
			role.Namespace = namespace
		} else if !survey {
			continue
		}
		for _, rule := range role.Rules {
			for _, name := range rule.Resources {
				resource, subresource, _ := strings.Cut(name, "/")
				for _, verb := range rule.Verbs {
					rights = append(rights, authorizationv1.ResourceAttributes{
						Namespace:   role.Namespace,
						Group:       rule.APIGroups[0],
						Resource:    resource,
						Subresource: subresource,
						Verb:        verb,
					})
				}
			}
		}
	}
}

func (c *connection) allows(ctx context.Context, right authorizationv1.ResourceAttributes) (bool, error) {
	review := &authorizationv1.SelfSubjectAccessReview{
		Spec: authorizationv1.SelfSubjectAccessReviewSpec{ResourceAttributes: &right},
	}
	answer, err := c.reviews.Create(ctx, review, metav1.CreateOptions{})
	if err != nil {
		return false, err
	}
	return answer.Status.Allowed, nil
}
