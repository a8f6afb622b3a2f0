package pushsecret_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	pushv1 "inlay.dev/inlay/api/externalsecrets/v1alpha1"
	"inlay.dev/inlay/internal/secrets/missing"
	"inlay.dev/inlay/pkg/providers"
)

func (w *world) awaitParent(reason string, check func(*assert.CollectT, pushv1.ClusterPushSecretStatus)) {
	w.Helper()
	w.Eventually(func(t *assert.CollectT) {
		var parent pushv1.ClusterPushSecret
		require.NoError(t, cluster.Client.Get(w.Context(), client.ObjectKey{Name: w.namespace}, &parent))
		assert.Equal(t, parent.Generation, parent.Status.ObservedGeneration)
		assert.Equal(t, reason, parent.Status.Conditions.Ready().Reason)
		check(t, parent.Status)
	})
}

// confirmDeselection expects the parent to be held for this cause, and the stored values to go only once that is confirmed.
func (w *world) confirmDeselection(cause string, stored fields) {
	w.Helper()
	w.awaitParent(v1.ReasonHeld, func(t *assert.CollectT, status pushv1.ClusterPushSecretStatus) {
		assert.Contains(t, status.Conditions.Ready().Message, cause)
	})
	assert.Equal(w, stored, w.stored("app"))
	w.annotate("ClusterPushSecret", w.namespace, v1.AnnotationConfirm, "")
	w.awaitStored("app", nil)
}

func TestAClusterPushSecret(t *testing.T) {
	w := newWorld(t, clusterWide)
	w.apply("ClusterSecretStore", w.namespace, fmt.Sprintf(`spec: {provider: {vault: {server: %q, path: secret, auth: {tokenSecretRef: {namespace: %s, name: token, key: token}}}}}`,
		vaultServer.Address, w.namespace))
	var namespaces []string
	for i := range missing.Limit + 2 {
		namespaces = append(namespaces, fmt.Sprintf("%s-%02d", w.namespace, i))
		w.apply("Namespace", namespaces[i], "metadata: {labels: {team: "+w.namespace+"}}")
		w.secret("source", fields{"user": namespaces[i]}, "namespace: "+namespaces[i])
	}
	declare := func(name, team, remoteKey string) {
		spec := pushSpec(deletes, "secretStoreRefs: [{kind: ClusterSecretStore, name: "+w.namespace+"}]", data(entry("", remoteKey, "")))
		w.apply("ClusterPushSecret", w.namespace, fmt.Sprintf("spec: {pushSecretName: %s, namespaceSelectors: [{matchLabels: {team: %s}}], pushSecretMetadata: {labels: {a: %s}}, pushSecretSpec: %s}", name, team, w.namespace, spec))
	}
	awaitAll := func(name string) {
		for _, namespace := range namespaces {
			assert.Equal(t, map[string]string{"a": w.namespace}, w.awaitSynced(namespace+"/"+name).Labels)
			stored, version := w.storedIn("secret", namespace)
			assert.Equal(t, fields{"user": namespace}, stored)
			assert.Equal(t, 1, version)
		}
	}
	children := func() (all pushv1.PushSecretList) {
		require.NoError(t, cluster.Client.List(t.Context(), &all, client.MatchingLabels{"a": w.namespace}))
		return all
	}

	declare("first", w.namespace, "shared")
	w.Eventually(func(t *assert.CollectT) {
		reasons := map[string]int{}
		for _, child := range children().Items {
			reasons[child.Status.Conditions.Ready().Reason]++
		}
		assert.Equal(t, map[string]int{pushv1.ReasonSynced: 1, pushv1.ReasonErrored: len(namespaces) - 1}, reasons)
	})
	assert.Equal(t, 1, w.version("shared"))

	declare("first", w.namespace, "{{ .namespace }}")
	w.awaitParent(v1.ReasonProvisioned, func(t *assert.CollectT, status pushv1.ClusterPushSecretStatus) {
		assert.Equal(t, namespaces, status.ProvisionedNamespaces)
	})
	for _, namespace := range namespaces {
		w.awaitStored(namespace, fields{"user": namespace})
	}
	awaitAll("first")

	created := func() any {
		metadata, err := vaultServer.Client.KVv2("secret").GetMetadata(t.Context(), w.folder+namespaces[0])
		require.NoError(t, err)
		return metadata.CreatedTime
	}
	before := created()
	w.options.Grace = 0
	w.restart()
	declare("second", w.namespace, "{{ .namespace }}")
	awaitAll("second")
	w.Eventually(func(t *assert.CollectT) { assert.Len(t, children().Items, len(namespaces)) })
	assert.Equal(t, before, created(), "a rename deletes nothing")

	w.apply("Namespace", namespaces[0], "metadata: {labels: {team: other}}")
	w.awaitStored(namespaces[0], nil)
	namespaces = namespaces[1:]
	declare("second", "typo", "{{ .namespace }}")
	w.awaitParent(v1.ReasonHeld, func(t *assert.CollectT, status pushv1.ClusterPushSecretStatus) { assert.NotNil(t, status.Hold) })
	awaitAll("second")
	w.annotate("ClusterPushSecret", w.namespace, v1.AnnotationConfirm, "")
	w.Eventually(func(t *assert.CollectT) { assert.Empty(t, children().Items) })
	assert.Nil(t, w.stored(namespaces[0]))

	w.apply("PushSecret", "second", "metadata: {namespace: "+namespaces[0]+"}, spec: "+pushSpec())
	declare("second", w.namespace, "{{ .namespace }}")
	w.awaitParent(v1.ReasonProvisionFailed, func(t *assert.CollectT, status pushv1.ClusterPushSecretStatus) {
		require.Len(t, status.FailedNamespaces, 1)
		assert.Contains(t, status.FailedNamespaces[0].Reason, "push secret already exists in namespace")
	})
	w.remove("ClusterPushSecret", w.namespace)
}

func TestAClusterPushSecretKeepsAValueThatWasGeneratedOnce(t *testing.T) {
	w := newWorld(t, clusterWide)
	w.apply("Password", "password", "spec: {}")
	declare := func(name string, namespaces string) {
		w.apply("ClusterPushSecret", name, fmt.Sprintf("spec: {pushSecretName: app, namespaceSelectors: [{matchExpressions: [{key: kubernetes.io/metadata.name, operator: In, values: [%s]}]}], pushSecretSpec: %s}",
			namespaces, pushSpec(deletes, ifAbsent, generates, passwordEntry)))
	}
	declare(w.namespace+"-old", w.namespace)
	first, before := w.awaitSynced("app"), w.stored("app")
	require.NotEmpty(t, before)

	declare(w.namespace, w.namespace)
	w.awaitParent(v1.ReasonProvisionFailed, func(*assert.CollectT, pushv1.ClusterPushSecretStatus) {})
	w.remove("ClusterPushSecret", w.namespace+"-old")
	// This API server has no garbage collector.
	w.remove("PushSecret", "app")
	w.Eventually(func(t *assert.CollectT) {
		if next := w.find("PushSecret", "app"); assert.NotNil(t, next) {
			assert.NotEqual(t, first.UID, next.GetUID())
		}
	})
	w.awaitSynced("app")
	assert.Equal(t, before, w.stored("app"))

	declare(w.namespace, cluster.Namespace(t))
	w.confirmDeselection("generated once", before)
	w.remove("ClusterPushSecret", w.namespace)
}

func TestASecretInAnotherNamespaceIsDeletedThereAndItsNamesakeStays(t *testing.T) {
	w := newWorld(t, clusterWide)
	remote := cluster.Namespace(t)
	w.apply("ServiceAccount", "pusher", "")
	require.NoError(t, cluster.Client.Create(t.Context(), &rbacv1.ClusterRoleBinding{
		ObjectMeta: metav1.ObjectMeta{Name: w.namespace}, RoleRef: rbacv1.RoleRef{Kind: "ClusterRole", Name: "cluster-admin"},
		Subjects: []rbacv1.Subject{{Kind: "ServiceAccount", Namespace: w.namespace, Name: "pusher"}},
	}))
	w.apply("ClusterSecretStore", w.namespace, fmt.Sprintf(`spec: {provider: {kubernetes: {remoteNamespace: %s, server: {url: %q, caBundle: %s}, auth: {serviceAccount: {namespace: %[1]s, name: pusher}}}}}`,
		w.namespace, cluster.Config.Host, providers.CompactJSON(cluster.Config.CAData)))
	w.secret("source", login)
	w.secret("copy", fields{"user": "namesake"})
	store := "secretStoreRefs: [{kind: ClusterSecretStore, name: " + w.namespace + "}]"
	w.declare("app", deletes, store, `data: [{match: {remoteRef: {remoteKey: copy}}, metadata: {apiVersion: kubernetes.external-secrets.io/v1alpha1, kind: PushSecretMetadata, spec: {remoteNamespace: `+remote+`}}}]`)
	w.declare("careful", deletes, ifAbsent, store, `data: [{match: {remoteRef: {remoteKey: copy}}}]`)
	w.awaitSynced("app")
	w.awaitSynced("careful")
	var pushed corev1.SecretList
	require.NoError(t, cluster.Client.List(t.Context(), &pushed, client.InNamespace(remote)))
	require.Len(t, pushed.Items, 1)

	for _, name := range []string{"app", "careful"} {
		w.remove("PushSecret", name)
		w.awaitGone("PushSecret", name)
	}
	require.NoError(t, cluster.Client.List(t.Context(), &pushed, client.InNamespace(remote)))
	assert.Empty(t, pushed.Items)
	assert.NotNil(t, w.find("Secret", "copy"))
}
