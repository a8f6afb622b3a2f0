package pushsecret_test

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	pushv1 "inlay.dev/inlay/api/externalsecrets/v1alpha1"
)

const (
	extracts    = "dataFrom: [{extract: {key: ~/app}}]"
	extractsTwo = "dataFrom: [{extract: {key: ~/app}}, {extract: {key: ~/other}}]"
	staysNote   = "stays so, since ExternalSecret source reads it"
)

func pulls(w *world) { w.pulls = true }

// pull has the Secret "source" made from ~/app, through a store of its own. Only reread refreshes it.
func (w *world) pull(spec string) {
	w.Helper()
	store := w.find("SecretStore", "vault")
	reader := w.object("SecretStore", "reader", "")
	reader.Object["spec"] = store.Object["spec"]
	require.NoError(w, cluster.Client.Create(w.Context(), reader))
	w.put("app", login, true)
	w.apply("ExternalSecret", "source", "spec: {secretStoreRef: {name: reader}, "+spec+"}")
	w.awaitSource("password", planted)
}

func (w *world) reread() { w.annotate("ExternalSecret", "source", v1.AnnotationSync, "") }

func (w *world) awaitSource(key, want string) {
	w.Helper()
	w.Eventually(func(t *assert.CollectT) {
		var secret corev1.Secret
		require.NoError(t, cluster.Client.Get(w.Context(), client.ObjectKey{Namespace: w.namespace, Name: "source"}, &secret))
		assert.Equal(t, want, string(secret.Data[key]))
	})
}

func TestARotationSurvivesPushingAndPulling(t *testing.T) {
	for name, spec := range map[string][]string{
		"whole": {}, "properties": {data(entry("user", "app", "user"), entry("password", "app", "password"))},
		"salted": {`template: {data: {hash: "{{ bcrypt .password }}"}}`, data(entry("password", "app", "password"), entry("hash", "hash", "hash"))},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, pulls)
			w.pull(extracts)
			w.declare("app", append(spec, "refreshInterval: 1s")...)
			w.awaitSynced("app")
			writes := w.writes()
			rotated := fields{"user": "admin", "password": planted + "2"}
			w.put("app", rotated, false)
			w.await("app", pushv1.ReasonSynced, staysNote)
			w.restart()
			w.touch("app")
			assert.Equal(t, writes, w.writes())

			w.reread()
			w.awaitSource("password", planted+"2")
			w.await("app", pushv1.ReasonSynced, "successfully")
			assert.Equal(t, rotated, w.stored("app"))
			assert.Equal(t, 2, w.version("app"))
		})
	}
}

func TestARotationSurvivesAPullInAnotherShard(t *testing.T) {
	w := newWorld(t, pulls)
	w.pull(extracts)
	w.Stop(w)
	require.NoError(t, cluster.Client.Patch(t.Context(), w.find("ExternalSecret", "source"), client.RawPatch(types.MergePatchType, []byte(`{"metadata": {"labels": {"shard": "b"}}}`))))
	var err error
	w.shard, err = labels.Parse("!shard")
	require.NoError(t, err)
	w.start()
	w.declare("app", "refreshInterval: 1s")
	w.awaitSynced("app")

	rotated := fields{"user": "admin", "password": planted + "2"}
	w.put("app", rotated, false)
	w.await("app", pushv1.ReasonSynced, staysNote)
	assert.Equal(t, rotated, w.stored("app"))
}

func TestARotationSurvivesATakeover(t *testing.T) {
	w := newWorld(t, pulls)
	w.pull(extracts)
	w.Stop(t)
	rotated := fields{"user": "admin", "password": planted + "2"}
	w.put("app", rotated, false)
	w.declare("app", deletes)
	w.pushedByOperator("app", time.Now().Add(-2*time.Hour))
	w.start()
	w.await("app", pushv1.ReasonSynced, staysNote)
	w.touch("app")
	w.remove("PushSecret", "app")
	w.awaitGone("PushSecret", "app")
	assert.Zero(t, w.writes())
	assert.Equal(t, rotated, w.stored("app"))
}

func TestASecretThatIsPulledAndThenChangedIsPushed(t *testing.T) {
	w := newWorld(t, pulls)
	w.pull(extracts + ", refreshPolicy: CreatedOnce, target: {creationPolicy: Orphan}")
	w.Stop(t)
	// Its ExternalSecret is another controller's from here on, and repairs nothing.
	w.pulls = false
	w.secret("source", fields{"password": "renewed"})
	w.declare("app")
	w.start()
	// Nothing tells whether the store has changed too.
	w.await("app", v1.ReasonHeld, "has another value in the store")
	w.confirm("app")
	w.awaitStored("app", fields{"user": "admin", "password": "renewed"})
	w.secret("source", fields{"password": "again"})
	w.awaitStored("app", fields{"user": "admin", "password": "again"})

	w.put("app", fields{"user": "admin", "password": "rotated"}, false)
	w.secret("source", fields{"password": "both"})
	w.await("app", v1.ReasonHeld, "ExternalSecret source has not read it")
	assert.Equal(t, "rotated", w.stored("app")["password"])
	w.confirm("app")
	w.awaitStored("app", fields{"user": "admin", "password": "both"})
	w.awaitSynced("app")

	w.put("app", fields{"user": "admin", "password": "mistake"}, false)
	w.annotate("PushSecret", "app", "force-sync", "")
	w.await("app", v1.ReasonHeld)
	w.confirm("app")
	w.awaitStored("app", fields{"user": "admin", "password": "both"})
}

func TestAPropertyThatIsNotPulledIsRepaired(t *testing.T) {
	w := newWorld(t, pulls)
	w.pull("data: [{secretKey: password, remoteRef: {key: ~/app, property: password}}]")
	w.declare("app", data(entry("password", "app", "copy")))
	w.awaitSynced("app")
	w.put("app", fields{"password": planted, "copy": "by hand"}, false)
	w.touch("app")
	assert.Equal(t, planted, w.stored("app")["copy"])
}

func TestLosingASecretThatIsPulledKeepsItsBackup(t *testing.T) {
	w := newWorld(t, pulls)
	w.pull(extracts)
	w.declare("app", deletes)
	w.awaitSynced("app")
	w.remove("ExternalSecret", "source")
	w.awaitGone("ExternalSecret", "source")
	// This API server has no garbage collector.
	require.NoError(t, client.IgnoreNotFound(cluster.Client.Delete(t.Context(), w.object("Secret", "source", ""))))
	w.await("app", v1.ReasonHeld, "may be the only copy")
	w.restart()
	assert.Equal(t, login, w.stored("app"))
	w.confirm("app")
	w.await("app", pushv1.ReasonSourceDeleted)
	assert.Nil(t, w.stored("app"))
}

func TestLosingASecretRightAfterATakeoverKeepsItsBackup(t *testing.T) {
	w := newWorld(t, pulls)
	w.pull(extracts)
	w.Stop(t)
	w.declare("app", deletes)
	w.pushedByOperator("app", time.Now())
	w.remove("Secret", "source")
	w.pulls = false
	w.start()
	w.await("app", v1.ReasonHeld, "may be the only copy")
	w.pulls = true
	w.restart()
	w.awaitSynced("app")
	assert.Zero(t, w.writes())
}

const readsBoth = "data: [{secretKey: user, remoteRef: {key: ~/app, property: user}}, {secretKey: password, remoteRef: {key: ~/app, property: password}}]"

var pushesBoth = data(entry("user", "app", "user"), entry("password", "app", "password"))

func (w *world) setKey(key, value string) {
	w.Helper()
	patch := fmt.Appendf(nil, `{"stringData": {%q: %q}}`, key, value)
	require.NoError(w, cluster.Client.Patch(w.Context(), w.object("Secret", "source", ""), client.RawPatch(types.MergePatchType, patch)))
}

// awaitReader returns once the ExternalSecret has this reason, and has dealt with its target as it is.
func (w *world) awaitReader(reason string) {
	w.Helper()
	w.Eventually(func(t *assert.CollectT) {
		var es v1.ExternalSecret
		var secret corev1.Secret
		key := client.ObjectKey{Namespace: w.namespace, Name: "source"}
		require.NoError(t, errors.Join(cluster.Client.Get(w.Context(), key, &es), cluster.Client.Get(w.Context(), key, &secret)))
		assert.Equal(t, reason, es.Status.Conditions.Ready().Reason)
		assert.Equal(t, reason != v1.ReasonHeld, secret.Annotations[v1.AnnotationDataHash] == v1.DataHash(secret.Data))
	})
}

func TestAChangeOfTheSecretIsPushedAndNotRepaired(t *testing.T) {
	for name, specs := range map[string][2]string{"whole": {extracts, data(entry("", "app", ""))}, "properties": {readsBoth, pushesBoth}} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, pulls)
			w.pull(specs[0])
			w.declare("app", specs[1])
			w.awaitSynced("app")
			for i, value := range []string{"one", "two", "three"} {
				w.setKey("password", value)
				w.awaitReader(v1.ReasonSecretSynced)
				w.awaitSource("password", value)
				assert.Equal(t, value, w.stored("app")["password"])
				assert.Equal(t, i+2, w.version("app"))
			}
		})
	}
}

func TestWhenBothSidesChangeNeitherIsOverwritten(t *testing.T) {
	for kind, winner := range map[string]string{"PushSecret": "secret", "ExternalSecret": "store"} {
		t.Run(kind, func(t *testing.T) {
			w := newWorld(t, pulls)
			w.pull(readsBoth)
			w.declare("source", pushesBoth)
			w.awaitSynced("source")
			w.put("app", fields{"user": "admin", "password": "store"}, false)
			w.setKey("password", "secret")
			w.await("source", v1.ReasonHeld)
			w.awaitReader(v1.ReasonHeld)
			w.restart()
			w.awaitSource("password", "secret")
			assert.Equal(t, "store", w.stored("app")["password"])

			w.annotate(kind, "source", v1.AnnotationConfirm, "")
			w.awaitReader(v1.ReasonSecretSynced)
			w.awaitSynced("source")
			w.awaitSource("password", winner)
			assert.Equal(t, winner, w.stored("app")["password"])
		})
	}
}
