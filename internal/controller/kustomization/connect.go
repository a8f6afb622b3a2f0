package kustomization

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/fluxcd/pkg/apis/meta"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/internal/flux/kubeconfig"
	"inlay.dev/inlay/internal/remote/workloadidentity"
	"inlay.dev/inlay/pkg/providers"
)

// requestTimeout is the API server's own limit.
const requestTimeout = time.Minute

// connect makes the client that applies. It is new each time, so it never holds on to a kind whose CRD has changed.
func (p *pass) connect(ctx context.Context) error {
	config, err := p.targetConfig(ctx)
	if err != nil {
		return err
	}
	if name := p.serviceAccount(); name != "" {
		config.Impersonate = rest.ImpersonationConfig{UserName: "system:serviceaccount:" + p.object.Namespace + ":" + name}
	}
	config.Timeout = cmp.Or(config.Timeout, requestTimeout)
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
	described, err := kubeconfig.ParseRemote(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", configMap, err)
	}
	account, err := p.remoteAccount(ctx, described)
	if err != nil {
		return nil, err
	}
	clouds := providers.HTTPClient(nil)
	defer clouds.CloseIdleConnections()
	return described.Config(ctx, account, clouds)
}

// remoteAccount picks whose token goes to the address that the tenant chose. nil stands for the controller's identity at a cloud.
func (p *pass) remoteAccount(ctx context.Context, remote kubeconfig.Remote) (*workloadidentity.Account, error) {
	switch name := cmp.Or(remote.ServiceAccount, p.options.DefaultKubeConfigServiceAccount); {
	case name != "" && !p.options.Gates.ObjectLevelWorkloadIdentity:
		return nil, failed(meta.FeatureGateDisabledReason, errNoWorkloadIdentity)
	case name != "":
		return p.identity(name, remote.Audiences), nil
	case !p.options.lendsIdentity():
		return nil, failed(accessDeniedReason,
			errors.New("serviceAccountName is needed: under --default-service-account, the controller's own identity needs --allow-ambient-credentials"))
	case !remote.Generic():
		return nil, nil
	}
	own, err := p.tokens.ownAccount(ctx)
	return p.tokens.account(own, remote.Audiences), err
}
