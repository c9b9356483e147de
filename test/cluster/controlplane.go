package cluster

import (
	"context"
	"crypto/rand"
	"fmt"
	"net"
	"os"
	"strconv"
	"strings"

	"github.com/chutejobs/chute/test/ports"
)

var controllers = []string{
	"job-controller", "garbage-collector-controller", "ttl-after-finished-controller",
	"serviceaccount-controller", "namespace-controller", "resourcequota-controller",
	"pod-garbage-collector-controller", "ephemeral-volume-controller", "persistentvolume-binder-controller",
	"persistentvolumeclaim-protection-controller", "persistentvolume-protection-controller",
}

func (c *Cluster) startControlPlane(ctx context.Context) (err error) {
	var addrs [3]*net.TCPAddr
	for i := range addrs {
		if addrs[i], err = ports.Free(); err != nil {
			return err
		}
	}
	etcdURL, peerURL, apiPort := loopbackURL(addrs[0].Port), loopbackURL(addrs[1].Port), addrs[2].Port
	if c.certificate, err = newCertificate(c.dir); err != nil {
		return fmt.Errorf("make the cluster's certificate: %w", err)
	}
	admin := Access{
		Server:     loopbackURL(apiPort),
		Token:      rand.Text(),
		CA:         c.certificate.pem,
		Kubeconfig: c.path("admin.kubeconfig"),
	}
	tokens := []byte(admin.Token + ",admin,admin,system:masters\n")
	if err := os.WriteFile(c.path("tokens.csv"), tokens, 0o600); err != nil {
		return err
	}
	if err := admin.writeKubeconfig(); err != nil {
		return err
	}
	if err := c.connect(admin.Server, admin.Token); err != nil {
		return err
	}

	database := c.launchEtcd(etcdURL, peerURL)
	c.apiServer = c.launchAPIServer(apiPort, etcdURL)
	ctx, cancel := whileAlive(ctx, database, c.apiServer)
	defer cancel()
	if err := c.awaitAPIServer(ctx); err != nil {
		return err
	}

	common := []string{
		"--kubeconfig=" + admin.Kubeconfig,
		"--secure-port=0",
		"--leader-elect=false",
		"--kube-api-qps=1000",
		"--kube-api-burst=2000",
	}
	ctx, cancel = whileAlive(ctx, c.launch(scheduler, common...), c.launch(controllerManager, append([]string{
		"--controllers=" + strings.Join(controllers, ","), "--flex-volume-plugin-dir=" + c.path("plugins"),
	}, common...)...))
	defer cancel()
	// A namespace gets its service account only once the controllers run.
	return c.createNamespace(ctx, identityNamespace)
}

// Whoever can write to etcd can run commands as us, so it wants a client certificate.
func (c *Cluster) launchEtcd(clientURL, peerURL string) *program {
	cert, key := c.certificate.file, c.certificate.keyFile
	return c.launch(etcd,
		"--data-dir="+c.path("data"), "--unsafe-no-fsync", "--log-level=warn",
		"--listen-client-urls="+clientURL, "--advertise-client-urls="+clientURL,
		"--listen-peer-urls="+peerURL, "--initial-advertise-peer-urls="+peerURL, "--initial-cluster=default="+peerURL,
		"--cert-file="+cert, "--key-file="+key, "--trusted-ca-file="+cert, "--client-cert-auth",
		"--peer-cert-file="+cert, "--peer-key-file="+key, "--peer-trusted-ca-file="+cert, "--peer-client-cert-auth",
	)
}

func (c *Cluster) launchAPIServer(port int, etcdURL string) *program {
	cert, key := c.certificate.file, c.certificate.keyFile
	return c.launch(
		apiServer,
		"--bind-address=127.0.0.1",
		"--advertise-address=127.0.0.1",
		"--secure-port="+strconv.Itoa(port),
		"--endpoint-reconciler-type=none",
		"--service-cluster-ip-range=10.96.0.0/16",
		"--tls-cert-file="+cert,
		"--tls-private-key-file="+key,
		"--etcd-servers="+etcdURL,
		"--etcd-cafile="+cert,
		"--etcd-certfile="+cert,
		"--etcd-keyfile="+key,
		"--authorization-mode=RBAC",
		"--token-auth-file="+c.path("tokens.csv"),
		"--service-account-issuer="+loopbackURL(port),
		"--service-account-key-file="+key,
		"--service-account-signing-key-file="+key,
		"--kubelet-preferred-address-types=InternalIP",
		"--kubelet-certificate-authority="+cert,
		"--kubelet-client-certificate="+cert,
		"--kubelet-client-key="+key,
		// No node controller runs that would lift a new node's not-ready taint.
		"--disable-admission-plugins=TaintNodesByCondition",
	)
}

// RestartAPIServer kills the API server, and returns once another is ready on the same port.
func (c *Cluster) RestartAPIServer(ctx context.Context) error {
	c.apiServer.stop()
	c.apiServer.start()
	ctx, cancel := whileAlive(ctx, c.apiServer)
	defer cancel()
	return c.awaitAPIServer(ctx)
}

func (c *Cluster) awaitAPIServer(ctx context.Context) error {
	return await(ctx, "the API server", func(ctx context.Context) error {
		return c.Core.RESTClient().Get().AbsPath("/readyz").MaxRetries(0).Do(ctx).Error()
	})
}

func loopbackURL(port int) string { return "https://127.0.0.1:" + strconv.Itoa(port) }
