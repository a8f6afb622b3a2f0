package externalsecret_test

import (
	"crypto/sha3"
	"fmt"
	"maps"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
)

func sha(printed string) string { return fmt.Sprintf("%x", sha3.Sum224([]byte(printed))) }

// leaveAsESO stores an ExternalSecret called app, and its Secret {a: 1, b: 1}, as External Secrets Operator leaves them.
// The marks are spelled out here, and not taken from the code under test.
func (w *world) leaveAsESO(policy string, age time.Duration) {
	w.Helper()
	w.apply(fmt.Sprintf(`{apiVersion: external-secrets.io/v1, kind: ExternalSecret,
		metadata: {name: app, labels: {team: blue}, finalizers: [externalsecrets.external-secrets.io/externalsecret-cleanup]},
		spec: {refreshInterval: 1h0m0s, secretStoreRef: {kind: SecretStore, name: store}, target: {name: app, creationPolicy: %s, deletionPolicy: Retain},
		dataFrom: [{extract: {key: app, conversionStrategy: Default, decodingStrategy: None, metadataPolicy: None, nullBytePolicy: Ignore}}]}}`, policy))
	es := &v1.ExternalSecret{}
	require.NoError(w, cluster.Client.Get(w.Context(), client.ObjectKey{Namespace: w.namespace, Name: "app"}, es))

	target := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: w.namespace, Name: "app"}, Data: map[string][]byte{}}
	printed := "map[a:[49] b:[49]]"
	if policy == "Merge" {
		target.Data["theirs"], printed = []byte("x"), "map[a:[49] b:[49] theirs:[120]]"
	}
	require.NoError(w, cluster.Client.Create(w.Context(), target, client.FieldOwner("helm")))
	target.Data = maps.Collect(maps.All(target.Data))
	target.Data["a"], target.Data["b"] = []byte("1"), []byte("1")
	target.Labels = keys{"team": "blue", "reconcile.external-secrets.io/managed": "true"}
	target.Annotations = keys{"reconcile.external-secrets.io/data-hash": sha(printed)}
	if policy == "Owner" {
		target.Labels["reconcile.external-secrets.io/created-by"] = sha(w.namespace + "/app")
		target.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(es, v1.GroupVersion.WithKind("ExternalSecret"))}
	}
	require.NoError(w, cluster.Client.Update(w.Context(), target, client.FieldOwner("externalsecrets.external-secrets.io/app")))

	es.Status = v1.ExternalSecretStatus{
		RefreshTime:           new(metav1.NewTime(time.Now().Add(-age))),
		SyncedResourceVersion: "1-" + sha("{annotations:map[] labels:map[team:blue]}"),
		Binding:               v1.Binding{Name: "app"},
		Conditions:            v1.Conditions{}.WithReady(metav1.ConditionTrue, "SecretSynced", "secret synced"),
	}
	require.NoError(w, cluster.Client.Status().Update(w.Context(), es))
}

func TestTakeoverWritesNoSecret(t *testing.T) {
	t.Parallel()
	for _, policy := range []string{"Owner", "Orphan", "Merge"} {
		for age, reads := range map[time.Duration]int{time.Minute: 0, 2 * time.Hour: 1} {
			t.Run(fmt.Sprint(policy, " after ", age), func(t *testing.T) {
				t.Parallel()
				w := newWorld(t)
				w.stop()
				w.store.set("app", `{"a": "1", "b": "1"}`)
				w.leaveAsESO(policy, age)
				before := w.get(secret, "app")

				w.start()
				es := w.awaitReady("app")
				w.settle(secret)
				assert.Equal(t, reads, w.store.readsOf("app"))
				assert.Zero(t, w.writes(secret))
				assert.Equal(t, before, w.get(secret, "app"))
				assert.Empty(t, es.Finalizers)

				w.store.set("app", `{"a": "2"}`)
				w.forceSync("app")
				es = w.awaitSync("app")
				want, printed := keys{"a": "2"}, "map[a:[50]]"
				if policy == "Merge" {
					want, printed = with(want, foreign), "map[a:[50] theirs:[120]]"
				}
				assert.Equal(t, want, w.keys(secret), "the keys that it merged are ours to remove")

				// These are what it looks at if it comes back.
				after := w.get(secret, "app")
				assert.Equal(t, before.GetLabels(), after.GetLabels())
				assert.Equal(t, sha(printed), after.GetAnnotations()["reconcile.external-secrets.io/data-hash"])
				assert.Equal(t, "1-"+sha("{annotations:map[force-sync:"+es.Annotations["force-sync"]+"] labels:map[team:blue]}"), es.Status.SyncedResourceVersion)
				assert.Len(t, after.GetManagedFields(), len(before.GetManagedFields()))
			})
		}
	}
}

func TestTakeoverFinishesWhatWasLeftUndone(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.stop()
	w.store.set("app", `{"a": "1", "b": "1"}`)
	w.leaveAsESO("Owner", time.Minute)
	w.put(secret, "app", keys{"a": "edited"})
	w.start()
	w.awaitKeys(secret, synced)

	w.stop()
	w.patch(secretsAPI, "ExternalSecret", "app", "{metadata: {finalizers: [externalsecrets.external-secrets.io/externalsecret-cleanup]}}")
	w.delete(secretsAPI, "ExternalSecret", "app")
	w.start()
	w.eventually(func(t *assert.CollectT) { assert.Nil(t, w.get(externalSecrets, "app")) })
}

func TestTakeoverOfAClusterExternalSecret(t *testing.T) {
	w := newWorld(t, clusterWide)
	w.stop()
	w.leaveAsESO("Owner", time.Minute)
	w.spread("namespaces: [" + w.namespace + "], externalSecretName: app, externalSecretMetadata: {labels: {team: blue}}")
	parents, namespaces := targetKind{apiVersion: secretsAPI, kind: "ClusterExternalSecret"}, targetKind{apiVersion: "v1", kind: "Namespace"}
	w.patch(secretsAPI, "ExternalSecret", "app", fmt.Sprintf("{metadata: {ownerReferences: [{apiVersion: %s, kind: ClusterExternalSecret, name: %s, uid: %q, controller: true}]}}",
		secretsAPI, w.namespace, w.get(parents, w.namespace).GetUID()))
	w.patch(secretsAPI, parents.kind, w.namespace, "{metadata: {finalizers: [externalsecrets.external-secrets.io/clusterexternalsecret-cleanup]}}")
	w.patch("v1", "Namespace", w.namespace, "{metadata: {finalizers: [example.com/theirs, externalsecrets.external-secrets.io/ces-long-gone]}}")

	w.start()
	w.awaitChildren("app", w.namespace)
	w.eventually(func(t *assert.CollectT) {
		assert.Empty(t, w.get(parents, w.namespace).GetFinalizers())
		assert.Equal(t, []string{"example.com/theirs"}, w.get(namespaces, w.namespace).GetFinalizers())
	})
	assert.Equal(t, int64(1), w.awaitReady("app").Generation, "its defaults are no difference")
	assert.Zero(t, w.writes(secret))
}
