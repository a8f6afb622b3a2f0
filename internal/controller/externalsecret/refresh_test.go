package externalsecret_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/internal/kube/fingerprint"
	"inlay.dev/inlay/pkg/providers"
)

// awaitRefreshes waits until count more syncs of app have finished.
func (w *world) awaitRefreshes(count int) {
	w.Helper()
	before := w.store.readsOf("app")
	w.eventually(func(t *assert.CollectT) { assert.Greater(t, w.store.readsOf("app"), before+count) })
}

func TestRefreshPolicies(t *testing.T) {
	t.Parallel()
	const always = `windows: [{schedule: "* * * * *", duration: 1h}]`
	for _, test := range []struct {
		name, spec         string
		periodic, onChange bool
	}{
		{"Periodic", "refreshInterval: 1s", true, true},
		{"Periodic before its time", "refreshInterval: 1h", false, true},
		{"interval 0", `refreshInterval: "0"`, false, false},
		{"OnChange", "refreshInterval: 1s, refreshPolicy: OnChange", false, true},
		{"CreatedOnce", "refreshInterval: 1s, refreshPolicy: CreatedOnce", false, false},
		{"in an allow window", "refreshInterval: 1s, syncWindows: {kind: allow, " + always + "}", true, true},
		{"in a deny window", "refreshInterval: 1s, syncWindows: {kind: deny, " + always + "}", false, true},
	} {
		t.Run(test.name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t)
			w.store.set("sample", `{"a": "1"}`)
			w.declare("sample", secret, "", test.spec)
			w.awaitSync("sample")
			w.store.set("sample", `{"a": "2"}`)

			// Another ExternalSecret's refreshes are the clock.
			w.store.set("app", `{"a": "1"}`)
			w.declare("app", secret, "name: clock", "refreshInterval: 1s")
			w.awaitRefreshes(2)
			assert.Equal(t, test.periodic, w.keys(secret)["a"] == "2", "read when the interval had passed")

			w.store.set("sample", `{"a": "3"}`)
			w.forceSync("sample")
			w.settle(secret)
			assert.Equal(t, test.onChange, w.keys(secret)["a"] == "3", "read when an annotation changed")

			w.store.set("sample", `{"a": "4"}`)
			w.declare("sample", secret, "deletionPolicy: Retain", test.spec)
			w.awaitReady("sample")
			assert.Equal(t, test.onChange, w.keys(secret)["a"] == "4", "read when the spec changed")
		})
	}
}

func TestAForceSyncThatTheWatchHasNotToldOfReadsAnew(t *testing.T) {
	t.Parallel()
	w := newWorld(t, func(w *world) { w.store.shared = &providers.Reads[string, []byte]{} })
	w.store.set("app", `{"a": "old"}`)
	writing, forced := make(chan struct{}), make(chan struct{})
	w.beforeFirstWrite(secret, func() { close(writing); <-forced })
	w.declare("app", secret, "")
	<-writing

	// Another sync reads the old value. Only the answer to the status write then shows the force-sync.
	_, err := w.store.Get(providers.WithDue(t.Context(), time.Now()), providers.Ref{Key: "app"})
	require.NoError(t, err)
	w.lag.Lock()
	defer w.lag.Unlock()
	w.store.set("app", `{"a": "new"}`)
	w.forceSync("app")
	close(forced)

	w.awaitSync("app")
	assert.Equal(t, keys{"a": "new"}, w.keys(secret))
}

func TestAnUnchangedTargetCostsNoWrite(t *testing.T) {
	t.Parallel()
	for _, target := range []string{"", "creationPolicy: CreateOrMerge", "updatePolicy: IfNotExists", "immutable: true, updatePolicy: Recreate"} {
		t.Run(target, func(t *testing.T) {
			forEachKind(t, func(w *world, kind targetKind) {
				w.store.set("app", `{"a": "1", "empty": "", "unused": "1"}`)
				w.declare("app", kind, `template: {data: {a: "{{ .a }}", empty: "{{ .empty }}"}, metadata: {finalizers: [example.com/ours]}}, `+target)
				w.awaitSync("app")

				w.store.set("app", `{"a": "1", "empty": "", "unused": "2"}`)
				w.forceSync("app")
				w.awaitSync("app")
				assert.Equal(w, 2, w.store.readsOf("app"))
				assert.Equal(w, 1, w.writes(kind))
			})
		})
	}
}

func TestASaltedTemplateDoesNotChurn(t *testing.T) {
	forEachKind(t, func(w *world, kind targetKind) {
		w.store.set("app", `{"password": "hunter2"}`)
		w.declare("app", kind, `template: {data: {login: '{{ htpasswd "admin" .password }}', salt: "{{ randAlphaNum 20 }} {{ now }}"}}`, "refreshInterval: 1s")
		es := w.awaitSync("app")
		first := w.keys(kind)

		w.awaitRefreshes(1)
		w.restart()
		w.awaitRefreshes(1)
		require.Equal(w, first, w.keys(kind))
		assert.Equal(w, 1, w.writes(kind))
		assert.NotEmpty(w, es.Status.Fingerprints.Inputs)

		w.forceSync("app")
		w.awaitSync("app")
		forced := w.keys(kind)
		assert.NotEqual(w, first["salt"], forced["salt"])

		w.store.set("app", `{"password": "hunter3"}`)
		w.eventually(func(t *assert.CollectT) { assert.NotEqual(t, forced["login"], w.keys(kind)["login"]) })
	})
}

func TestFingerprintsNeedTheKey(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.store.set("app", `{"a": "1"}`)
	w.declare("app", secret, "")
	before := w.awaitSync("app").Status.Fingerprints

	w.delete("v1", "Secret", fingerprint.SecretName)
	w.restart()
	w.await("app", func(t *assert.CollectT, es *v1.ExternalSecret) {
		assert.NotEqual(t, before.Target, es.Status.Fingerprints.Target)
	})
	assert.Equal(t, 1, w.store.readsOf("app"), "a lost key is no drift")
}

func TestARefreshRestoresALabelThatNeededNoWriteAtFirst(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.apply(`{apiVersion: v1, kind: Secret, metadata: {name: app, labels: {team: blue}}}`)
	w.store.set("app", `{"a": "1"}`)
	w.declare("app", secret, "template: {metadata: {labels: {team: blue}}}", "refreshInterval: 1s")
	w.awaitSync("app")

	w.patch("v1", "Secret", "app", "{metadata: {labels: {team: null}}}")
	w.eventually(func(t *assert.CollectT) { assert.Equal(t, "blue", w.get(secret, "app").GetLabels()["team"]) })
}

func TestAOnceOnlyExternalSecretRecoversWithoutReading(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.store.set("app", `{"a": "1"}`)
	w.declare("app", secret, "", "refreshPolicy: CreatedOnce")
	w.awaitSync("app")

	w.declare("app", secret, "", "refreshPolicy: CreatedOnce", "syncWindows: {kind: deny, windows: [{schedule: nonsense, duration: 1h}]}")
	w.awaitFailure("app", "spec.syncWindows.windows[0].schedule")
	w.declare("app", secret, "", "refreshPolicy: CreatedOnce")
	w.awaitReady("app")
	assert.Equal(t, 1, w.store.readsOf("app"))
}
