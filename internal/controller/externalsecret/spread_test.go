package externalsecret_test

import (
	"context"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
)

const secretsAPI = "external-secrets.io/v1"

// spread applies a ClusterExternalSecret with the name of the test's namespace.
func (w *world) spread(fields string) {
	w.Helper()
	w.apply(fmt.Sprintf(`{apiVersion: %s, kind: ClusterExternalSecret, metadata: {name: %s},
		spec: {externalSecretSpec: {secretStoreRef: {name: store}, refreshInterval: 1h, dataFrom: [{extract: {key: app}}], target: {name: app}}, %s}}`, secretsAPI, w.namespace, fields))
	w.Cleanup(func() {
		assert.NoError(w, client.IgnoreNotFound(cluster.Client.Delete(context.Background(), object(secretsAPI, "ClusterExternalSecret", w.namespace))))
	})
}

// awaitChildren waits until the ClusterExternalSecret's children, and its status, are in exactly these namespaces.
func (w *world) awaitChildren(name string, namespaces ...string) (parent *v1.ClusterExternalSecret) {
	w.Helper()
	w.eventually(func(t *assert.CollectT) {
		parent = &v1.ClusterExternalSecret{}
		var all v1.ExternalSecretList
		require.NoError(t, cluster.Client.Get(w.Context(), client.ObjectKey{Name: w.namespace}, parent))
		require.NoError(t, cluster.Client.List(w.Context(), &all))
		var found []string
		for _, child := range all.Items {
			if metav1.IsControlledBy(&child, parent) {
				assert.Equal(t, name, child.Name)
				found = append(found, child.Namespace)
			}
		}
		assert.Equal(t, parent.Generation, parent.Status.ObservedGeneration)
		assert.ElementsMatch(t, namespaces, found)
		assert.ElementsMatch(t, namespaces, parent.Status.ProvisionedNamespaces)
	})
	return parent
}

func TestAClusterExternalSecretFollowsNamespaces(t *testing.T) {
	w := newWorld(t, clusterWide)
	w.store.set("app", `{"a": "1", "b": "1"}`)
	label := func(namespace, value string) {
		w.patch("v1", "Namespace", namespace, fmt.Sprintf("{metadata: {labels: {%s: %s}}}", w.namespace, value))
	}
	selections := fmt.Sprintf("namespaces: [%s, absent], namespaceSelector: {matchLabels: {%[1]s: old}}, namespaceSelectors: [{matchLabels: {%[1]s: new}}]", w.namespace)
	w.spread(selections)
	w.awaitChildren(w.namespace, w.namespace)
	w.awaitKeys(secret, synced)

	first, second := cluster.Namespace(t), cluster.Namespace(t)
	label(first, "old")
	label(second, "new")
	w.awaitChildren(w.namespace, w.namespace, first, second)

	w.spread("namespaceSelectors: [{matchExpressions: [{key: a, operator: Near}]}]")
	parent := w.awaitChildren(w.namespace, w.namespace, first, second)
	assert.Contains(t, parent.Status.Conditions.Ready().Message, "spec.namespaceSelectors[0]", "a bad selector deletes nothing")

	w.spread(selections + ", externalSecretName: renamed")
	parent = w.awaitChildren("renamed", w.namespace, first, second)
	assert.Equal(t, metav1.ConditionTrue, parent.Status.Conditions.Ready().Status)
	assert.Equal(t, "renamed", parent.Status.ExternalSecretName)

	label(first, "none")
	w.delete("v1", "Namespace", second)
	w.awaitChildren("renamed", w.namespace)
}

func TestAChildIsOverwrittenAndANamesakeIsNot(t *testing.T) {
	w := newWorld(t, clusterWide)
	other := cluster.Namespace(t)
	w.store.set("app", `{"a": "1", "b": "1"}`)
	w.declare("app", secret, "")
	before := w.awaitSync("app")
	w.spread(fmt.Sprintf("namespaces: [%s, %s], externalSecretName: app, externalSecretMetadata: {labels: {team: blue}}", w.namespace, other))
	parent := w.awaitChildren("app", other)
	assert.Equal(t, metav1.ConditionFalse, parent.Status.Conditions.Ready().Status)
	require.Len(t, parent.Status.FailedNamespaces, 1)
	assert.Equal(t, w.namespace, parent.Status.FailedNamespaces[0].Namespace)
	assert.Equal(t, before.ResourceVersion, w.awaitSync("app").ResourceVersion)

	w.delete(secretsAPI, "ExternalSecret", "app")
	w.awaitChildren("app", other, w.namespace)

	w.patch(secretsAPI, "ExternalSecret", "app", "{metadata: {labels: {team: red}}, spec: {refreshInterval: 5m}}")
	w.await("app", func(t *assert.CollectT, es *v1.ExternalSecret) {
		assert.Equal(t, keys{"team": "blue"}, es.Labels)
		assert.Equal(t, v1.Duration("1h"), es.Spec.RefreshInterval)
	})

	w.awaitSync("app")
	w.store.set("app", `{"a": "2", "c": "2"}`)
	w.patch(secretsAPI, "ClusterExternalSecret", w.namespace, "{metadata: {annotations: {external-secrets.io/force-sync: now}}}")
	w.awaitKeys(secret, changed)
}
