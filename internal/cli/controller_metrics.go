package cli

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"

	"github.com/go-logr/logr"
	"github.com/spf13/pflag"
	"k8s.io/client-go/rest"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"inlay.dev/inlay/internal/serving"
)

// servingFlags secure /metrics.
type servingFlags struct {
	secure, auth bool
	certificate  serving.Certificate
}

func (f *servingFlags) register(flags *pflag.FlagSet) {
	flags.BoolVar(&f.secure, "metrics-secure", false, "serve /metrics over HTTPS")
	flags.BoolVar(&f.auth, "metrics-auth", false, "serve /metrics only to bearer tokens that RBAC allows to get it; needs --metrics-secure")
	flags.StringVar(&f.certificate.Dir, "metrics-cert-dir", "", "the folder of the certificate and key for --metrics-secure; without them the certificate is self-signed")
	flags.StringVar(&f.certificate.CertName, "metrics-cert-name", "tls.crt", "the certificate's file in --metrics-cert-dir")
	flags.StringVar(&f.certificate.KeyName, "metrics-key-name", "tls.key", "the key's file in --metrics-cert-dir")
}

func (f *servingFlags) validate() error {
	if f.auth && !f.secure {
		return errors.New("--metrics-auth needs --metrics-secure, or tokens would be sent in the clear")
	}
	return nil
}

// tls is nil without --metrics-secure.
func (f *servingFlags) tls(ctx context.Context) (*tls.Config, error) {
	if !f.secure {
		return nil, nil
	}
	config, err := f.certificate.TLS(ctx)
	if err != nil {
		return nil, fmt.Errorf("--metrics-cert-dir: %w", err)
	}
	return config, nil
}

func (p *process) metricsOptions() metricsserver.Options {
	options := metricsserver.Options{BindAddress: p.flags.metricsAddress, SecureServing: p.tls != nil}
	options.TLSOpts = append(options.TLSOpts, func(config *tls.Config) {
		config.GetCertificate, config.MinVersion, config.NextProtos = p.tls.GetCertificate, p.tls.MinVersion, p.tls.NextProtos
	})
	if p.flags.serving.auth {
		options.FilterProvider = func(config *rest.Config, client *http.Client) (metricsserver.Filter, error) {
			guard, err := serving.NewGuard(config, client)
			return func(_ logr.Logger, next http.Handler) (http.Handler, error) { return guard.Protect(next), nil }, err
		}
	}
	return options
}
