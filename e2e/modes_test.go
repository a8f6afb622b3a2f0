package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/internal/testenv"
	"inlay.dev/inlay/internal/testenv/stack"
)

func (n *tenant) assertAbsent(target target) {
	n.t.Helper()
	_, err := n.get(target.TargetReference)
	assert.True(n.t, apierrors.IsNotFound(err), "%s: %v", target.Kind, err)
}

func TestTheGuard(t *testing.T) {
	for _, test := range []struct {
		reason, values, flag string
		written, refused     []target
	}{
		{"without the flag only Secrets are written", "nonSecretTargets: {enabled: false, resources: []}", "--unsafe-allow-non-secret-targets",
			[]target{toSecret}, []target{toConfigMap, toCustomResource}},
		{"a right to a kind does not allow it", "nonSecretTargets: {allowedKinds: [ConfigMap]}", "--allowed-target-kinds",
			[]target{toSecret, toConfigMap}, []target{toCustomResource}},
	} {
		t.Run(test.reason, func(t *testing.T) {
			install(t, test.values)
			start(t)
			n := newTenant(t)
			n.askForThreeTargets("1h")
			n.awaitValues(test.written...)
			for _, target := range test.refused {
				n.awaitReady(target.externalSecret, "False", `spec\.target\.manifest`, test.flag)
				n.assertAbsent(target)
			}
		})
	}
}

func TestAnEnforcedServiceAccountWritesWithItsOwnRights(t *testing.T) {
	// With these values the chart gives the controller no right to write a target.
	install(t, "impersonation: {defaultServiceAccount: target-writer}")
	start(t)
	n := newTenant(t)
	n.askForThreeTargets("1s")
	for _, target := range threeTargets {
		n.awaitReady(target.externalSecret, "False", `spec\.target`, "forbidden", n.namespace+":target-writer")
		n.assertAbsent(target)
	}

	n.apply(readFile(t, stack.Example("impersonation/rbac.yaml")))
	n.awaitValues(threeTargets...)
	n.rotateVault()
	n.awaitValues(threeTargets...)
}

func TestOneNamespaceNeedsOnlyRoles(t *testing.T) {
	outside, n := newTenant(t), newTenant(t)
	outside.askForThreeTargets("1h")
	n.askForThreeTargets("1s")
	install(t, "replicaCount: 2\nscopedNamespace: "+n.namespace)
	require.Empty(t, n.run("", "kubectl", "get", "clusterroles,clusterrolebindings", "--selector=app.kubernetes.io/instance=inlay", "--output=name"))
	controller := start(t)

	n.awaitValues(threeTargets...)
	n.rotateVault()
	n.awaitValues(threeTargets...)
	assert.NotEmpty(t, n.run("", "kubectl", "get", "lease/inlay-controller", "--namespace="+stack.Namespace, "--output=jsonpath={.spec.holderIdentity}"))

	for _, target := range threeTargets {
		outside.assertAbsent(target)
		es := outside.mustGet(v1.TargetReference{APIVersion: v1.GroupVersion.String(), Kind: v1.ExternalSecretKind, Name: target.externalSecret})
		assert.NotContains(t, es.Object, "status")
	}
	assert.NotContains(t, controller.Output.String(), "forbidden")
}

func TestFluxsSpellingOfTheProcessFlags(t *testing.T) {
	outside := newTenant(t)
	outside.askForThreeTargets("1h")
	install(t, "replicaCount: 2\nextraArgs: [--watch-all-namespaces=false, --log-encoding=console, --leader-election-lease-duration=40s]")
	controller := start(t)
	lease := func(field string) string {
		return outside.run("", "kubectl", "get", "lease/inlay-controller", "--namespace="+stack.Namespace, "--output=jsonpath={.spec."+field+"}")
	}

	require.NoError(t, servers.Apply(t.Context(), stack.Namespace,
		"{apiVersion: external-secrets.io/v1, kind: SecretStore, metadata: {name: own}, spec: {provider: {fake: {data: []}}}}"))
	outside.run("", "kubectl", "wait", "--for=condition=Ready", "secretstore/own", "--namespace="+stack.Namespace, "--timeout="+testenv.Patience.String())
	outside.assertAbsent(toSecret)
	assert.Equal(t, "40", lease("leaseDurationSeconds"))
	assert.Contains(t, controller.Output.String(), "level=INFO msg=starting")

	controller.Stop()
	assert.Empty(t, lease("holderIdentity"), "the lease is given up")
}
