package kubeconfig

import (
	"errors"
	"fmt"
	"net/url"
	"strings"

	"github.com/fluxcd/pkg/apis/meta"
	"k8s.io/client-go/rest"
)

// Identity is a remote cluster that trusts this one's ServiceAccount tokens.
type Identity struct {
	// ServiceAccount is whose token to send. Empty leaves that to the controller.
	ServiceAccount string
	Audiences      []string

	address string
	ca      []byte
}

// ParseIdentity reads the data of a kubeConfig.configMapRef.
func ParseIdentity(data map[string][]byte) (Identity, error) {
	entry := func(key string) string { return strings.TrimSpace(string(data[key])) }
	switch provider := entry(meta.KubeConfigKeyProvider); provider {
	case "generic":
	case "aws", "azure", "gcp":
		return Identity{}, fmt.Errorf("provider %s is not supported: use generic, or spec.kubeConfig.secretRef", provider)
	default:
		return Identity{}, errors.New("provider must be generic")
	}
	identity := Identity{
		ServiceAccount: entry(meta.KubeConfigKeyServiceAccountName),
		address:        entry(meta.KubeConfigKeyAddress),
		ca:             data[meta.KubeConfigKeyCACert],
	}
	if address, err := url.Parse(identity.address); err != nil || address.Scheme != "https" || address.Host == "" {
		return Identity{}, errors.New("address must be the https URL of an API server")
	}
	for line := range strings.Lines(entry(meta.KubeConfigKeyAudiences)) {
		if audience := strings.TrimSpace(line); audience != "" {
			identity.Audiences = append(identity.Audiences, audience)
		}
	}
	if identity.Audiences == nil {
		identity.Audiences = []string{identity.address}
	}
	return identity, nil
}

// Config reaches the cluster with a token for the Audiences.
func (i Identity) Config(token string) *rest.Config {
	return tuned(&rest.Config{Host: i.address, BearerToken: token, TLSClientConfig: rest.TLSClientConfig{CAData: i.ca}})
}
