package gke

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"time"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/google"
	container "google.golang.org/api/container/v1"
	"google.golang.org/api/googleapi"
	"google.golang.org/api/option"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/client-go/gentype"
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
		return google.DefaultTokenSource(
			context.Background(),
			container.CloudPlatformScope,
			"https://www.googleapis.com/auth/userinfo.email",
		)
	}}
}

// NoGoogle is for a local installation, which must not look for credentials.
func NoGoogle() Google {
	return Google{Tokens: func() (oauth2.TokenSource, error) {
		return nil, refuse(
			"a local installation uses no Google credentials; give the target a `kubeconfig` in place of `cluster`",
		)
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
		return nil, refuse(
			fmt.Sprintf(
				"Chute may not read %s; grant its service account roles/container.clusterViewer, or set the target's `endpoint`",
				name,
			),
		)
	case answer != nil && answer.Code == http.StatusNotFound:
		// A web page is the answer of something on the way, and proves nothing.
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

func (g Google) restConfig(ctx context.Context, place Cluster) (*rest.Config, error) {
	tokens, err := g.Tokens()
	if err != nil {
		return nil, err
	}
	// A DNS endpoint has a certificate from a public authority.
	config := &rest.Config{Host: "https://" + place.Endpoint}
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { return &oauth2.Transport{Source: tokens, Base: next} })
	if place.Endpoint != "" {
		return config, nil
	}
	cluster, err := g.getCluster(ctx, place.Name)
	if err != nil {
		return nil, err
	}
	if endpoints := cluster.ControlPlaneEndpointsConfig; endpoints != nil && endpoints.DnsEndpointConfig != nil &&
		endpoints.DnsEndpointConfig.AllowExternalTraffic {
		config.Host = "https://" + endpoints.DnsEndpointConfig.Endpoint
		return config, nil
	}
	if config.Host = "https://" + cluster.Endpoint; cluster.MasterAuth != nil {
		config.CAData, err = base64.StdEncoding.DecodeString(cluster.MasterAuth.ClusterCaCertificate)
	}
	return config, err
}

func refuse(message string) *job.Refusal {
	return &job.Refusal{Reason: api.ReasonBackendRefused, Message: message}
}

// connection holds clients for the few kinds that Chute uses. The generated
// ones would register all of Kubernetes' types at each cold start.
type connection struct {
	jobs     *gentype.ClientWithList[*batchv1.Job, *batchv1.JobList]
	pods     *gentype.ClientWithList[*corev1.Pod, *corev1.PodList]
	events   *gentype.ClientWithList[*corev1.Event, *corev1.EventList]
	services *gentype.ClientWithList[*corev1.Service, *corev1.ServiceList]
	nodes    *gentype.ClientWithList[*corev1.Node, *corev1.NodeList]
	allPods  *gentype.ClientWithList[*corev1.Pod, *corev1.PodList]
	made     time.Time
	// gkeName is the cluster's name in the GKE API, if that is known.
	gkeName string
}

// connectionLife lets a changed kubeconfig, endpoint or certificate take effect.
const connectionLife = 5 * time.Minute

func (b *Backend) connect(ctx context.Context, place Cluster) (*connection, error) {
	b.mu.Lock()
	known := b.connections[place]
	b.mu.Unlock()
	if known != nil && time.Since(known.made) < connectionLife {
		return known, nil
	}
	config, err := b.restConfig(ctx, place)
	var fresh *connection
	if err == nil {
		fresh, err = newConnection(config, place.Namespace)
	}
	switch {
	case err != nil && known != nil && !errors.Is(err, errNoCluster):
		// What worked serves for another life, so that an outage of the GKE API is not met on every call.
		fresh = new(*known)
		fresh.made = time.Now()
	case err != nil:
		return nil, fmt.Errorf("connect to the cluster: %w", err)
	default:
		fresh.gkeName = gkeName(place)
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.connections[place] = fresh
	return fresh, nil
}

func (b *Backend) restConfig(ctx context.Context, place Cluster) (config *rest.Config, err error) {
	switch {
	case place.Name != "":
		return b.google.restConfig(ctx, place)
	case place.Kubeconfig != "":
		file, loadErr := (&clientcmd.ClientConfigLoadingRules{ExplicitPath: place.Kubeconfig}).Load()
		if err = loadErr; err == nil {
			config, err = clientcmd.NewNonInteractiveClientConfig(*file, place.Context, new(clientcmd.ConfigOverrides), nil).
				ClientConfig()
		}
	default:
		config, err = rest.InClusterConfig()
	}
	if err != nil {
		return nil, refuse("cannot read the cluster's address and credentials: " + err.Error())
	}
	return config, nil
}

var scheme = sync.OnceValues(func() (*runtime.Scheme, error) {
	s := runtime.NewScheme()
	return s, errors.Join(corev1.AddToScheme(s), batchv1.AddToScheme(s))
})

func newConnection(config *rest.Config, namespace string) (*connection, error) {
	types, err := scheme()
	if err != nil {
		return nil, err
	}
	// The API server's priority and fairness sets the pace, not a limit in each client.
	config.QPS, config.UserAgent, config.WarningHandler = -1, "chute", rest.NoWarnings{}
	config.NegotiatedSerializer = serializer.NewCodecFactory(types).WithoutConversion()
	client := func(path string, version schema.GroupVersion) (*rest.RESTClient, error) {
		own := *config
		own.APIPath, own.GroupVersion = path, &version
		return rest.RESTClientFor(&own)
	}
	core, coreErr := client("/api", corev1.SchemeGroupVersion)
	batch, batchErr := client("/apis", batchv1.SchemeGroupVersion)
	if err := errors.Join(coreErr, batchErr); err != nil {
		return nil, err
	}
	codec := runtime.NewParameterCodec(types)
	return &connection{
		jobs:     typed[batchv1.Job, batchv1.JobList]("jobs", batch, codec, namespace),
		pods:     typed[corev1.Pod, corev1.PodList]("pods", core, codec, namespace),
		events:   typed[corev1.Event, corev1.EventList]("events", core, codec, namespace),
		services: typed[corev1.Service, corev1.ServiceList]("services", core, codec, namespace),
		nodes:    typed[corev1.Node, corev1.NodeList]("nodes", core, codec, ""),
		allPods:  typed[corev1.Pod, corev1.PodList]("pods", core, codec, ""),
		made:     time.Now(),
	}, nil
}

type objectPointer[T any] interface {
	*T
	runtime.Object
	metav1.Object
}

type listPointer[L any] interface {
	*L
	runtime.Object
}

func typed[T, L any, PT objectPointer[T], PL listPointer[L]](
	resource string,
	client rest.Interface,
	codec runtime.ParameterCodec,
	namespace string,
) *gentype.ClientWithList[PT, PL] {
	return gentype.NewClientWithList(
		resource,
		client,
		codec,
		namespace,
		func() PT { return new(T) },
		func() PL { return new(L) },
		gentype.PrefersProtobuf[PT](),
	)
}
