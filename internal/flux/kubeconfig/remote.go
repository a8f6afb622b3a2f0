package kubeconfig

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/fluxcd/pkg/apis/meta"
	"k8s.io/client-go/rest"

	"inlay.dev/inlay/internal/remote/workloadidentity"
)

// Remote is a cluster that is reached with no stored credential.
type Remote struct {
	// ServiceAccount is whose identity to use. Empty leaves that to the controller.
	ServiceAccount string
	// Audiences, if any, replace those that the provider expects of a ServiceAccount's token.
	Audiences []string

	// cloud is nil for the generic provider, whose cluster trusts this one's tokens.
	cloud   *cloud
	cluster string
	given   endpoint
}

type endpoint struct {
	address string
	ca      []byte
}

// ParseRemote reads the data of a kubeConfig.configMapRef.
func ParseRemote(data map[string][]byte) (Remote, error) {
	entry := func(key string) string { return strings.TrimSpace(string(data[key])) }
	provider := entry(meta.KubeConfigKeyProvider)
	remote := Remote{
		ServiceAccount: entry(meta.KubeConfigKeyServiceAccountName),
		cloud:          clouds[provider],
		cluster:        entry(meta.KubeConfigKeyCluster),
		given:          endpoint{entry(meta.KubeConfigKeyAddress), data[meta.KubeConfigKeyCACert]},
	}
	for line := range strings.Lines(entry(meta.KubeConfigKeyAudiences)) {
		if audience := strings.TrimSpace(line); audience != "" {
			remote.Audiences = append(remote.Audiences, audience)
		}
	}
	needsCluster := remote.cluster != "" || provider == "aws" || remote.given.address == "" || len(remote.given.ca) == 0
	switch {
	case remote.cloud == nil && provider != "generic":
		return Remote{}, errors.New("provider must be aws, azure, gcp or generic")
	case (remote.cloud == nil || remote.given.address != "") && canonical(remote.given.address) == "":
		return Remote{}, errors.New("address must be the https URL of an API server")
	case remote.cloud != nil && needsCluster && !remote.cloud.name.MatchString(remote.cluster):
		return Remote{}, fmt.Errorf("cluster must be %s", remote.cloud.form)
	}
	return remote, nil
}

// Generic reports whether the cluster takes a ServiceAccount's own token, and no cloud's.
func (r Remote) Generic() bool { return r.cloud == nil }

// Config logs in as an account. A cloud's cluster takes nil for the process's own identity.
func (r Remote) Config(ctx context.Context, account *workloadidentity.Account, client *http.Client) (*rest.Config, error) {
	if r.Generic() {
		token, err := account.Token(ctx, r.given.address)
		return r.given.config(token), err
	}
	session := session{workloadidentity.New(account, client), client, r.cloud.name.FindStringSubmatch(r.cluster)}
	chosen := r.given
	if r.cluster != "" && (chosen.address == "" || len(chosen.ca) == 0) {
		endpoints, err := r.cloud.describe(ctx, session)
		if err != nil {
			return nil, fmt.Errorf("looking the cluster up: %w", err)
		}
		if chosen, err = r.choose(endpoints); err != nil {
			return nil, err
		}
	}
	token, err := r.cloud.token(ctx, session)
	return chosen.config(token), err
}

func (r Remote) choose(endpoints []endpoint) (endpoint, error) {
	index := slices.IndexFunc(endpoints, func(offered endpoint) bool {
		address := canonical(offered.address)
		return address != "" && (r.given.address == "" || address == canonical(r.given.address))
	})
	if index < 0 {
		return endpoint{}, errors.New("the cluster has no such address")
	}
	chosen := endpoints[index]
	if len(r.given.ca) > 0 {
		chosen.ca = r.given.ca
	}
	return chosen, nil
}

func (e endpoint) config(token string) *rest.Config {
	return tuned(&rest.Config{Host: e.address, BearerToken: token, TLSClientConfig: rest.TLSClientConfig{CAData: e.ca}})
}

// canonical gives an address in a form that can be compared, which is empty unless it is an https URL.
func canonical(address string) string {
	parsed, err := url.Parse(address)
	if err != nil || parsed.Scheme != "https" {
		return ""
	}
	return strings.TrimSuffix(strings.ToLower(parsed.Host), ":443")
}
