package pushsecret_test

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	pushv1 "inlay.dev/inlay/api/externalsecrets/v1alpha1"
	"inlay.dev/inlay/internal/testenv/controllertest"
	"inlay.dev/inlay/pkg/providers"
	"inlay.dev/inlay/pkg/providers/providertest"
)

func TestASuccessorThatFailsGetsTheEntry(t *testing.T) {
	w := newWorld(t)
	password := w.generateOnce(ifAbsent, deletes)
	w.declare("new", "selector: {generatorRef: {kind: Password, name: typo}}", ifAbsent, deletes, passwordEntry)
	w.await("new", pushv1.ReasonErrored, "typo")
	w.remove("PushSecret", "app")
	w.awaitGone("PushSecret", "app")
	w.restart()
	w.declare("new", generates, ifAbsent, deletes, passwordEntry)
	w.Eventually(func(t *assert.CollectT) { assert.Empty(t, w.awaitSynced("new").Annotations) })
	w.restart()
	assert.Equal(t, fields{"password": password}, w.stored("app"))
	w.remove("PushSecret", "new")
	w.awaitStored("app", nil)
}

func TestAChildLeavesItsEntriesWhileItsParentSelectsTheNamespace(t *testing.T) {
	w := newWorld(t, clusterWide)
	w.apply("Password", "password", "spec: {}")
	declare := func(namespace string) {
		w.apply("ClusterPushSecret", w.namespace, fmt.Sprintf("spec: {pushSecretName: app, namespaceSelectors: [{matchLabels: {kubernetes.io/metadata.name: %s}}], pushSecretSpec: %s}",
			namespace, pushSpec(generates, ifAbsent, deletes, passwordEntry)))
	}
	declare(w.namespace)
	first, stored := w.awaitSynced("app"), w.stored("app")
	w.remove("PushSecret", "app")
	w.Eventually(func(t *assert.CollectT) { assert.NotEqual(t, first.UID, w.awaitSynced("app").UID) })
	assert.Equal(t, stored, w.stored("app"))

	declare("typo")
	w.confirmDeselection("spec.namespaceSelectors[0] matches no namespace", stored)
	w.remove("ClusterPushSecret", w.namespace)
}

func TestTheNextChildOwnsTheEntriesAfterARestart(t *testing.T) {
	w := newWorld(t, clusterWide)
	w.apply("Password", "password", "spec: {}")
	w.apply("ClusterPushSecret", w.namespace, fmt.Sprintf("spec: {pushSecretName: app, namespaceSelectors: [{matchLabels: {kubernetes.io/metadata.name: %s}}], pushSecretSpec: %s}",
		w.namespace, pushSpec(generates, ifAbsent, deletes, passwordEntry)))
	w.awaitSynced("app")
	release := w.Intercept(`^POST \S+/pushsecrets`, func(controllertest.Send) (*http.Response, error) { return nil, controllertest.ErrNetwork })
	w.remove("PushSecret", "app")
	w.awaitGone("PushSecret", "app")
	w.Stop(t)
	release()
	w.start()
	w.Eventually(func(t *assert.CollectT) {
		child := w.awaitSynced("app")
		assert.Equal(t, pushv1.StateWritten, child.Status.Entries[0].State)
		assert.Empty(t, child.Annotations)
	})
	w.awaitParent(v1.ReasonProvisioned, func(t *assert.CollectT, status pushv1.ClusterPushSecretStatus) { assert.Empty(t, status.Inherited) })
	assert.Equal(t, 1, w.version("app"))
	w.remove("ClusterPushSecret", w.namespace)
	w.remove("PushSecret", "app")
	w.awaitStored("app", nil)
}

func TestWhatMatchesNothingBesideOthersDeletesNothingUnasked(t *testing.T) {
	w, mount := newWorld(t), vaultServer.Mount(t, "kv-v2")
	w.vaultStore("second", providertest.NewFaults(t), mount)
	w.secret("source", login)
	declare := func(label, expression string) {
		w.declare("app", deletes, "secretStoreRefs: [{name: vault}, {labelSelector: {matchLabels: {store: "+label+"}}}]",
			"dataTo: [{storeRef: {name: vault}, remoteKey: ~/user, match: {regexp: "+expression+"}}]", data(entry("password", "app", "p")))
	}
	declare("second", "user")
	w.awaitSynced("app")
	declare("typo", "user")
	w.await("app", v1.ReasonHeld, "spec.secretStoreRefs[1].labelSelector matches nothing")
	declare("second", "typo")
	w.await("app", v1.ReasonHeld, "spec.dataTo[0].match.regexp matches nothing")
	_, version := w.storedIn(mount, "app")
	assert.Equal(t, []int{1, 1}, []int{version, w.version("user")})
	w.confirm("app")
	w.awaitSynced("app")
	assert.Nil(t, w.stored("user"))
}

func TestARestoredPushSecretWaitsForItsSource(t *testing.T) {
	w := newWorld(t)
	w.secret("source", login)
	w.declare("app")
	saved := w.awaitSynced("app").Status
	w.Stop(t)
	w.remove("PushSecret", "app")
	w.remove("Secret", "source")
	w.declare("app", deletes)
	restored := &pushv1.PushSecret{}
	require.NoError(t, cluster.Client.Get(t.Context(), client.ObjectKey{Namespace: w.namespace, Name: "app"}, restored))
	restored.Status = saved
	require.NoError(t, cluster.Client.Status().Update(t.Context(), restored))
	w.start()
	w.await("app", v1.ReasonHeld, "was restored")
	w.secret("source", login)
	w.awaitSynced("app")
	assert.Equal(t, 1, w.version("app"))
	w.remove("Secret", "source")
	w.awaitEvent("app", "Deleted .* its source, the Secret source, has gone")
}

func TestARefreshThatRemovesMostKeysIsHeld(t *testing.T) {
	w := newWorld(t)
	w.secret("source", login)
	w.declare("app")
	w.awaitSynced("app")
	w.secret("source", fields{"error": "rate limited"})
	w.await("app", v1.ReasonHeld, "would lose password, user")
	assert.Equal(t, login, w.stored("app"))
	w.confirm("app")
	w.awaitStored("app", fields{"error": "rate limited"})
}

// kubernetesStore adds the store "near", which keeps no mark, for the test's own namespace.
func (w *world) kubernetesStore() (refs string) {
	w.apply("ServiceAccount", "pusher", "")
	require.NoError(w, cluster.Client.Create(w.Context(), &rbacv1.RoleBinding{
		ObjectMeta: metav1.ObjectMeta{Namespace: w.namespace, Name: "pusher"}, RoleRef: rbacv1.RoleRef{Kind: "ClusterRole", Name: "cluster-admin"},
		Subjects: []rbacv1.Subject{{Kind: "ServiceAccount", Namespace: w.namespace, Name: "pusher"}},
	}))
	w.apply("SecretStore", "near", fmt.Sprintf(`spec: {provider: {kubernetes: {remoteNamespace: %s, server: {url: %q, caBundle: %s}, auth: {serviceAccount: {name: pusher}}}}}`,
		w.namespace, cluster.Config.Host, providers.CompactJSON(cluster.Config.CAData)))
	return "secretStoreRefs: [{name: near}]"
}

func (w *world) remote(name string) (secret corev1.Secret) {
	require.NoError(w, cluster.Client.Get(w.Context(), client.ObjectKey{Namespace: w.namespace, Name: name}, &secret))
	return secret
}

func TestWithNoMarkWhatOthersMadeOrAddedStays(t *testing.T) {
	w := newWorld(t)
	near := w.kubernetesStore()
	w.secret("source", fields{"a": "1"}, "annotations: {kapp.k14s.io/original: copy, note: pushed}")
	w.secret("equal", fields{"a": "1"})
	for _, name := range []string{"equal", "anew", "added"} {
		w.declare(name, near, deletes, "data: [{match: {remoteRef: {remoteKey: "+name+"}}}]")
		w.awaitSynced(name)
	}
	assert.Equal(t, fields{"note": "pushed"}, w.remote("added").Annotations)
	w.remove("Secret", "anew")
	w.secret("anew", fields{"a": "theirs"})
	w.secret("added", fields{"b": "theirs"})
	w.secret("source", fields{"a": "2"})
	w.await("anew", pushv1.ReasonErrored, "not managed by")
	w.await("added", pushv1.ReasonErrored, "would remove b")
	w.Eventually(func(t *assert.CollectT) { assert.Equal(t, "2", string(w.remote("equal").Data["a"])) })
	for name, want := range (fields{"equal": "2", "anew": "theirs", "added": "1"}) {
		w.remove("PushSecret", name)
		w.awaitGone("PushSecret", name)
		assert.Equal(t, want, string(w.remote(name).Data["a"]))
	}
}

func TestAWholeSecretIsCarriedOverFromAStoreThatKeepsBytes(t *testing.T) {
	w := newWorld(t)
	w.apply("Password", "password", "spec: {}")
	w.declare("app", generates, ifAbsent, deletes, w.kubernetesStore(), "data: [{match: {remoteRef: {remoteKey: first}}}]")
	w.awaitSynced("app")
	password := string(w.remote("first").Data["password"])
	w.declare("app", generates, ifAbsent, deletes)
	w.awaitSynced("app")
	assert.Equal(t, fields{"password": password}, w.stored("app"))
	assert.Nil(t, w.find("Secret", "first"))
}
