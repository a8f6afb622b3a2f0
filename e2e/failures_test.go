package e2e

import (
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/internal/testenv/stack"
)

func TestAFailureLeavesTheTargetAsItWas(t *testing.T) {
	install(t, "")
	start(t)
	for _, test := range []struct {
		reason  string
		targets []target
		// cause breaks something, and gives what fixes it.
		cause   func(*tenant) func()
		message []string
	}{
		{"a sealed Vault is not a missing secret", threeTargets, sealVault, []string{`spec\.data\[0\]`, "sealed"}},
		{"a wrong age key decrypts nothing", threeTargets, replaceAgeKey, []string{`spec\.data\[1\]`, `settings\.sops\.yaml`, `\bage\b`}},
		{"a missing right is named", []target{toCustomResource}, revokeRights, []string{`spec\.target`, "forbidden", "oidcclients"}},
	} {
		t.Run(test.reason, func(t *testing.T) {
			n := newTenant(t)
			// Under this policy, a failure that was taken for a missing secret would cost the target its values.
			n.deletion = v1.DeletionDelete
			n.askForThreeTargets("1s")
			n.awaitValues(threeTargets...)
			var before []*unstructured.Unstructured
			for _, target := range test.targets {
				before = append(before, n.mustGet(target.TargetReference))
			}

			mend := test.cause(n)
			for i, target := range test.targets {
				n.awaitReady(target.externalSecret, "False", test.message...)
				n.awaitWarning(target.externalSecret, v1.EventUpdateFailed)
				assert.Equal(t, before[i], n.mustGet(target.TargetReference))
			}
			n.assertReportsHoldNoValues()

			mend()
			n.rotateVault()
			n.awaitValues(threeTargets...)
		})
	}
}

func sealVault(n *tenant) func() {
	key := regexp.MustCompile(`Unseal Key: (\S+)`).FindStringSubmatch(servers.Vault.Output.String())
	require.NotNil(n.t, key)
	unseal := func() {
		_, err := servers.Vault.Client.Sys().Unseal(key[1])
		require.NoError(n.t, err)
		eventually(n.t, func(c *assert.CollectT) {
			_, err := servers.Vault.Client.Logical().Read("secret/data/shop/oidc")
			assert.NoError(c, err)
		})
	}
	require.NoError(n.t, servers.Vault.Client.Sys().Seal())
	n.t.Cleanup(unseal)
	return unseal
}

func replaceAgeKey(n *tenant) func() {
	keys := read[corev1.Secret](n, "sops-keys")
	set := func(key string) {
		keys.Data["sops.agekey"] = []byte(key)
		require.NoError(n.t, servers.Cluster.Client.Update(n.t.Context(), keys))
	}
	right, wrong := string(keys.Data["sops.agekey"]), n.run("", "age-keygen")
	handedOut = append(handedOut, privateKey(wrong))
	set(wrong)
	return func() { set(right) }
}

func revokeRights(n *tenant) func() {
	install(n.t, "nonSecretTargets: {resources: []}")
	// The authorizer learns of the change through a watch.
	eventually(n.t, func(c *assert.CollectT) {
		_, err := servers.Run(n.t.Context(), "", "kubectl", "auth", "can-i", "get", "oidcclients", "--namespace="+n.namespace, "--as=system:serviceaccount:"+stack.Namespace+":inlay")
		assert.Error(c, err)
	})
	n.rotateVault()
	n.awaitValues(toSecret, toConfigMap)
	return func() { install(n.t, "") }
}
