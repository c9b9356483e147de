// Package cluster runs a real Kubernetes control plane on loopback, for tests,
// benchmarks and developers. Only the nodes are simulated, by package kubelet.
package cluster

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/runtime"
	admissionclient "k8s.io/client-go/kubernetes/typed/admissionregistration/v1"
	batchclient "k8s.io/client-go/kubernetes/typed/batch/v1"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"
	rbacclient "k8s.io/client-go/kubernetes/typed/rbac/v1"
	"k8s.io/client-go/rest"

	"github.com/chutejobs/chute/test/cluster/kubelet"
)

// ErrNotInstalled means that the control plane's programs are missing.
var ErrNotInstalled = errors.New("the test cluster is not installed: run `make tools`")

// Options configure a cluster.
type Options struct {
	// Dir is where the cluster makes a folder for its state and logs, which
	// Close removes. The default is the system's temporary folder.
	Dir string
	// Instant runs no processes: each pod starts, and succeeds at once.
	Instant bool
	// Linger makes Instant pods run for this long first.
	Linger time.Duration
}

// A Node describes a node for AddNode.
type Node = kubelet.Node

// A Cluster is a running control plane. It has no nodes until AddNode.
type Cluster struct {
	// Kubelet adds nodes, connects buckets and injects faults.
	*kubelet.Kubelet

	// Admin and the clients made from it may do anything, at any rate.
	Admin *rest.Config
	Core  *coreclient.CoreV1Client
	Batch *batchclient.BatchV1Client
	RBAC  *rbacclient.RbacV1Client

	admission   *admissionclient.AdmissionregistrationV1Client
	dir         string
	certificate certificate
	apiServer   *program
	webhookURL  string
	closers     []func() error
}

// Start starts an empty cluster. It outlives ctx, but not this process.
func Start(ctx context.Context, opts Options) (*Cluster, error) {
	for _, name := range []string{etcd, apiServer, controllerManager, scheduler} {
		if _, err := os.Stat(programPath(name)); err != nil {
			return nil, fmt.Errorf("%w (%s is missing)", ErrNotInstalled, name)
		}
	}
	c := &Cluster{}
	if err := c.start(ctx, opts); err != nil {
		return nil, errors.Join(err, c.Close())
	}
	return c, nil
}

func (c *Cluster) start(ctx context.Context, opts Options) (err error) {
	if err := c.makeDir(opts.Dir); err != nil {
		return fmt.Errorf("make the cluster's folder: %w", err)
	}
	if err := c.startControlPlane(ctx); err != nil {
		return err
	}
	c.Kubelet, err = kubelet.Start(kubelet.Options{
		Core:    c.Core,
		TLS:     c.certificate.mutualTLS(),
		Dir:     c.path("pods"),
		Instant: opts.Instant,
		Linger:  opts.Linger,
	})
	if err != nil {
		return fmt.Errorf("start the kubelet: %w", err)
	}
	c.onClose(c.Kubelet.Close)
	if err := c.startProvisioner(ctx); err != nil {
		return err
	}
	return c.startWebhooks(ctx)
}

func (c *Cluster) makeDir(parent string) (err error) {
	if parent != "" {
		if parent, err = filepath.Abs(parent); err != nil {
			return err
		}
		if err := os.MkdirAll(parent, 0o700); err != nil {
			return err
		}
	}
	if c.dir, err = os.MkdirTemp(parent, "state-"); err == nil {
		c.onClose(func() error { return os.RemoveAll(c.dir) })
	}
	return err
}

func (c *Cluster) connect(server, token string) error {
	c.Admin = &rest.Config{
		Host:            server,
		BearerToken:     token,
		QPS:             -1,
		TLSClientConfig: rest.TLSClientConfig{CAData: c.certificate.pem},
	}
	config := rest.CopyConfig(c.Admin)
	config.ContentType = runtime.ContentTypeProtobuf
	var errs [4]error
	c.Core, errs[0] = coreclient.NewForConfig(config)
	c.Batch, errs[1] = batchclient.NewForConfig(config)
	c.RBAC, errs[2] = rbacclient.NewForConfig(config)
	c.admission, errs[3] = admissionclient.NewForConfig(config)
	return errors.Join(errs[:]...)
}

// Close kills the pods' processes and the control plane, and removes their files.
func (c *Cluster) Close() error {
	var errs []error
	for _, closer := range slices.Backward(c.closers) {
		errs = append(errs, closer())
	}
	c.closers = nil
	return errors.Join(errs...)
}

func (c *Cluster) onClose(closer func() error) { c.closers = append(c.closers, closer) }

func (c *Cluster) path(name string) string { return filepath.Join(c.dir, name) }

// repository is found before any test can change the working directory.
var repository = findRepository()

func findRepository() string {
	dir, _ := os.Getwd() // Without one, the programs are reported as missing.
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, rolesFile)); err == nil {
			break
		}
	}
	return dir
}

// await repeats check until it passes. It is for what Kubernetes gives no
// signal of, such as a server's start or the contents of its caches.
func await(ctx context.Context, what string, check func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, 3*time.Minute)
	defer cancel()
	for {
		err := check(ctx)
		if err == nil {
			return nil
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("wait for %s: %w", what, errors.Join(context.Cause(ctx), err))
		case <-time.After(50 * time.Millisecond):
		}
	}
}
