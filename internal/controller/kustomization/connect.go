package kustomization

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/fluxcd/pkg/apis/meta"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/internal/kubeconfig"
)

// connect makes the client that applies. It is new each time, so it never holds on to a kind whose CRD has changed.
func (p *pass) connect(ctx context.Context) error {
	config, err := p.targetConfig(ctx)
	if err != nil {
		return err
	}
	if name := p.serviceAccount(); name != "" {
		config.Impersonate = rest.ImpersonationConfig{UserName: "system:serviceaccount:" + p.object.Namespace + ":" + name}
	}
	target, err := client.New(config, client.Options{})
	if err != nil {
		return failed(meta.ReconciliationFailedReason, fmt.Errorf("spec.kubeConfig: %w", err))
	}
	p.applier = p.policy.On(target)
	return nil
}

func (p *pass) serviceAccount() string {
	return cmp.Or(p.object.Spec.ServiceAccountName, p.options.DefaultServiceAccount)
}

func (p *pass) targetConfig(ctx context.Context) (*rest.Config, error) {
	remote := p.object.Spec.KubeConfig
	if remote == nil {
		return rest.CopyConfig(p.cluster.GetConfig()), nil
	}
	if (remote.SecretRef == nil) == (remote.ConfigMapRef == nil) {
		return nil, stalled(meta.ReconciliationFailedReason, "spec.kubeConfig needs either secretRef or configMapRef")
	}
	field, read := "secretRef", p.configFromSecret
	if remote.ConfigMapRef != nil {
		field, read = "configMapRef", p.configFromIdentity
	}
	config, err := read(ctx, remote)
	if err != nil {
		return nil, failed(classify(err).reason, fmt.Errorf("spec.kubeConfig.%s: %w", field, err))
	}
	config.UserAgent = p.cluster.GetConfig().UserAgent
	return config, nil
}

func (p *pass) configFromSecret(ctx context.Context, remote *meta.KubeConfigReference) (*rest.Config, error) {
	secret := p.local(v1.SecretKind, remote.SecretRef.Name)
	data, err := p.data(ctx, secret)
	if err != nil {
		return nil, err
	}
	keys := []string{"value", "value.yaml"}
	if remote.SecretRef.Key != "" {
		keys = []string{remote.SecretRef.Key}
	}
	for _, key := range keys {
		if text, found := data[key]; found {
			config, err := kubeconfig.Parse(text, p.options.KubeConfig)
			if err != nil {
				return nil, fmt.Errorf("%s, key %s: %w", secret, key, err)
			}
			return config, nil
		}
	}
	return nil, fmt.Errorf("%s has none of the keys %q", secret, keys)
}

func (p *pass) configFromIdentity(ctx context.Context, remote *meta.KubeConfigReference) (*rest.Config, error) {
	configMap := p.local(v1.ConfigMapKind, remote.ConfigMapRef.Name)
	data, err := p.data(ctx, configMap)
	if err != nil {
		return nil, err
	}
	identity, err := kubeconfig.ParseIdentity(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", configMap, err)
	}
	account, err := p.tokenAccount(ctx, cmp.Or(identity.ServiceAccount, p.options.DefaultKubeConfigServiceAccount))
	if err != nil {
		return nil, err
	}
	token, err := p.tokens.issue(ctx, account, identity.Audiences)
	if err != nil {
		return nil, err
	}
	return identity.Config(token), nil
}

// tokenAccount picks whose token goes to the address that the tenant chose.
func (p *pass) tokenAccount(ctx context.Context, name string) (v1.ObjectReference, error) {
	switch {
	case name != "" && !p.options.Gates.ObjectLevelWorkloadIdentity:
		return v1.ObjectReference{}, failed(meta.FeatureGateDisabledReason, errors.New("serviceAccountName needs --feature-gates=ObjectLevelWorkloadIdentity=true"))
	case name != "":
		return p.local(v1.ServiceAccountKind, name), nil
	case !p.options.lendsIdentity():
		return v1.ObjectReference{}, failed(accessDeniedReason,
			errors.New("serviceAccountName is needed: under --default-service-account, the controller's own token needs --allow-ambient-credentials"))
	}
	return p.tokens.ownAccount(ctx)
}
