package staterules

import (
	"crypto/x509"
	"errors"
	"fmt"
	"net/url"
	"time"

	datapiov1 "inlay.dev/inlay/api/datapio/v1"
)

const (
	defaultTimeout = 10 * time.Second
	maxTimeout     = time.Minute
)

// Action has at most one field set. With none, offenders are only reported.
type Action struct {
	Delete  bool
	Patch   map[string]any
	Webhook *Webhook
}

// Webhook says how to reach the server that decides.
type Webhook struct {
	URL     string
	Timeout time.Duration
	// Roots is nil for the system's certificates.
	Roots *x509.CertPool
}

func compileAction(spec datapiov1.Action) (Action, error) {
	switch {
	case countTrue(spec.DeleteExtras != nil, spec.Patch != nil, spec.Webhook != "") != 1:
		return Action{}, errors.New("spec.reconcile: exactly one of deleteExtras, patch and webhook must be set")
	case spec.Webhook != "":
		webhook, err := compileWebhook(spec)
		return Action{Webhook: webhook}, err
	case spec.CABundle != nil || spec.Timeout != "":
		return Action{}, errors.New("spec.reconcile: caBundle and timeout need a webhook")
	case spec.DeleteExtras != nil:
		return Action{Delete: *spec.DeleteExtras}, nil
	}
	var patch map[string]any
	if err := decode("spec.reconcile.patch", spec.Patch.Raw, &patch); err != nil {
		return Action{}, err
	}
	if err := CheckPatch(patch); err != nil {
		return Action{}, fmt.Errorf("spec.reconcile.patch: %w", err)
	}
	return Action{Patch: patch}, nil
}

// CheckPatch refuses a patch that is empty, or has no place for the UID and resourceVersion that were judged.
func CheckPatch(patch map[string]any) error {
	if len(patch) == 0 {
		return errors.New("must not be empty")
	}
	metadata, given := patch["metadata"]
	if _, isMap := metadata.(map[string]any); given && !isMap {
		return errors.New("its metadata must be an object")
	}
	return nil
}

func compileWebhook(spec datapiov1.Action) (*Webhook, error) {
	// The URL can hold a password, so no message repeats it.
	address, err := url.Parse(spec.Webhook)
	if err != nil || address.Scheme != "http" && address.Scheme != "https" || address.Hostname() == "" {
		return nil, errors.New("spec.reconcile.webhook: must be an http or https URL")
	}
	webhook := &Webhook{URL: spec.Webhook, Timeout: defaultTimeout}
	if spec.Timeout != "" {
		if webhook.Timeout, err = time.ParseDuration(spec.Timeout); err != nil || webhook.Timeout <= 0 || webhook.Timeout > maxTimeout {
			return nil, errors.New("spec.reconcile.timeout: must be a duration above 0s and up to 1m")
		}
	}
	if len(spec.CABundle) > 0 {
		if address.Scheme != "https" {
			return nil, errors.New("spec.reconcile.caBundle: needs an https URL")
		}
		if webhook.Roots = x509.NewCertPool(); !webhook.Roots.AppendCertsFromPEM(spec.CABundle) {
			return nil, errors.New("spec.reconcile.caBundle: holds no PEM certificate")
		}
	}
	return webhook, nil
}
