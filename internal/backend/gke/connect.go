package gke

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/google"
	container "google.golang.org/api/container/v1"
	"google.golang.org/api/googleapi"
	"google.golang.org/api/option"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/dynamic"
	authorizationclient "k8s.io/client-go/kubernetes/typed/authorization/v1"
	batchclient "k8s.io/client-go/kubernetes/typed/batch/v1"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/job"
)

// Google is how to reach the GKE API, and clusters by their names.
type Google struct {
	// Tokens gives the credentials for both.
	Tokens func() (oauth2.TokenSource, error)
	// Endpoint replaces the GKE API's address, unless it is empty.
	Endpoint string
}

// DefaultGoogle uses the application default credentials. RBAC knows an account by its e-mail address only with that scope.
func DefaultGoogle() Google {
	return Google{Tokens: func() (oauth2.TokenSource, error) {
		const emailScope = "https://www.googleapis.com/auth/userinfo.email"
		return google.DefaultTokenSource(context.Background(), container.CloudPlatformScope, emailScope)
	}}
}

// NoGoogle is for a local installation, which must not search for credentials.
func NoGoogle() Google {
	return Google{Tokens: func() (oauth2.TokenSource, error) {
		return nil, refuse("a local installation uses no Google credentials; " +
			"give the target a `kubeconfig` in place of `cluster`")
	}}
}

func (g Google) getCluster(ctx context.Context, name string) (*container.Cluster, error) {
	tokens, err := g.Tokens()
	if err != nil {
		return nil, err
	}
	options := []option.ClientOption{option.WithHTTPClient(oauth2.NewClient(context.WithoutCancel(ctx), tokens))}
	if g.Endpoint != "" {
		options = append(options, option.WithEndpoint(g.Endpoint))
	}
	service, err := container.NewService(ctx, options...)
	if err != nil {
		return nil, err
	}
	cluster, err := service.Projects.Locations.Clusters.Get(name).Context(ctx).Do()
	switch answer, _ := errors.AsType[*googleapi.Error](err); {
	case answer != nil && answer.Code == http.StatusForbidden:
		return nil, refuse("Chute may not read " + name +
			"; grant its service account roles/container.clusterViewer, or set the target's `endpoint`")
	case answer != nil && answer.Code == http.StatusNotFound:
		// An HTML page comes from a proxy, not from the GKE API, and proves nothing.
		if !strings.HasPrefix(answer.Header.Get("Content-Type"), "text/html") {
			return nil, noCluster(name)
		}
	}
	return cluster, err
}

func noCluster(name string) error {
	refusal := refuse("there is no cluster " + name + "; `gcloud container clusters list` shows those that exist")
	return fmt.Errorf("%w: %w", errNoCluster, refusal)
}

func (g Google) restConfig(ctx context.Context, address Cluster) (*rest.Config, error) {
	tokens, err := g.Tokens()
	if err != nil {
		return nil, err
	}
	// A DNS endpoint has a certificate from a public authority.
	config := &rest.Config{Host: "https://" + address.Endpoint}
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { return &oauth2.Transport{Source: tokens, Base: next} })
	if address.Endpoint != "" {
		return config, nil
	}
	cluster, err := g.getCluster(ctx, address.Name)
	if err != nil {
		return nil, err
	}
	endpoints := cluster.ControlPlaneEndpointsConfig
	if endpoints != nil && endpoints.DnsEndpointConfig != nil && endpoints.DnsEndpointConfig.AllowExternalTraffic {
		config.Host = "https://" + endpoints.DnsEndpointConfig.Endpoint
		return config, nil
	}
	config.Host = "https://" + cluster.Endpoint
	if cluster.MasterAuth != nil {
		config.CAData, err = base64.StdEncoding.DecodeString(cluster.MasterAuth.ClusterCaCertificate)
	}
	return config, err
}

func refuse(message string) *job.Refusal {
	return &job.Refusal{Reason: api.ReasonBackendRefused, Message: message}
}

// connection holds clients for the kinds that Chute uses. All but nodes and allPods are for one namespace.
type connection struct {
	jobs      batchclient.JobInterface
	pods      coreclient.PodInterface
	events    coreclient.EventInterface
	services  coreclient.ServiceInterface
	podGroups dynamic.ResourceInterface
	nodes     coreclient.NodeInterface
	allPods   coreclient.PodInterface
	reviews   authorizationclient.SelfSubjectAccessReviewInterface
	discovery *discovery.DiscoveryClient
	made      time.Time
	// gkeName is the cluster's name in the GKE API, if that is known.
	gkeName string
}

// connectionLife lets a changed kubeconfig, endpoint or certificate take effect.
const connectionLife = 5 * time.Minute

func (b *Backend) connect(ctx context.Context, address Cluster) (*connection, error) {
	b.mu.Lock()
	known := b.connections[address]
	b.mu.Unlock()
	if known != nil && time.Since(known.made) < connectionLife {
		return known, nil
	}
	config, err := b.restConfig(ctx, address)
	var fresh *connection
	if err == nil {
		fresh, err = newConnection(config, address.Namespace)
	}
	switch {
	case err != nil && known != nil && !errors.Is(err, errNoCluster):
		// Keep the old clients for another period, so that not every call waits for a GKE API that is down.
		fresh = new(*known)
		fresh.made = time.Now()
	case err != nil:
		return nil, fmt.Errorf("connect to the cluster: %w", err)
	default:
		fresh.gkeName = gkeName(address)
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.connections[address] = fresh
	return fresh, nil
}

func (b *Backend) restConfig(ctx context.Context, address Cluster) (config *rest.Config, err error) {
	switch {
	case address.Name != "":
		return b.google.restConfig(ctx, address)
	case address.Kubeconfig != "":
		config, err = readKubeconfig(address.Kubeconfig, address.Context)
	default:
		config, err = rest.InClusterConfig()
	}
	if err != nil {
		return nil, refuse("cannot read the cluster's address and credentials: " + err.Error())
	}
	return config, nil
}

func readKubeconfig(path, contextName string) (*rest.Config, error) {
	file, err := (&clientcmd.ClientConfigLoadingRules{ExplicitPath: path}).Load()
	if err != nil {
		return nil, err
	}
	return clientcmd.NewNonInteractiveClientConfig(*file, contextName, new(clientcmd.ConfigOverrides), nil).ClientConfig()
}

func newConnection(config *rest.Config, namespace string) (*connection, error) {
	config.QPS = -1 // The API server's priority and fairness sets the pace, not a limit in each client.
	config.UserAgent, config.WarningHandler = "chute", rest.NoWarnings{}
	shared, err := rest.HTTPClientFor(config)
	if err != nil {
		return nil, err
	}
	core, coreErr := coreclient.NewForConfigAndClient(config, shared)
	batch, batchErr := batchclient.NewForConfigAndClient(config, shared)
	authorization, authorizationErr := authorizationclient.NewForConfigAndClient(config, shared)
	custom, customErr := dynamic.NewForConfigAndClient(config, shared)
	groups, groupsErr := discovery.NewDiscoveryClientForConfigAndClient(config, shared)
	if err := cmp.Or(coreErr, batchErr, authorizationErr, customErr, groupsErr); err != nil {
		return nil, err
	}
	return &connection{
		jobs:      batch.Jobs(namespace),
		pods:      core.Pods(namespace),
		events:    core.Events(namespace),
		services:  core.Services(namespace),
		podGroups: custom.Resource(podGroupResource).Namespace(namespace),
		nodes:     core.Nodes(),
		allPods:   core.Pods(metav1.NamespaceAll),
		reviews:   authorization.SelfSubjectAccessReviews(),
		discovery: groups,
		made:      time.Now(),
	}, nil
}
