package e2e

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
)

func TestValuesReachThreeKindsThroughRotations(t *testing.T) {
	install(t, "")
	controller := start(t)
	n := newTenant(t)
	n.askForThreeTargets("1s")
	n.awaitValues(threeTargets...)
	n.awaitWarning(toConfigMap.externalSecret, v1.EventNonSecretTarget)
	n.awaitWarning(toCustomResource.externalSecret, v1.EventNonSecretTarget)

	n.rotateVault()
	n.awaitValues(threeTargets...)
	n.rotateSOPS()
	n.awaitValues(threeTargets...)

	metrics, err := controller.Get(t.Context(), "metrics", "/metrics")
	require.NoError(t, err)
	assert.Contains(t, metrics, fmt.Sprintf(`externalsecret_sync_calls_total{name="to-secret",namespace=%q}`, n.namespace))
	assertNoValues(t, "the metrics", metrics)
	assert.NotContains(t, controller.Output.String(), "forbidden", "the chart's rights suffice")
}

func TestOwnedTargetsAreCollected(t *testing.T) {
	install(t, "")
	controller := start(t)
	n := newTenant(t)
	n.askForThreeTargets("1h")
	n.apply(`
apiVersion: external-secrets.io/v1
kind: ExternalSecret
metadata: {name: orphan}
spec:
  secretStoreRef: {name: vault}
  dataFrom: [{extract: {key: shop/oidc}}]
  target: {creationPolicy: Orphan}
`)
	n.awaitValues(threeTargets...)
	n.awaitReady("orphan", "True")

	// Under deletionPolicy Retain the controller deletes nothing, so only the garbage collector can.
	require.NoError(t, servers.Cluster.Client.DeleteAllOf(t.Context(), &v1.ExternalSecret{}, client.InNamespace(n.namespace)))
	for _, target := range threeTargets {
		eventually(t, func(c *assert.CollectT) {
			_, err := n.get(target.TargetReference)
			assert.True(c, apierrors.IsNotFound(err), "%s: %v", target.Kind, err)
		})
	}
	assert.Empty(t, n.mustGet(v1.TargetReference{APIVersion: "v1", Kind: "Secret", Name: "orphan"}).GetOwnerReferences())
	assert.NotContains(t, controller.Output.String(), "forbidden")
}

func TestDriftIsRepairedAfterARestart(t *testing.T) {
	install(t, "")
	first := start(t)
	n := newTenant(t)
	// No refresh falls due, so only a repair can bring the values back.
	n.askForThreeTargets("1h")
	n.awaitValues(threeTargets...)
	tamper := func() {
		for _, target := range threeTargets {
			patch := fmt.Appendf(nil, `{%q: {"clientID": "ZHJpZnQ="}}`, target.field)
			require.NoError(t, servers.Cluster.Client.Patch(t.Context(), n.mustGet(target.TargetReference), client.RawPatch(types.MergePatchType, patch)))
		}
	}

	first.Kill()
	tamper()
	second := start(t)
	n.awaitValues(threeTargets...)

	// This time the process has nothing to write at its start, and must watch the targets all the same.
	second.Kill()
	third := start(t)
	eventually(t, func(c *assert.CollectT) {
		metrics, err := third.Get(t.Context(), "metrics", "/metrics")
		require.NoError(c, err)
		for _, target := range threeTargets {
			assert.Contains(c, metrics, fmt.Sprintf("externalsecret_reconcile_duration{name=%q,namespace=%q}", target.externalSecret, n.namespace))
		}
	})
	tamper()
	n.awaitValues(threeTargets...)
	for _, target := range threeTargets {
		require.NoError(t, servers.Cluster.Client.Delete(t.Context(), n.mustGet(target.TargetReference)))
	}
	n.awaitValues(threeTargets...)
}
