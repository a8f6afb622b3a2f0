package externalsecret_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/internal/testenv/sopstest"
)

const fromTemplates = "template: {templateFrom: [{configMap: {name: templates, items: [{key: url}]}}]}"

func (w *world) putTemplate(scheme string) {
	w.Helper()
	w.put(configMap, "templates", keys{"url": scheme + "://{{ .a }}"})
}

// declareWithTemplate syncs app with one read: the controller knows the template before the ExternalSecret.
func (w *world) declareWithTemplate() *v1.ExternalSecret {
	w.Helper()
	w.stop()
	w.putTemplate("http")
	w.declare("app", secret, fromTemplates)
	w.start()
	return w.awaitSync("app")
}

// useSOPS makes a store called sops, and gives a function that sets the key a of its file.
func (w *world) useSOPS() (rotate func(value string)) {
	w.Helper()
	key := sopstest.NewAgeKey(w)
	w.put(secret, "keys", keys{"a.agekey": key.File})
	w.apply(`{apiVersion: external-secrets.io/v1, kind: SecretStore, metadata: {name: sops},
		spec: {provider: {sops: {keysRef: {name: keys}, source: {configMap: {name: files}}}}}}`)
	return func(value string) {
		w.put(configMap, "files", keys{"app.yaml": key.Encrypt(w, "app.yaml", "a: "+value)})
	}
}

var fromSOPS = []string{"secretStoreRef: {name: sops}", "dataFrom: [{extract: {key: app.yaml}}]"}

func TestATemplateSourceIsWatched(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.store.set("app", `{"a": "1"}`)
	w.declare("app", secret, fromTemplates)
	w.awaitFailure("app", "spec.target.template.templateFrom", "ConfigMap "+w.namespace+"/templates does not exist")

	for _, scheme := range []string{"http", "https"} {
		w.putTemplate(scheme)
		w.awaitKeys(secret, keys{"url": scheme + "://1"})
	}
}

func TestATemplateThatChangedWhileTheControllerWasDownIsRendered(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.store.set("app", `{"a": "1"}`)
	w.declareWithTemplate()

	w.restart()
	// The repair shows that the new process has looked at the ExternalSecret.
	w.patch("v1", "Secret", "app", "{metadata: {ownerReferences: null}}")
	w.eventually(func(t *assert.CollectT) { assert.NotEmpty(t, w.get(secret, "app").GetOwnerReferences()) })
	assert.Equal(t, 1, w.store.readsOf("app"), "a restart alone reads nothing")

	w.stop()
	w.putTemplate("https")
	w.start()
	w.awaitKeys(secret, keys{"url": "https://1"})
}

func TestASOPSFileThatChangedWhileTheControllerWasDownIsRead(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	rotate := w.useSOPS()
	rotate("first")
	w.declare("app", secret, "", fromSOPS...)
	w.awaitKeys(secret, keys{"a": "first"})
	w.awaitSync("app")

	w.stop()
	rotate("second")
	w.start()
	w.awaitKeys(secret, keys{"a": "second"})
}

func TestAChangeWithNoEffectWritesNoStatus(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.store.set("app", `{"a": "1"}`)
	synced := w.declareWithTemplate()

	w.put(configMap, "templates", keys{"of-another": "text"})
	w.awaitReads("app", 2)
	w.settle(secret)
	assert.Equal(t, synced.ResourceVersion, w.awaitSync("app").ResourceVersion)
}

func TestAFirstSyncSharesNoReadFromBeforeTheFileChanged(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.stop()
	rotate, names := w.useSOPS(), []string{"one", "two"}
	rotate("first")
	for _, name := range names {
		w.declare(name, secret, "name: "+name, fromSOPS...)
	}
	// One of them has read the file, and the other waits for its first sync.
	hasRead, rotated := make(chan struct{}), make(chan struct{})
	w.beforeFirstWrite(secret, func() {
		close(hasRead)
		select {
		case <-rotated:
		case <-t.Context().Done():
		}
	})
	w.start()
	<-hasRead
	rotate("second")
	files := v1.ObjectReference{Kind: v1.ConfigMapKind, Namespace: w.namespace, Name: "files"}
	w.eventually(func(t *assert.CollectT) {
		assert.Equal(t, w.get(configMap, "files").GetResourceVersion(), w.connected.Version(w.Context(), files))
	})
	close(rotated)

	for _, name := range names {
		w.eventually(func(t *assert.CollectT) { assert.Equal(t, keys{"a": "second"}, secret.keysOf(w.get(secret, name))) })
	}
}
