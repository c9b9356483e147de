package cluster

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"net"
	"os"
	"path/filepath"
	"time"

	"k8s.io/client-go/util/keyutil"
)

// lifetime is how long the cluster's certificate and tokens last.
const lifetime = 365 * 24 * time.Hour

// certificate is its own authority, and serves every part of the cluster both
// as a server and as a client.
type certificate struct {
	pem           []byte
	pair          tls.Certificate
	file, keyFile string
}

func newCertificate(dir string) (certificate, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return certificate{}, err
	}
	template := &x509.Certificate{
		Subject:     pkix.Name{CommonName: "chute-test-cluster"},
		IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
		NotBefore:   time.Now().Add(-time.Hour), NotAfter: time.Now().Add(lifetime),
		IsCA: true, BasicConstraintsValid: true,
		KeyUsage:    x509.KeyUsageDigitalSignature | x509.KeyUsageCertSign,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth},
	}
	der, certErr := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	keyPEM, keyErr := keyutil.MarshalPrivateKeyToPEM(key)
	if err := errors.Join(certErr, keyErr); err != nil {
		return certificate{}, err
	}
	c := certificate{
		pem:  pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}),
		pair: tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key},
		file: filepath.Join(dir, "cluster.crt"), keyFile: filepath.Join(dir, "cluster.key"),
	}
	if err := os.WriteFile(c.file, c.pem, 0o600); err != nil {
		return certificate{}, err
	}
	return c, os.WriteFile(c.keyFile, keyPEM, 0o600)
}

func (c certificate) serverTLS() *tls.Config {
	return &tls.Config{Certificates: []tls.Certificate{c.pair}}
}

// mutualTLS admits only the cluster's own parts.
func (c certificate) mutualTLS() *tls.Config {
	config := c.serverTLS()
	config.ClientAuth, config.ClientCAs = tls.RequireAndVerifyClientCert, x509.NewCertPool()
	config.ClientCAs.AppendCertsFromPEM(c.pem)
	return config
}
