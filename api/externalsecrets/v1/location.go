package v1

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Location lists the settings that decide which secret a remote key names: the server, account, mount, path or prefix.
// Credentials are no part of it.
func (p *Provider) Location() []string {
	location := []string{p.Name()}
	switch {
	case p.Vault != nil:
		vault, version := p.Vault, p.Vault.Version
		fill(&version, VaultKVv2)
		location = append(location, strings.TrimRight(vault.Server, "/"), strings.Trim(vault.Namespace, "/"), strings.Trim(vault.Path, "/"), string(version))
		for _, header := range slices.Sorted(maps.Keys(vault.Headers)) {
			if strings.EqualFold(header, "X-Vault-Namespace") {
				location = append(location, vault.Headers[header])
			}
		}
	case p.Kubernetes != nil:
		location = append(location, p.Kubernetes.Server.URL, p.Kubernetes.RemoteNamespace)
		// A kubeconfig names its server too.
		if kubeconfig := p.Kubernetes.AuthRef; kubeconfig != nil {
			location = append(location, kubeconfig.Namespace, kubeconfig.Name, kubeconfig.Key)
		}
	case p.AWS != nil:
		location = append(location, string(p.AWS.Service), p.AWS.Region, p.AWS.Prefix)
		// A role is arn:partition:iam::account:role/name.
		if parts := strings.Split(p.AWS.Role, ":"); len(parts) > 4 {
			location = append(location, parts[4])
		}
	case p.GCPSM != nil:
		location = append(location, p.GCPSM.ProjectID, p.GCPSM.Location)
	case p.AzureKV != nil:
		location = append(location, strings.TrimRight(p.AzureKV.VaultURL, "/"))
	case p.OnePassword != nil:
		location = append(location, strings.TrimRight(p.OnePassword.ConnectHost, "/"), fmt.Sprint(p.OnePassword.Vaults))
	case p.OnePasswordSDK != nil:
		location = append(location, p.OnePasswordSDK.Vault, p.OnePasswordSDK.Environment)
	case p.Bitwarden != nil:
		// The SDK server only passes requests on.
		location = append(location, strings.TrimRight(p.Bitwarden.APIURL, "/"), p.Bitwarden.OrganizationID, p.Bitwarden.ProjectID)
	case p.Infisical != nil:
		scope := p.Infisical.SecretsScope
		location = append(location, p.Infisical.Address(), scope.OrganizationSlug, scope.ProjectSlug, scope.EnvironmentSlug, scope.Folder(), fmt.Sprint(scope.Recursive))
	case p.Doppler != nil:
		location = append(location, p.Doppler.Project, p.Doppler.Config)
	case p.OpenBao != nil:
		location = append(location, (&Provider{Vault: p.OpenBao.AsVault()}).Location()[1:]...)
	case p.Webhook != nil:
		location = append(location, p.Webhook.URL, p.Webhook.Body)
		if result := p.Webhook.Result; result != nil {
			location = append(location, result.JSONPath)
		}
	case p.SOPS != nil:
		source := p.SOPS.Source
		location = append(location, fmt.Sprint(source.ConfigMap, source.Secret, source.Flux))
	}
	return location
}
