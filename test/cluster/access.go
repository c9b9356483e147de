package cluster

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/yaml"
	"k8s.io/client-go/kubernetes/scheme"
	authorizationclient "k8s.io/client-go/kubernetes/typed/authorization/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

const (
	rolesFile = "infra/gke/rbac.yaml"
	// identityNamespace holds the service accounts that stand for Google's identities.
	identityNamespace = "identities"
)

// Access is one identity's way into the cluster.
type Access struct {
	Namespace string
	// Kubeconfig is the path of a file that holds all the other fields.
	Kubeconfig string
	Token      string
	Server     string
	CA         []byte
}

// Config returns a configuration for clients that act as the identity.
func (a Access) Config() *rest.Config {
	return &rest.Config{Host: a.Server, BearerToken: a.Token, QPS: -1, TLSClientConfig: rest.TLSClientConfig{CAData: a.CA}}
}

// Target returns an item for `targets` in chute.yaml. Each setting is a further field of its `gke`.
func (a Access) Target(name string, settings ...string) string {
	address := fmt.Sprintf("kubeconfig: %q, namespace: %s", a.Kubeconfig, a.Namespace)
	return fmt.Sprintf("  - name: %s\n    gke: {%s}\n", name, strings.Join(append([]string{address}, settings...), ", "))
}

func (a Access) writeKubeconfig() error {
	const name = "cluster"
	return clientcmd.WriteToFile(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{name: {Server: a.Server, CertificateAuthorityData: a.CA}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{name: {Token: a.Token}},
		Contexts:       map[string]*clientcmdapi.Context{name: {Cluster: name, AuthInfo: name, Namespace: a.Namespace}},
		CurrentContext: name,
	}, a.Kubeconfig)
}

// Namespace makes a namespace that enforces the baseline Pod Security level,
// and an identity that has the roles in infra/gke/rbac.yaml and nothing else.
func (c *Cluster) Namespace(ctx context.Context, name string) (Access, error) {
	if err := c.createNamespace(ctx, name); err != nil {
		return Access{}, err
	}
	access, subject, err := c.newIdentity(ctx, name)
	if err != nil {
		return Access{}, err
	}
	roles, err := os.ReadFile(filepath.Join(repository, rolesFile))
	if err != nil {
		return Access{}, err
	}
	for documents := yaml.NewYAMLReader(bufio.NewReader(bytes.NewReader(roles))); ; {
		document, err := documents.Read()
		if errors.Is(err, io.EOF) {
			return access, nil
		}
		if err == nil {
			err = c.grant(ctx, access, subject, document)
		}
		if err != nil {
			return Access{}, fmt.Errorf("apply %s: %w", rolesFile, err)
		}
	}
}

// AdminAccess is the identity that may do anything.
func (c *Cluster) AdminAccess() Access {
	return Access{
		Namespace:  metav1.NamespaceDefault,
		Kubeconfig: c.path("admin.kubeconfig"),
		Token:      c.Admin.BearerToken,
		Server:     c.Admin.Host,
		CA:         c.certificate.pem,
	}
}

// Stranger makes an identity that the cluster knows, but has granted nothing.
func (c *Cluster) Stranger(ctx context.Context) (Access, error) {
	access, _, err := c.newIdentity(ctx, metav1.NamespaceDefault)
	return access, err
}

func (c *Cluster) createNamespace(ctx context.Context, name string) error {
	meta := metav1.ObjectMeta{Name: name, Labels: map[string]string{"pod-security.kubernetes.io/enforce": "baseline"}}
	if _, err := c.Core.Namespaces().Create(ctx, &corev1.Namespace{ObjectMeta: meta}, metav1.CreateOptions{}); err != nil {
		return fmt.Errorf("create namespace %s: %w", name, err)
	}
	return await(ctx, "the default service account of "+name, func(ctx context.Context) error {
		_, err := c.Core.ServiceAccounts(name).Get(ctx, "default", metav1.GetOptions{})
		return err
	})
}

func (c *Cluster) newIdentity(ctx context.Context, namespace string) (Access, rbacv1.Subject, error) {
	accounts := c.Core.ServiceAccounts(identityNamespace)
	wanted := &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{GenerateName: "chute-"}}
	account, err := accounts.Create(ctx, wanted, metav1.CreateOptions{})
	if err != nil {
		return Access{}, rbacv1.Subject{}, fmt.Errorf("create an identity: %w", err)
	}
	request := &authenticationv1.TokenRequest{
		Spec: authenticationv1.TokenRequestSpec{ExpirationSeconds: new(int64(lifetime.Seconds()))},
	}
	token, err := accounts.CreateToken(ctx, account.Name, request, metav1.CreateOptions{})
	if err != nil {
		return Access{}, rbacv1.Subject{}, fmt.Errorf("create a token: %w", err)
	}
	access := Access{
		Namespace: namespace, Kubeconfig: c.path(account.Name + ".kubeconfig"),
		Token: token.Status.Token, Server: c.Admin.Host, CA: c.certificate.pem,
	}
	subject := rbacv1.Subject{Kind: rbacv1.ServiceAccountKind, Namespace: identityNamespace, Name: account.Name}
	return access, subject, access.writeKubeconfig()
}

// grant creates the role in document and binds it to subject.
func (c *Cluster) grant(ctx context.Context, access Access, subject rbacv1.Subject, document []byte) error {
	object, kind, err := scheme.Codecs.UniversalDeserializer().Decode(document, nil, nil)
	if err != nil {
		return err
	}
	meta := metav1.ObjectMeta{GenerateName: subject.Name + "-"}
	subjects := []rbacv1.Subject{subject}
	create := metav1.CreateOptions{}
	switch role := object.(type) {
	case *rbacv1.Role:
		binding := &rbacv1.RoleBinding{
			ObjectMeta: meta,
			Subjects:   subjects,
			RoleRef:    rbacv1.RoleRef{Kind: kind.Kind, Name: role.Name},
		}
		_, roleErr := c.RBAC.Roles(access.Namespace).Create(ctx, role, create)
		_, err = c.RBAC.RoleBindings(access.Namespace).Create(ctx, binding, create)
		if err := errors.Join(roleErr, err); err != nil {
			return err
		}
		return awaitGrant(ctx, access, access.Namespace, role.Rules[0])
	case *rbacv1.ClusterRole:
		binding := &rbacv1.ClusterRoleBinding{
			ObjectMeta: meta,
			Subjects:   subjects,
			RoleRef:    rbacv1.RoleRef{Kind: kind.Kind, Name: role.Name},
		}
		if _, err := c.RBAC.ClusterRoles().Create(ctx, role, create); err != nil && !apierrors.IsAlreadyExists(err) {
			return err
		}
		if _, err := c.RBAC.ClusterRoleBindings().Create(ctx, binding, create); err != nil {
			return err
		}
		return awaitGrant(ctx, access, metav1.NamespaceAll, role.Rules[0])
	default:
		return fmt.Errorf("a %s is not a role", kind.Kind)
	}
}

// awaitGrant waits for a rule to reach the authorizer's cache.
func awaitGrant(ctx context.Context, access Access, namespace string, rule rbacv1.PolicyRule) error {
	client, err := authorizationclient.NewForConfig(access.Config())
	if err != nil {
		return err
	}
	question := &authorizationv1.SelfSubjectAccessReview{Spec: authorizationv1.SelfSubjectAccessReviewSpec{
		ResourceAttributes: &authorizationv1.ResourceAttributes{
			Namespace: namespace,
			Group:     rule.APIGroups[0],
			Resource:  rule.Resources[0],
			Verb:      rule.Verbs[0],
		},
	}}
	return await(ctx, "a role to take effect", func(ctx context.Context) error {
		answer, err := client.SelfSubjectAccessReviews().Create(ctx, question, metav1.CreateOptions{})
		if err == nil && !answer.Status.Allowed {
			return fmt.Errorf("may not %s %s", rule.Verbs[0], rule.Resources[0])
		}
		return err
	})
}
