// Package kubernetes reads and writes the Secrets of one namespace, in this cluster or another.
//
// It logs in only with what the store names. It never reads the controller's own token, kubeconfig or environment.
package kubernetes

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"inlay.dev/inlay/pkg/providers"
)

// Provider is the `kubernetes` provider.
var Provider = providers.Provider{Name: "kubernetes", Open: open, Writes: true, Watches: true}

const settingsPath = "spec.provider.kubernetes"

func open(ctx context.Context, config providers.Config) (providers.Client, error) {
	settings := config.Spec.Provider.Kubernetes
	namespace := cmp.Or(settings.RemoteNamespace, "default")
	if faults := validation.IsDNS1123Label(namespace); faults != nil {
		return nil, fmt.Errorf("%s.remoteNamespace: %s", settingsPath, strings.Join(faults, "; "))
	}
	var err error
	var access access
	switch {
	case settings.AuthRef != nil:
		if access, err = fromKubeconfig(ctx, config.Credentials, *settings.AuthRef); err != nil {
			err = fmt.Errorf("authRef: %w", err)
		}
	case settings.Auth != nil:
		access, err = fromSettings(ctx, config.Credentials, settings)
	default:
		err = errors.New("auth: is needed where there is no authRef")
	}
	if err != nil {
		return nil, fmt.Errorf("%s.%w", settingsPath, err)
	}
	connection, err := connect(access, config.HTTPOptions())
	if err != nil {
		return nil, err
	}
	return &store{connection: connection, namespace: namespace, clusterScoped: config.Store.Namespace == ""}, nil
}
