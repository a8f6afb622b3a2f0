package helm_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"inlay.dev/inlay/internal/testenv"
	"inlay.dev/inlay/internal/testenv/kubetest"
)

const (
	adoptedObjects = `
apiVersion: external-secrets.io/v1
kind: SecretStore
metadata: {name: other}
spec: {provider: {akeyless: {akeylessGWApiURL: shop, authSecretRef: {secretRef: {accessID: {name: token}}}}}}
---
apiVersion: external-secrets.io/v1
kind: ExternalSecret
metadata: {name: app}
spec: {secretStoreRef: {name: other}, dataFrom: [{extract: {key: db}}]}
`
	noConversion = `--patch={"spec":{"conversion":{"strategy":"None","webhook":null}}}`
)

// The steps are those of docs/migration.md. The chart in testdata stands for External Secrets Operator's.
func (i installation) testAdoption(t *testing.T) {
	t.Parallel()
	previous := filepath.Join(testenv.Root(), "helm", "testdata", "previous")
	crds := []string{"crd/externalsecrets.external-secrets.io", "crd/secretstores.external-secrets.io"}

	i.run(t, "", "helm", "install", "previous", previous, "--create-namespace")
	i.run(t, "", "kubectl", "wait", "--for=condition=Established", "crd", "--all")
	i.run(t, adoptedObjects, "kubectl", "create", "--filename=-")
	const fields = "--output=jsonpath={range .items[*]}{.metadata.uid} {.metadata.generation} {.metadata.deletionTimestamp} {.spec}{end}"
	const kinds = "secretstores.%[1]s.external-secrets.io,externalsecrets.%[1]s.external-secrets.io"
	before := i.run(t, "", "kubectl", "get", fmt.Sprintf(kinds, "v1"), fields)
	require.Contains(t, before, `"refreshInterval":"1h"`, "the old schema's defaults are stored")
	requireKept := func(version string) {
		t.Helper()
		require.EventuallyWithT(t, func(c *assert.CollectT) {
			now, err := i.shell.Run(t.Context(), "", "kubectl", "get", fmt.Sprintf(kinds, version), fields, "--namespace=inlay", "--cache-dir="+t.TempDir())
			require.NoError(c, err)
			assert.Equal(c, before, now)
		}, testenv.Patience, testenv.Poll)
	}
	release := func() {
		i.run(t, "", "helm", "upgrade", "previous", previous, "--reuse-values", `--set=crds.annotations.helm\.sh/resource-policy=keep`)
		i.run(t, "", "helm", "uninstall", "previous")
		i.run(t, "", "kubectl", append([]string{"patch", "--type=merge", noConversion}, crds...)...)
	}
	handBack := func() {
		i.run(t, "", "helm", "install", "previous", previous, "--take-ownership", "--force-conflicts")
		requireKept("v1")
	}

	release()
	_, err := i.shell.Run(t.Context(), "", "helm", "install", "inlay", chart, "--namespace=inlay")
	require.ErrorContains(t, err, "invalid ownership metadata", "the CRDs bear the other release's marks")
	i.run(t, "", "helm", "install", "inlay", chart, "--take-ownership", "--force-conflicts")
	requireKept("v1beta1")
	i.upgradeAndUninstall(t)
	handBack()

	// Side by side, the other release stays and gives up its CRDs.
	i.run(t, "", "helm", "upgrade", "previous", previous, "--reuse-values", `--set=crds.annotations.helm\.sh/resource-policy=keep`)
	i.run(t, "", "helm", "upgrade", "previous", previous, "--reuse-values", "--set=installCRDs=false")
	i.run(t, "", "helm", "install", "inlay", chart, "--take-ownership", "--force-conflicts", "--set=controllerClass=inlay,requireControllerClass=true,crdsWithESODefaults=true")
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		const bare = "{apiVersion: external-secrets.io/v1, kind: ExternalSecret, metadata: {name: new}, spec: {dataFrom: [{extract: {key: db}}]}}"
		policy, err := i.shell.Run(t.Context(), bare, "kubectl", "create", "--dry-run=server", "--filename=-", "--output=jsonpath={.spec.target.creationPolicy}", "--namespace=inlay")
		require.NoError(c, err)
		assert.Equal(c, "Owner", policy)
	}, testenv.Patience, testenv.Poll)
	i.run(t, "", "helm", "uninstall", "inlay")
	i.run(t, "", "helm", "uninstall", "previous")
	handBack()

	release()
	apply := []string{"apply", "--server-side", "--force-conflicts", "--filename=" + kubetest.InlayCRDs()}
	storeIn := func(versions string) {
		i.run(t, "", "kubectl", "patch", crds[0], "--subresource=status", "--type=merge", `--patch={"status":{"storedVersions":`+versions+`}}`)
	}
	storeIn(`["v1alpha1","v1"]`)
	_, err = i.shell.Run(t.Context(), "", "kubectl", apply...)
	require.ErrorContains(t, err, "status.storedVersions")
	i.run(t, i.run(t, "", "kubectl", "get", "externalsecrets", "--output=json"), "kubectl", "replace", "--filename=-")
	storeIn(`["v1"]`)
	i.run(t, "", "kubectl", apply...)
	requireKept("v1beta1")
	handBack()

	// What the guide warns of: Helm looks for the policy in the release, not on the object.
	i.run(t, "", "kubectl", "annotate", crds[0], "--overwrite", "helm.sh/resource-policy=keep")
	i.run(t, "", "helm", "uninstall", "previous")
	assert.NotEqual(t, "Active", i.run(t, "", "kubectl", "get", crds[0], "--ignore-not-found", "--output=jsonpath=Active{.metadata.deletionTimestamp}"))
}

func TestCRDsFitClientSideApply(t *testing.T) {
	t.Parallel()
	const annotationLimit = 256 << 10
	paths, err := filepath.Glob(filepath.Join(kubetest.InlayCRDs(), "*.yaml"))
	require.NoError(t, err)
	require.NotEmpty(t, paths)
	for _, path := range paths {
		text, err := os.ReadFile(path)
		require.NoError(t, err)
		encoded, err := parse(t, string(text))[0].MarshalJSON()
		require.NoError(t, err)
		assert.Less(t, len(encoded), annotationLimit, path)
	}
}
