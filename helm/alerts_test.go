package helm_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestWhatWaitsForAPersonHasAnAlert(t *testing.T) {
	t.Parallel()
	type prometheusRule struct {
		APIVersion string         `json:"apiVersion"`
		Kind       string         `json:"kind"`
		Metadata   map[string]any `json:"metadata"`
		Spec       struct {
			Groups []struct {
				Name  string           `json:"name"`
				Rules []map[string]any `json:"rules"`
			} `json:"groups"`
		} `json:"spec"`
	}
	for honorLabels, namespace := range map[string]string{"false": "exported_namespace", "true": "namespace"} {
		all := render(t, "{prometheusRule: {enabled: true, for: 7m}, serviceMonitor: {honorLabels: "+honorLabels+"}}")
		rules := typed[prometheusRule](t, all, "PrometheusRule")
		require.Len(t, rules, 1)
		queries := map[any]any{}
		for _, rule := range rules[0].Spec.Groups[0].Rules {
			queries[rule["alert"]] = rule["expr"]
			if rule["alert"] != "InlayCredentialExpired" {
				assert.Equal(t, "7m", rule["for"])
			}
		}
		assert.Subset(t, queries, map[any]any{
			"InlayExternalSecretHeld":          "max by (" + namespace + ", name) (inlay_externalsecret_held) == 1",
			"InlayExternalSecretTargetMissing": "max by (" + namespace + ", name) (inlay_externalsecret_target_missing) == 1",
			"InlayPushSecretHeld":              "max by (" + namespace + ", name) (inlay_pushsecret_held) == 1",
			"InlayKustomizationPruneHeld":      "max by (" + namespace + ", name) (inlay_kustomization_held_objects) > 0",
			"InlayStateReconcilerHeld":         "max by (name) (statereconciler_held) == 1",
		})
	}
}
