package e2e

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"inlay.dev/inlay/internal/testenv/stack"
)

func TestAVaultValueReachesAnAppliedManifestThroughARotation(t *testing.T) {
	install(t, "kustomization: {enabled: true}")
	start(t)
	applier := watchOver(t, servers.StartKustomizationController)
	n := newTenant(t)
	require.NoError(t, servers.PublishExample(t.Context(), n.namespace, "shop", "flux-substitute/repository"))
	// The Kustomization comes first, and its interval is an hour: only watches can carry the values.
	n.apply(strings.Replace(readFile(t, stack.Example("flux-substitute/shop.yaml")), "targetNamespace: shop", "targetNamespace: "+n.namespace, 1))

	for range 2 {
		zone := newValue()
		n.putVault("cluster/settings", map[string]any{"dns.zone": zone})
		n.apply(strings.Replace(readFile(t, stack.Example("flux-substitute/externalsecret.yaml")), "watch: Enabled", "watch: Disabled", 1))
		eventually(t, func(c *assert.CollectT) {
			var shop appsv1.Deployment
			require.NoError(c, servers.Cluster.Client.Get(t.Context(), client.ObjectKey{Namespace: n.namespace, Name: "shop"}, &shop))
			assert.Equal(c, "https://shop."+zone, shop.Spec.Template.Spec.Containers[0].Env[0].Value)
		})
	}
	n.run("", "kubectl", "wait", "--for=condition=Ready", "kustomization/shop", "--namespace="+n.namespace)
	assertNoValues(t, "the Kustomization", n.run("", "kubectl", "get", "kustomization/shop", "--output=json", "--namespace="+n.namespace))
	assert.NotContains(t, applier.Output.String(), "forbidden", "the chart's rights suffice")
}
