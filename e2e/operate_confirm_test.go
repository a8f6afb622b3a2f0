package e2e

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
)

// writer makes a store of that name, since the examples' store only reads.
func (n *tenant) writer(token string) {
	n.apply(fmt.Sprintf(`
{apiVersion: v1, kind: Secret, metadata: {name: writer}, stringData: {token: %q}}
---
{apiVersion: external-secrets.io/v1, kind: SecretStore, metadata: {name: writer},
  spec: {provider: {vault: {server: %q, path: secret, auth: {tokenSecretRef: {name: writer, key: token}}}}}}`, token, servers.Vault.Address))
}

func (n *tenant) pushSpec(name string) string {
	return fmt.Sprintf("{deletionPolicy: Delete, secretStoreRefs: [{name: writer}], selector: {secret: {name: %s}}, data: [{match: {remoteRef: {remoteKey: %s}}}]}", name, n.key(name))
}

func (n *tenant) push(name string) {
	n.apply(fmt.Sprintf("{apiVersion: external-secrets.io/v1alpha1, kind: PushSecret, metadata: {name: %s}, spec: %s}", name, n.pushSpec(name)))
	n.awaitReason("pushsecret/"+name, "Synced")
}

func (n *tenant) kubectl(args ...string) string {
	n.t.Helper()
	return n.run("", "kubectl", append(args, "--namespace="+n.namespace)...)
}

func (n *tenant) awaitReason(object, reason string) {
	n.t.Helper()
	eventually(n.t, func(c *assert.CollectT) {
		assert.Equal(c, reason, n.kubectl("get", object, "--ignore-not-found", "--output=jsonpath={.status.conditions[0].reason}"))
	})
}

// stored gives nil for a key that Vault lacks.
func (n *tenant) stored(name string) map[string]any {
	secret, err := servers.Vault.Client.KVv2("secret").Get(n.t.Context(), n.key(name))
	if err != nil {
		require.ErrorContains(n.t, err, "secret not found")
		return nil
	}
	return secret.Data
}

func TestOperatorConfirmsAPush(t *testing.T) {
	install(t, withReplication)
	start(t)
	n := newTenant(t)
	n.writer(servers.Vault.Client.Token())
	n.kubectl("create", "secret", "generic", "app", "--from-literal=user="+newValue(), "--from-literal=password="+newValue())
	n.push("app")
	assertOneLine(t, n.inlay(1, "confirm ps/app --yes"), "nothing is held")

	n.kubectl("patch", "secret/app", "--type=merge", `--patch={"data": {"user": null, "password": null, "error": "MQ=="}}`)
	n.awaitReason("pushsecret/app", v1.ReasonHeld)
	n.writer("revoked")
	n.awaitReason("pushsecret/app", "Errored")
	assertOneLine(t, n.inlay(1, "confirm ps/app --yes"), "nothing is held")
	n.writer(servers.Vault.Client.Token())
	n.awaitReason("pushsecret/app", v1.ReasonHeld)
	output := n.inlay(0, "confirm ps/app --yes")
	assert.Regexp(t, `(?s)would lose password, user.*confirmed`, output)
	assert.NotContains(t, output, "annotation")
	assert.Equal(t, map[string]any{"error": "1"}, n.stored("app"))

	n.inlay(0, "suspend ps/app")
	n.kubectl("delete", "pushsecret/app", "--wait=false")
	n.awaitReason("pushsecret/app", "Errored")
	assert.Regexp(t, `(?s)to leave it in the store and go on, confirm.*confirmed, and deleted`, n.inlay(0, "confirm ps/app --yes"))
	assert.NotNil(t, n.stored("app"))
}

func TestOperatorConfirmsTheLossOfABackup(t *testing.T) {
	install(t, withReplication)
	start(t)
	n := newTenant(t)
	n.writer(servers.Vault.Client.Token())
	n.apply("{apiVersion: v1, kind: Secret, metadata: {name: app}, stringData: {password: " + newValue() + "}}")
	n.push("app")
	n.read("app", "")
	n.awaitReady("app", "True")
	n.inlay(0, "sync ps/app")
	n.kubectl("delete", "externalsecret/app", "secret/app", "--ignore-not-found")
	n.awaitReason("pushsecret/app", v1.ReasonHeld)
	assert.Regexp(t, `(?s)the only copy.*✓.*confirmed`, n.inlay(0, "confirm ps/app --yes"))
	assert.Nil(t, n.stored("app"))
	n.kubectl("delete", "pushsecret/app")
}

func TestOperatorConfirmsForTheClusterKinds(t *testing.T) {
	install(t, withReplication)
	start(t)
	n := newTenant(t)
	n.writer(servers.Vault.Client.Token())
	n.apply("{apiVersion: v1, kind: Secret, metadata: {name: app}, stringData: {password: " + newValue() + "}}")
	n.apply("{apiVersion: generators.external-secrets.io/v1alpha1, kind: Password, metadata: {name: once}, spec: {}}")
	declare := func(namespace string) {
		selectors := "namespaceSelectors: [{matchLabels: {kubernetes.io/metadata.name: " + namespace + "}}]"
		n.apply(fmt.Sprintf(`
{apiVersion: external-secrets.io/v1alpha1, kind: ClusterPushSecret, metadata: {name: held}, spec: {%s, pushSecretSpec: %s}}
---
{apiVersion: external-secrets.io/v1, kind: ClusterExternalSecret, metadata: {name: held}, spec: {%[1]s,
  externalSecretSpec: {refreshPolicy: CreatedOnce, dataFrom: [{sourceRef: {generatorRef: {kind: Password, name: once}}}]}}}`, selectors, n.pushSpec("app")))
	}
	declare(n.namespace)
	defer n.kubectl("delete", "clusterpushsecret/held", "clusterexternalsecret/held")
	n.awaitReason("pushsecret/held", "Synced")
	n.awaitReady("held", "True")
	assertOneLine(t, n.inlay(1, "confirm clusterpushsecret/held --yes"), "nothing is held")
	assertOneLine(t, n.inlay(1, "confirm ces/held --yes"), "nothing is held")

	declare("typo")
	for kind, loss := range map[string]string{"pushsecret": "entries would be deleted from the stores", "externalsecret": "namespaces that are no longer selected"} {
		n.awaitReason("cluster"+kind+"/held", v1.ReasonHeld)
		assert.Contains(t, n.inlay(1, "confirm cluster"+kind+"/held"), loss+": "+n.namespace)
		assert.NotEmpty(t, n.kubectl("get", kind, "held"))
		assert.Contains(t, n.inlay(0, "confirm cluster"+kind+"/held --yes"), "confirmed")
		n.awaitReason(kind+"/held", "")
	}
	assert.Nil(t, n.stored("app"))
}
