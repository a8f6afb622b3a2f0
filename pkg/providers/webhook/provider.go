// Package webhook reads or writes each value with one HTTP request, which the store describes in templates.
//
// A rendered URL, header or body may hold credentials, so no error repeats any part of one.
package webhook

import (
	"context"
	"crypto/tls"
	"fmt"
	"maps"
	"slices"

	"golang.org/x/net/http/httpguts"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/internal/remote/storehttp"
	"inlay.dev/inlay/pkg/providers"
)

const (
	settingsPath = "spec.provider.webhook"
	// A Secret must consent to being sent, since who may write a store may not be allowed to read Secrets.
	consentLabel, consentValue = "external-secrets.io/type", "webhook"
	// refGroup is the name under which templates see a reference.
	refGroup = "remoteRef"
)

// groups are what templates read as .group.key.
type groups = map[string]map[string]string

// New makes the `webhook` provider. A namespaced store reaches only allowedHosts, whose forms CheckHosts describes.
func New(allowedHosts []string) providers.Provider {
	allowed := hostList(slices.Clone(allowedHosts))
	return providers.Provider{
		Name:         "webhook",
		Open:         allowed.open,
		Writes:       true,
		Validate:     allowed.validate,
		PerNamespace: func(settings *v1.Provider) bool { return usesNamespace(settings.Webhook) },
	}
}

// validate makes the checks that need no Secret.
func (l hostList) validate(store v1.ObjectReference, provider *v1.Provider) error {
	settings := provider.Webhook
	if written, isConstant := constantOrigin(settings.URL); isConstant && !l.admits(store, written) {
		return fmt.Errorf("%s.url: %s: %w", settingsPath, written.Host, ErrHostNotAllowed)
	}
	// A method has the grammar of a header's name.
	if settings.Method != "" && !httpguts.ValidHeaderFieldName(settings.Method) {
		return fmt.Errorf("%s.method: %q is not an HTTP method", settingsPath, settings.Method)
	}
	for _, name := range slices.Sorted(maps.Keys(settings.Headers)) {
		if !httpguts.ValidHeaderFieldName(name) {
			return fmt.Errorf("%s.headers: %q is not the name of an HTTP header", settingsPath, name)
		}
	}
	for i, secret := range settings.Secrets {
		if secret.Name == refGroup {
			return fmt.Errorf("%s.secrets[%d].name: %s is taken by the reference", settingsPath, i, refGroup)
		}
	}
	return nil
}

func (l hostList) open(ctx context.Context, config providers.Config) (providers.Client, error) {
	if err := l.validate(config.Store, &config.Spec.Provider); err != nil {
		return nil, err
	}
	s := &store{settings: config.Spec.Provider.Webhook, namespace: config.Namespace, account: config.Account()}
	options := config.HTTPOptions()
	err := s.prepare(ctx, config.Credentials, &options)
	if err != nil {
		return nil, fmt.Errorf("%s.%w", settingsPath, err)
	}
	if s.client, err = storehttp.New(options); err != nil {
		return nil, err
	}
	if !l.admits(config.Store, s.origin) {
		return nil, fmt.Errorf("%s.url: %w", settingsPath, ErrHostNotAllowed)
	}
	return s, nil
}

// prepare reads what the settings refer to. Its errors start with the name of the field.
func (s *store) prepare(ctx context.Context, credentials providers.Credentials, options *storehttp.Options) (err error) {
	options.SecretAddress, options.KeepUserAgent = true, true
	if options.Timeout, err = s.settings.Timeout.Or(0); err != nil {
		return fmt.Errorf("timeout: %w", err)
	}
	if s.secrets, err = readSecrets(ctx, consenting{credentials}, s.settings.Secrets); err != nil {
		return err
	}
	if s.origin, err = s.findOrigin(); err != nil {
		return fmt.Errorf("url: %w", err)
	}
	if options.TLS, err = providers.TLSConfig(ctx, credentials, s.settings.CABundle, s.settings.CAProvider); err != nil {
		return err
	}
	// CyberArk's server renegotiates to ask for a client certificate. A connection serves many requests, so once is not enough.
	options.TLS.Renegotiation, options.Transport = tls.RenegotiateFreelyAsClient, newHTTP1Fallback
	if auth := s.settings.Auth; auth != nil && auth.NTLM != nil {
		if options.Transport, err = newNTLM(ctx, consenting{credentials}, auth.NTLM); err != nil {
			return fmt.Errorf("auth.ntlm.%w", err)
		}
	}
	return nil
}

func readSecrets(ctx context.Context, credentials providers.Credentials, secrets []v1.WebhookSecret) (groups, error) {
	values := groups{}
	for i, secret := range secrets {
		object, err := credentials.Object(ctx, secret.SecretRef.Reference())
		if err != nil {
			return nil, fmt.Errorf("secrets[%d].secretRef: %w", i, err)
		}
		if values[secret.Name] == nil {
			values[secret.Name] = map[string]string{}
		}
		for key, value := range object.Data {
			values[secret.Name][key] = string(value)
		}
	}
	return values, nil
}

// consenting reads only the objects that are labelled for webhooks.
type consenting struct{ providers.Credentials }

func (c consenting) Object(ctx context.Context, ref v1.ObjectReference) (providers.Object, error) {
	object, err := c.Credentials.Object(ctx, ref)
	if err == nil && object.Labels[consentLabel] != consentValue {
		return providers.Object{}, fmt.Errorf("%s needs the label %s: %s", object.Reference, consentLabel, consentValue)
	}
	return object, err
}
