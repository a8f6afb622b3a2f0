package cli

import (
	"inlay.dev/inlay/pkg/providers"
	"inlay.dev/inlay/pkg/providers/aws"
	"inlay.dev/inlay/pkg/providers/azurekv"
	"inlay.dev/inlay/pkg/providers/bitwarden"
	"inlay.dev/inlay/pkg/providers/doppler"
	"inlay.dev/inlay/pkg/providers/fake"
	"inlay.dev/inlay/pkg/providers/gcpsm"
	"inlay.dev/inlay/pkg/providers/infisical"
	"inlay.dev/inlay/pkg/providers/kubernetes"
	"inlay.dev/inlay/pkg/providers/onepassword"
	"inlay.dev/inlay/pkg/providers/onepasswordsdk"
	"inlay.dev/inlay/pkg/providers/openbao"
	"inlay.dev/inlay/pkg/providers/sops"
	"inlay.dev/inlay/pkg/providers/vault"
	"inlay.dev/inlay/pkg/providers/webhook"
)

// allProviders lists the secret stores that this binary can read. A namespaced webhook store reaches only webhookHosts.
func allProviders(webhookHosts ...string) []providers.Provider {
	return []providers.Provider{
		aws.Provider,
		azurekv.Provider,
		bitwarden.Provider,
		doppler.Provider,
		fake.Provider,
		gcpsm.Provider,
		infisical.Provider,
		kubernetes.Provider,
		onepassword.Provider,
		onepasswordsdk.Provider,
		openbao.Provider,
		sops.Provider,
		vault.Provider,
		webhook.New(webhookHosts),
	}
}
