package cli

import (
	"inlay.dev/inlay/pkg/providers"
	"inlay.dev/inlay/pkg/providers/aws"
	"inlay.dev/inlay/pkg/providers/fake"
	"inlay.dev/inlay/pkg/providers/kubernetes"
	"inlay.dev/inlay/pkg/providers/sops"
	"inlay.dev/inlay/pkg/providers/vault"
)

// allProviders lists the secret stores that this binary can read.
func allProviders() []providers.Provider {
	return []providers.Provider{
		aws.Provider,
		fake.Provider,
		kubernetes.Provider,
		sops.Provider,
		vault.Provider,
	}
}
