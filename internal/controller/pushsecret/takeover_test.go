package pushsecret_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	pushv1 "inlay.dev/inlay/api/externalsecrets/v1alpha1"
	"inlay.dev/inlay/internal/secrets/stores"
)

// pushedByOperator gives a PushSecret the status that External Secrets Operator leaves. That merges its fields into what is there.
func (w *world) pushedByOperator(name string, at time.Time) {
	w.Helper()
	ps := &pushv1.PushSecret{}
	require.NoError(w, cluster.Client.Get(w.Context(), client.ObjectKey{Namespace: w.namespace, Name: name}, ps))
	entries := map[string]pushv1.Data{}
	for _, entry := range ps.Spec.Data {
		entries[entry.Match.RemoteRef.String()] = entry
	}
	ps.Status.RefreshTime, ps.Status.SyncedResourceVersion = new(metav1.NewTime(at)), ps.SyncVersion()
	ps.Status.SyncedPushSecrets = map[string]map[string]pushv1.Data{"SecretStore/vault": entries}
	ps.Status.Conditions = v1.Conditions{}.WithReady(metav1.ConditionTrue, pushv1.ReasonSynced, "PushSecret synced successfully")
	require.NoError(w, cluster.Client.Status().Update(w.Context(), ps))
}

func TestATakeoverWritesNothing(t *testing.T) {
	w := newWorld(t)
	w.Stop(t)
	w.secret("source", login)
	w.apply("Password", "password", "spec: {}")
	for name, spec := range map[string][]string{
		"fresh": {}, "overdue": {}, "generated": {generates}, "salted": {`template: {data: {hash: "{{ bcrypt .user }}"}}`}, "created": {ifAbsent}, "theirs": {ifAbsent},
	} {
		w.put(name, login, name != "theirs")
		w.declare(name, append(spec, deletes, data(entry("", name, "")))...)
		w.pushedByOperator(name, time.Now().Add(map[string]time.Duration{"overdue": -2 * time.Hour}[name]))
	}
	w.start()
	names := []string{"fresh", "overdue", "generated", "salted", "created", "theirs"}
	for _, name := range names {
		w.awaitSynced(name)
	}
	assert.Zero(t, w.writes())

	for _, name := range names {
		w.remove("PushSecret", name)
		w.awaitGone("PushSecret", name)
		assert.Equal(t, name == "theirs", w.stored(name) != nil, name)
	}
}

func TestATakeoverPushesWhatChangedMeanwhile(t *testing.T) {
	w := newWorld(t)
	w.Stop(t)
	w.secret("source", login)
	w.put("app", fields{"user": "old"}, true)
	w.declare("app")
	w.pushedByOperator("app", time.Now().Add(-time.Minute))
	w.start()
	w.awaitStored("app", login)
}

func TestBesideAnotherControllerOnlyTheClassIsServed(t *testing.T) {
	w := newWorld(t, func(w *world) { w.options.Class = stores.Class{Name: "inlay", Required: true} })
	w.secret("source", login)
	w.vaultStore("second", w.faults, "secret", "controller: inlay")
	w.declare("app", deletes)
	w.declare("mixed", deletes, bothStores, data(entry("", "mixed", "")))
	w.declare("storeless", deletes, "secretStoreRefs: [{name: typo}]")
	w.declare("ours", "secretStoreRefs: [{name: second}]", data(entry("", "ours", "")))
	w.awaitSynced("ours")
	w.touch("ours")
	assert.Empty(t, w.Requests(`^PATCH \S+/(pushsecrets/(app|mixed|storeless)|secretstores/vault)`))

	w.vaultStore("vault", w.faults, "secret", "controller: inlay")
	w.awaitStored("app", login)
	w.awaitStored("mixed", login)
}
