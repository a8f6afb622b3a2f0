// Package serving secures the controller's own listeners: with a certificate, and with the cluster's tokens and RBAC.
package serving

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"

	"k8s.io/client-go/util/cert"
	"sigs.k8s.io/controller-runtime/pkg/certwatcher"
	"sigs.k8s.io/controller-runtime/pkg/log"
)

// Certificate says where a listener's certificate and key are. A name that is an absolute path stands for itself.
type Certificate struct{ Dir, CertName, KeyName string }

// TLS gives settings that any number of listeners can share. They follow the files until ctx ends.
// Where neither file exists the certificate is self-signed, as External Secrets Operator's is.
func (c Certificate) TLS(ctx context.Context) (*tls.Config, error) {
	// Without HTTP/2, a client that has not logged in cannot open streams by the thousand.
	config := &tls.Config{MinVersion: tls.VersionTLS12, NextProtos: []string{"http/1.1"}}
	certPath, keyPath := c.path(c.CertName), c.path(c.KeyName)
	if isAbsent(certPath) && isAbsent(keyPath) {
		log.FromContext(ctx).Info("serving with a self-signed certificate, as there is no other", "path", certPath)
		signed, err := selfSigned()
		config.GetCertificate = func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return &signed, nil }
		return config, err
	}
	watcher, err := certwatcher.New(certPath, keyPath)
	if err != nil {
		return nil, fmt.Errorf("loading %s and %s: %w", certPath, keyPath, err)
	}
	go func() {
		if err := watcher.Start(ctx); err != nil {
			log.FromContext(ctx).Error(err, "a renewed certificate will not be loaded", "path", certPath)
		}
	}()
	config.GetCertificate = watcher.GetCertificate
	return config, nil
}

func (c Certificate) path(name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	// This default is controller-runtime's.
	return filepath.Join(cmp.Or(c.Dir, filepath.Join(os.TempDir(), "k8s-metrics-server", "serving-certs")), name)
}

func isAbsent(path string) bool {
	_, err := os.Stat(path)
	return errors.Is(err, fs.ErrNotExist)
}

func selfSigned() (tls.Certificate, error) {
	chain, key, err := cert.GenerateSelfSignedCertKey("localhost", []net.IP{net.IPv4(127, 0, 0, 1)}, nil)
	if err != nil {
		return tls.Certificate{}, err
	}
	return tls.X509KeyPair(chain, key)
}
