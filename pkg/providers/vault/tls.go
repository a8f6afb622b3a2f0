package vault

import (
	"cmp"
	"context"
	"crypto/tls"
	"fmt"

	"github.com/hashicorp/vault/api"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/internal/plaintext"
	"inlay.dev/inlay/pkg/providers"
)

// newTLSConfig's errors start with the name of the field.
func newTLSConfig(ctx context.Context, access access, login loginMethod) (*tls.Config, error) {
	settings := access.settings
	config, err := providers.TLSConfig(ctx, access.credentials, settings.CABundle, settings.CAProvider)
	if err != nil {
		return nil, err
	}
	// A malformed variable leaves no settings, and connect reports it.
	environment, isAmbient := cmp.Or(api.DefaultConfig().TLSConfig(), &tls.Config{}), access.credentials.Ambient() == nil
	// A store that names its CA is checked against that alone. The controller's CA is no identity, so it serves every other.
	if config.RootCAs == nil {
		config.RootCAs, config.ServerName, config.InsecureSkipVerify = environment.RootCAs, environment.ServerName, environment.InsecureSkipVerify && isAmbient
	}
	if isAmbient {
		config.GetClientCertificate = environment.GetClientCertificate
	}

	pair := login.keyPair
	if own := settings.TLS; pair == nil && own != nil && (own.CertSecretRef != nil || own.KeySecretRef != nil) {
		pair = &keyPair{field: "tls", certificateField: "certSecretRef", keyField: "keySecretRef", certificate: own.CertSecretRef, key: own.KeySecretRef}
	}
	if pair != nil {
		certificate, err := pair.load(ctx, access.credentials)
		if err != nil {
			return nil, err
		}
		// Config.Certificates would be withheld unless the listener names their issuer.
		config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return &certificate, nil }
	}
	return config, nil
}

// keyPair locates a client certificate, and the settings that name it.
type keyPair struct {
	field, certificateField, keyField string
	certificate, key                  *v1.SecretKeySelector
}

func (p keyPair) load(ctx context.Context, credentials providers.Credentials) (tls.Certificate, error) {
	if p.certificate == nil || p.key == nil {
		return tls.Certificate{}, fmt.Errorf("%s: needs both %s and %s", p.field, p.certificateField, p.keyField)
	}
	certificate, err := providers.SecretValue(ctx, credentials, withDefaultKey(*p.certificate, "tls.crt"))
	if err != nil {
		return tls.Certificate{}, fmt.Errorf("%s.%s: %w", p.field, p.certificateField, err)
	}
	key, err := providers.SecretValue(ctx, credentials, withDefaultKey(*p.key, "tls.key"))
	if err != nil {
		return tls.Certificate{}, fmt.Errorf("%s.%s: %w", p.field, p.keyField, err)
	}
	pair, err := tls.X509KeyPair([]byte(plaintext.Decode(certificate)), []byte(plaintext.Decode(key)))
	if err != nil {
		return tls.Certificate{}, fmt.Errorf("%s: %w", p.field, err)
	}
	return pair, nil
}

func withDefaultKey(selector v1.SecretKeySelector, key string) v1.SecretKeySelector {
	selector.Key = cmp.Or(selector.Key, key)
	return selector
}
