// Package kubelet simulates every node of a test cluster. It runs the containers of
// each bound pod as processes on this machine, and reports on them as the real
// kubelet does.
//
// Unlike the real one, it runs no init containers or probes, never restarts a
// container, and kills without a grace period.
package kubelet

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
	"net/http"
	"os"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/tools/cache"

	"github.com/chutejobs/chute/internal/local/loopback"
	"github.com/chutejobs/chute/internal/local/runner"
)

// maxProcesses bounds the containers that run at once. Others stay in ContainerCreating.
const maxProcesses = 128

// Options configure a kubelet.
type Options struct {
	Core *coreclient.CoreV1Client
	// TLS secures the server from which the API server reads logs.
	TLS *tls.Config
	// Dir is the absolute path of a folder for the containers' files.
	Dir string
	// Instant runs no processes and mounts nothing: containers exit 0 at once.
	Instant bool
	// Linger makes Instant containers run for this long first.
	Linger time.Duration
}

// A Kubelet runs pods until it is closed.
type Kubelet struct {
	opts      Options
	runner    *runner.Process
	processes *semaphore.Weighted
	logServer *http.Server
	logPort   int32
	stop      context.CancelFunc
	running   sync.WaitGroup

	mu      sync.Mutex
	pods    map[cache.ObjectName]*pod
	storage map[string]StorageFinder
}

// Start starts a kubelet that has no nodes yet.
func Start(opts Options) (*Kubelet, error) {
	listener, err := loopback.Listen()
	if err != nil {
		return nil, err
	}
	ctx, stop := context.WithCancel(context.Background())
	k := &Kubelet{
		opts: opts, runner: runner.NewProcess(), processes: semaphore.NewWeighted(maxProcesses),
		logPort: int32(listener.Addr().(*net.TCPAddr).Port), stop: stop,
		pods: map[cache.ObjectName]*pod{}, storage: map[string]StorageFinder{},
	}
	routes := http.NewServeMux()
	routes.HandleFunc("GET /containerLogs/{namespace}/{pod}/{container}", k.serveLogs)
	k.logServer = &http.Server{Handler: routes}
	k.running.Go(func() { _ = k.logServer.Serve(tls.NewListener(listener, opts.TLS)) })

	bound := fields.OneTermNotEqualSelector("spec.nodeName", "")
	_, informer := cache.NewInformerWithOptions(cache.InformerOptions{
		ListerWatcher: cache.NewListWatchFromClient(opts.Core.RESTClient(), "pods", metav1.NamespaceAll, bound),
		ObjectType:    &corev1.Pod{},
		Handler: cache.ResourceEventHandlerFuncs{
			AddFunc:    func(object any) { k.observe(ctx, object.(*corev1.Pod)) },
			UpdateFunc: func(_, object any) { k.observe(ctx, object.(*corev1.Pod)) },
			DeleteFunc: k.forget,
		},
	})
	k.running.Go(func() { informer.RunWithContext(ctx) })
	return k, nil
}

// Close kills every container, and leaves the pods' status as it is.
func (k *Kubelet) Close() error {
	k.stop()
	err := k.logServer.Close()
	k.running.Wait()
	return errors.Join(err, os.RemoveAll(k.opts.Dir))
}

func (k *Kubelet) observe(ctx context.Context, object *corev1.Pod) {
	k.mu.Lock()
	defer k.mu.Unlock()
	name := cache.MetaObjectToName(object)
	p := k.pods[name]
	if p != nil && p.object.UID != object.UID {
		p.abandon() // It was replaced while the watch was down.
		p = nil
	}
	isNew := p == nil
	if isNew {
		p = newPod(ctx, k, object)
		k.pods[name] = p
	}
	if object.DeletionTimestamp != nil {
		p.requestDeletion()
	}
	if isNew {
		k.running.Go(p.live)
	}
}

func (k *Kubelet) forget(object any) {
	name, err := cache.DeletionHandlingObjectToName(object)
	k.mu.Lock()
	defer k.mu.Unlock()
	if p := k.pods[name]; err == nil && p != nil {
		p.abandon()
		delete(k.pods, name)
	}
}

// find returns nil for a pod that is on none of the nodes.
func (k *Kubelet) find(namespace, name string) *pod {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.pods[cache.NewObjectName(namespace, name)]
}
