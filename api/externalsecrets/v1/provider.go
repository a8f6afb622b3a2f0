package v1

import (
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"strings"

	kjson "sigs.k8s.io/json"
)

// Provider holds the settings of exactly one secret store.
// +kubebuilder:validation:MinProperties=1
// +kubebuilder:validation:MaxProperties=1
// +kubebuilder:pruning:PreserveUnknownFields
type Provider struct {
	// HashiCorp Vault or OpenBao.
	Vault *VaultProvider `json:"vault,omitempty"`

	// The Secrets of a Kubernetes namespace.
	Kubernetes *KubernetesProvider `json:"kubernetes,omitempty"`

	// AWS Secrets Manager or Parameter Store.
	AWS *AWSProvider `json:"aws,omitempty"`

	// Google Cloud Secret Manager.
	GCPSM *GCPSMProvider `json:"gcpsm,omitempty"`

	// Azure Key Vault.
	AzureKV *AzureKVProvider `json:"azurekv,omitempty"`

	// A 1Password Connect server.
	OnePassword *OnePasswordProvider `json:"onepassword,omitempty"`

	// 1Password, with a service account.
	OnePasswordSDK *OnePasswordSDKProvider `json:"onepasswordSDK,omitempty"`

	// Bitwarden Secrets Manager.
	Bitwarden *BitwardenProvider `json:"bitwardensecretsmanager,omitempty"`

	// Infisical.
	Infisical *InfisicalProvider `json:"infisical,omitempty"`

	// Doppler.
	Doppler *DopplerProvider `json:"doppler,omitempty"`

	// OpenBao, for reading. `vault` reaches it too, with more ways to log in, and writes.
	OpenBao *OpenBaoProvider `json:"openBao,omitempty"`

	// Any service that gives a secret in answer to one HTTP request.
	Webhook *WebhookProvider `json:"webhook,omitempty"`

	// Files encrypted with SOPS.
	SOPS *SOPSProvider `json:"sops,omitempty"`

	// Values written in the store itself, for tests and demonstrations.
	Fake *FakeProvider `json:"fake,omitempty"`

	// decoded lists the providers that the JSON held, those without a field here too.
	decoded []string `json:"-"`
}

// UnmarshalJSON notes the name of a provider that this type has no field for.
func (p *Provider) UnmarshalJSON(data []byte) error {
	var blocks map[string]json.RawMessage
	if err := json.Unmarshal(data, &blocks); err != nil {
		return err
	}
	type withoutMethods Provider
	*p = Provider{decoded: slices.Sorted(maps.Keys(blocks))}
	return kjson.UnmarshalCaseSensitivePreserveInts(data, (*withoutMethods)(p))
}

// Name is the provider's key under spec.provider, or empty if none is set.
func (p *Provider) Name() string {
	all := reflect.ValueOf(p).Elem()
	for i := range all.NumField() {
		if value := all.Field(i); value.CanInterface() && !value.IsNil() {
			name, _, _ := strings.Cut(all.Type().Field(i).Tag.Get("json"), ",")
			return name
		}
	}
	return strings.Join(p.decoded, ", ")
}
