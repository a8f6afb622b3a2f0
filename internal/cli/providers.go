package cli

import (
	"inlay.dev/inlay/pkg/providers"
)

// allProviders lists the secret stores that this binary can read.
func allProviders() []providers.Provider {
	return []providers.Provider{}
}
