package e2e

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/internal/testenv/stack"
)

// awkward would change a YAML document into which it was pasted.
const awkward = "007: \"a\" #b\nadmin: true"

var exampleTests = map[string]func(*testing.T, *tenant){
	"argocd":           testArgoCD,
	"custom-resource":  testCustomResource,
	"flux-helmrelease": testHelmRelease,
	"flux-substitute":  testSubstituteFrom,
	"impersonation":    testImpersonation,
	"sops":             testSOPS,
	"three-targets": func(_ *testing.T, n *tenant) {
		n.askForThreeTargets("1h")
		n.applyExample("sops/store.yaml", "to-secret", "to-configmap", "to-custom-resource")
	},
}

func TestExamples(t *testing.T) {
	install(t, "")
	controller := start(t)
	entries, err := os.ReadDir(stack.Example(""))
	require.NoError(t, err)
	for _, entry := range entries {
		// The other tests are built on the first, and the last two have tests of their own.
		if !entry.IsDir() || slices.Contains([]string{"stores", "replication", "state-reconciler"}, entry.Name()) {
			continue
		}
		t.Run(entry.Name(), func(t *testing.T) {
			require.Contains(t, exampleTests, entry.Name(), "every example needs a test")
			exampleTests[entry.Name()](t, newTenant(t))
		})
	}
	assert.NotContains(t, controller.Output.String(), "forbidden")
}

// applyExample applies the files that match pattern, waits for the named ExternalSecrets, and compares the commands with the controller.
func (n *tenant) applyExample(pattern string, externalSecrets ...string) {
	n.t.Helper()
	paths, err := filepath.Glob(stack.Example(pattern))
	require.NoError(n.t, err)
	require.NotEmpty(n.t, paths)
	for _, path := range paths {
		n.apply(readFile(n.t, path))
	}
	for _, name := range externalSecrets {
		n.awaitReady(name, "True")
	}
	if len(externalSecrets) > 0 {
		n.assertCommandsAgree()
	}
}

func read[T any, P interface {
	*T
	client.Object
}](n *tenant, name string) P {
	n.t.Helper()
	object := P(new(T))
	require.NoError(n.t, servers.Cluster.Client.Get(n.t.Context(), client.ObjectKey{Namespace: n.namespace, Name: name}, object))
	return object
}

func testArgoCD(t *testing.T, _ *tenant) {
	n := &tenant{t: t, namespace: "argocd"}
	n.apply(`
apiVersion: v1
kind: Namespace
metadata: {name: argocd}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: argocd-cm, labels: {app.kubernetes.io/part-of: argocd}}
data: {url: "https://argocd.example.com"}
`)
	n.putVault("argocd/oidc", map[string]any{"clientID": awkward})
	require.NoError(t, servers.ApplyVaultStore(t.Context(), stack.Namespace, "cluster-vault.yaml"))
	n.applyExample("argocd/*.yaml", "oidc-config")

	settings := read[corev1.ConfigMap](n, "argocd-cm")
	var oidc map[string]string
	require.NoError(t, yaml.Unmarshal([]byte(settings.Data["oidc.config"]), &oidc))
	assert.Equal(t, map[string]string{"name": "Example", "issuer": "https://login.example.com", "clientID": awkward, "clientSecret": "$oidc.clientSecret"}, oidc)
	assert.Equal(t, "https://argocd.example.com", settings.Data["url"])
	assert.Equal(t, "argocd", settings.Labels["app.kubernetes.io/part-of"])
	assert.Empty(t, settings.OwnerReferences)
}

func testSubstituteFrom(t *testing.T, n *tenant) {
	n.putVault("cluster/settings", map[string]any{"cluster-name": "north", "dns.zone": "example.com", "account": "007"})
	n.applyExample("flux-substitute/*.yaml", "cluster-settings")

	settings := read[corev1.ConfigMap](n, "cluster-settings")
	assert.Equal(t, map[string]string{"CLUSTER_NAME": "north", "DNS_ZONE": "example.com", "ACCOUNT": "007"}, settings.Data)
	assert.Equal(t, "Enabled", settings.Labels["reconcile.fluxcd.io/watch"])

	// The flux command reads substituteFrom with kustomize-controller's own code.
	built := n.run("", "flux", "build", "kustomization", "shop", "--namespace="+n.namespace, "--path="+stack.Example("flux-substitute/repository"), "--strict-substitute")
	assert.Contains(t, built, "value: https://shop.example.com\n")
	n.run("", "kubectl", "delete", "kustomization/shop", "--namespace="+n.namespace)
}

func testHelmRelease(t *testing.T, n *tenant) {
	n.putVault("shop/helm", map[string]any{"password": awkward, "clientID": "12345"})
	n.applyExample("flux-helmrelease/*.yaml", "shop-values", "shop-client-id")

	var values map[string]map[string]string
	require.NoError(t, yaml.Unmarshal(read[corev1.Secret](n, "shop-values").Data["values.yaml"], &values))
	assert.Equal(t, map[string]map[string]string{"database": {"password": awkward}}, values)

	ref := v1.TargetReference{APIVersion: "helm.toolkit.fluxcd.io/v2", Kind: "HelmRelease", Name: "shop"}
	release := n.mustGet(ref)
	assert.Equal(t, map[string]any{
		"interval":   "1h",
		"chartRef":   map[string]any{"kind": "OCIRepository", "name": "shop"},
		"valuesFrom": []any{map[string]any{"kind": "Secret", "name": "shop-values"}},
		"values":     map[string]any{"replicaCount": int64(2), "oidc": map[string]any{"enabled": true, "clientID": "12345"}},
	}, release.Object["spec"])

	n.applyExample("flux-helmrelease/helmrelease.yaml")
	assert.Equal(t, release.GetGeneration(), n.mustGet(ref).GetGeneration(), "the next server-side apply from Git leaves the merged value")
}

func testCustomResource(t *testing.T, n *tenant) {
	n.putVault("shop/oidc", map[string]any{"clientID": awkward, "lifetime": "3600", "host": "shop.example.com"})
	n.applyExample("custom-resource/externalsecret.yaml", "shop")

	assert.Equal(t,
		map[string]any{"clientID": awkward, "tokenLifetimeSeconds": int64(3600), "redirectURIs": []any{"https://shop.example.com/callback"}},
		n.mustGet(v1.TargetReference{APIVersion: "example.com/v1", Kind: "OIDCClient", Name: "shop"}).Object["spec"])
}

func testSOPS(t *testing.T, n *tenant) {
	n.run("", stack.Example("sops/publish.sh"), n.namespace, stack.Example("sops/settings.yaml"))
	n.applyExample("sops/store.yaml")
	n.applyExample("sops/externalsecret.yaml", "database")

	assert.Equal(t, map[string][]byte{"user": []byte("shop"), "password": []byte("made-up-password")}, read[corev1.Secret](n, "database").Data)
	assert.Contains(t, read[corev1.ConfigMap](n, "encrypted").Data["settings.sops.yaml"], "password: ENC[")
}

func testImpersonation(t *testing.T, n *tenant) {
	n.rotateVault()
	n.applyExample("impersonation/rbac.yaml")
	n.applyExample("impersonation/externalsecret.yaml", "client-id")
	assert.Equal(t, map[string]string{"clientID": n.clientID}, read[corev1.ConfigMap](n, "client-id").Data)
}
