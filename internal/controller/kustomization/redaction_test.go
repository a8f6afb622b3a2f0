package kustomization_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"
)

func TestNoSecretIsQuoted(t *testing.T) {
	const value = "Zq7xKw93mPv"
	w, key := newWorld(t), newAgeKey(t)
	w.secret("keys", files{"a.agekey": key.File})
	w.secret("vars", files{"token": value, "lower": strings.ToLower(value), "broken": "[" + value})
	w.deploy(withKeys + ", wait: true, timeout: 1s, healthCheckExprs: [{apiVersion: v1, kind: ConfigMap, current: 'data[data.key] == 1'}], " +
		"postBuild: {substituteFrom: [{kind: Secret, name: vars}]}")

	for _, test := range []struct{ reason, manifest, failure, message string }{
		{"a schema quotes what it refuses", manifest("Widget", "enum", "spec:\n  colour: ${token}"), "ReconciliationFailed", "spec.colour: Unsupported value"},
		{"so does apply's type check, after a string function", manifest("Widget", "type", "spec:\n  size: ${token^^}"), "ReconciliationFailed", "spec.size"},
		{"a decrypted value is one too", key.encrypt(t, manifest("Widget", "sops", "spec: {colour: "+value+"}")), "ReconciliationFailed", "Widget/NS/sops"},
		{"a value can be the name", configMap("'${token}'", "a"), "ReconciliationFailed", "metadata.name"},
		{"a value can break the YAML", configMap("parse, annotations: {inlay.dev/substitution: text}", "${broken}"), "BuildFailed", "parse"},
		{"CEL quotes a missing key", configMap("cel", "${token}"), "HealthCheckFailed", "no such key"},
		{"a name that is accepted comes in the list of changes", manifest("Widget", "'${lower}'", ""), "ReconciliationSucceeded", "Applied"},
	} {
		w.publish(test.manifest)
		status := w.await("app", test.failure, test.message).Status
		w.awaitEvent(" " + test.failure)
		status.Inventory = nil
		text, err := yaml.Marshal(status)
		require.NoError(t, err)
		assert.NotContains(t, strings.ToLower(string(text)), strings.ToLower(value), test.reason)
	}
	w.awaitEvent("Widget/NS/${lower} created")
	assert.NotContains(t, strings.ToLower(w.events()+w.log.String()), strings.ToLower(value))
}

// showsNowhere looks at the status, the Events and the log.
func (w *world) showsNowhere(values ...string) {
	w.Helper()
	status, err := yaml.Marshal(w.kustomization("app").Status)
	require.NoError(w, err)
	for _, value := range values {
		assert.NotContains(w, string(status)+w.events()+w.log.String(), value)
	}
}

const fromSecret = "postBuild: {substituteFrom: [{kind: Secret, name: vars}]}"

func TestNoOldValueIsQuoted(t *testing.T) {
	const before, after = "Zq7xKw93mPv", "Hb4nTr81cLs"
	w := newWorld(t)
	w.secret("vars", files{"token": before})
	w.deploy(fromSecret, manifest("Widget", "a", "spec:\n  serial: ${token}"))
	w.secret("vars", files{"token": after})
	w.await("app", "ReconciliationFailed", "Widget/NS/a dry-run failed")
	w.awaitEvent("is fixed at")

	// With the variable gone, nothing says that the live value was a secret.
	w.publish(manifest("Widget", "a", "spec: {serial: plain}"))
	w.kustomize("app", "")
	w.await("app", "ReconciliationFailed", "is fixed at")
	w.showsNowhere(before, after)
}

func TestNoValueIsQuotedWhenADeletionIsRefused(t *testing.T) {
	const value = "Zq7xKw93mPv"
	w := newWorld(t)
	w.secret("vars", files{"token": value})
	w.deploy(fromSecret, manifest("Widget", "a", "spec:\n  serial: ${token}"))
	w.apply(`{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicy, metadata: {name: NS}, spec: {
  matchConstraints: {resourceRules: [{apiGroups: [example.com], apiVersions: [v1], resources: [widgets], operations: [DELETE]}]},
  validations: [{expression: "request.namespace != 'NS'", messageExpression: "'still in use: ' + oldObject.spec.serial"}]}}`)
	w.apply(`{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicyBinding, metadata: {name: NS}, spec: {policyName: NS, validationActions: [Deny]}}`)
	w.eventually(func(c *assert.CollectT) {
		assert.ErrorContains(c, w.cluster.Client.Delete(w.Context(), w.stub("Widget", "a"), client.DryRunAll), value)
	})

	w.publish(configMap("b", "v"))
	w.await("app", "PruneFailed", "Widget/NS/a could not be deleted")
	w.delete("Kustomization", "app")
	w.awaitPresence("ConfigMap", "b", false)
	w.await("app", "PruneFailed", "still in use")
	w.showsNowhere(value)
}

func TestAConfigMapWithAStoresValuesIsASecret(t *testing.T) {
	w := newWorld(t)
	w.apply(configMap("plain", "magenta"))
	w.apply(configMap("target, labels: {reconcile.external-secrets.io/managed: 'true'}", "Zq7xKw93mPv"))
	w.apply(configMap("copy, annotations: {inlay.dev/replica-of: elsewhere/copy}", "Hb4nTr81cLs"))
	w.publish(manifest("Widget", "a", "spec:\n  colour: ${key}"))
	for _, name := range []string{"target", "copy"} {
		w.kustomize("app", "postBuild: {substituteFrom: [{kind: ConfigMap, name: "+name+"}]}")
		w.await("app", "ReconciliationFailed", "spec.colour: Unsupported value")
		w.showsNowhere(w.value(name))
	}
	w.kustomize("app", "postBuild: {substituteFrom: [{kind: ConfigMap, name: plain}]}")
	w.await("app", "ReconciliationFailed", `Unsupported value: "magenta"`)
}

func TestANameThatAValueContainsStaysReadable(t *testing.T) {
	w := newWorld(t)
	w.secret("vars", files{"url": "postgres://grafana:Zq7xKw93mPv@" + w.namespace})
	w.publish(manifest("Secret", "grafana", "stringData:\n  url: ${url}"), manifest("Deployment", "grafana",
		"spec: {selector: {matchLabels: {a: b}}, template: {metadata: {labels: {a: b}}, spec: {containers: [{name: a, image: a}]}}}"))
	w.kustomize("app", fromSecret+", wait: true, timeout: 1s")
	w.await("app", "HealthCheckFailed", "Deployment/NS/grafana")
	w.awaitEvent("Secret/NS/grafana created")
	assert.NotContains(t, w.events(), "redacted")
}
