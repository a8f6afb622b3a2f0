package check

import (
	"context"
	"errors"
	"slices"

	"inlay.dev/inlay/pkg/providers"
)

// errOwnIdentity means that the controller would lend a store its identity, which this process does not have.
var errOwnIdentity = errors.New("the controller's own identity is not at hand here")

// withheld keeps a provider from the user's environment, files and cloud identity.
type withheld struct{ providers.Credentials }

func (w withheld) Ambient() error {
	if err := w.Credentials.Ambient(); err != nil {
		return err
	}
	return errOwnIdentity
}

// lending lets the user's identity stand in for the controller's at most for ClusterSecretStores.
// The address in a SecretStore is a tenant's choice, and the user is likely an administrator.
func lending(all []providers.Provider, toClusterStores bool) []providers.Provider {
	adapted := slices.Clone(all)
	for i, provider := range all {
		adapted[i].Open = func(ctx context.Context, config providers.Config) (providers.Client, error) {
			if !toClusterStores || config.Store.Namespace != "" {
				config.Credentials = withheld{config.Credentials}
			}
			return provider.Open(ctx, config)
		}
	}
	return adapted
}
