package pushsecret_test

import (
	"errors"
	"fmt"
	"strings"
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
	w.await("app", v1.ReasonHeld, "before ExternalSecret source has read it")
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

func TestWhatIsMadeFromARotatedValueIsPushedBesideIt(t *testing.T) {
	for name, pushes := range map[string]string{"whole": entry("", "app", ""), "a property": entry("url", "app", "url")} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, pulls)
			w.pull(extracts + `, target: {template: {mergePolicy: Merge, data: {url: "db://{{ .user }}"}}}`)
			w.declare("app", data(pushes))
			w.awaitStored("app", fields{"user": "admin", "password": planted, "url": "db://admin"})
			w.awaitSynced("app")
			w.put("app", fields{"user": "root", "password": planted, "url": "db://admin"}, false)
			w.reread()
			w.awaitStored("app", fields{"user": "root", "password": planted, "url": "db://root"})
		})
	}
}

func TestWhatComesFromAnotherKeyIsPushedBesideWhatIsPulled(t *testing.T) {
	const readsHost = "data: [{secretKey: host, remoteRef: {key: ~/other, property: host}}], "
	for name, specs := range map[string][2]string{
		"two extracts": {extractsTwo, "host"},
		"data":         {readsHost + extracts, "host"},
		"a template":   {readsHost + extracts + `, target: {template: {mergePolicy: Merge, data: {url: "{{ .host }}{{ trunc 0 .user }}"}}}`, "url"},
		"templateFrom": {readsHost + extracts + `, target: {template: {mergePolicy: Merge, templateFrom: [{literal: "url: {{ .host }}"}]}}`, "url"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, pulls)
			w.put("other", fields{"host": "old"}, false)
			w.pull(specs[0])
			w.declare("app")
			w.awaitSynced("app")
			w.put("other", fields{"host": "new"}, false)
			w.reread()
			w.awaitStored("app", fields{"user": "admin", "password": planted, "host": "new", specs[1]: "new"})
		})
	}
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

func (w *world) setPassword(value string) {
	w.Helper()
	patch := fmt.Appendf(nil, `{"stringData": {"password": %q}}`, value)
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
				w.setPassword(value)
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
			w.setPassword("secret")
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

func TestWhatAnExternalSecretMakesOfAnEntryDoesNotReplaceIt(t *testing.T) {
	const encodes = `, target: {template: {mergePolicy: Merge, data: {password: "{{ .password | b64enc }}"}}}`
	const (
		literal = `, target: {template: {mergePolicy: Merge, templateFrom: [{literal: "password: {{ .password | b64enc }}"}]}}`
		ranges  = `, target: {template: {templateFrom: [{literal: "{{ range $k, $v := . }}{{ $k }}: {{ upper $v }}\n{{ end }}"}]}}`
		swaps   = "data: [{secretKey: user, remoteRef: {key: ~/app, property: password}}, {secretKey: password, remoteRef: {key: ~/app, property: user}}]"
		renames = `dataFrom: [{extract: {key: ~/app}, rewrite: [{regexp: {source: ^user$, target: x}}, {regexp: {source: ^password$, target: user}}, {regexp: {source: ^x$, target: password}}]}]`
	)
	whole := data(entry("", "app", ""))
	for name, specs := range map[string][3]string{
		"templateFrom":       {extracts, extracts + literal, pushesBoth},
		"a range":            {extracts, extracts + ranges, pushesBoth},
		"a rewrite":          {extracts, renames, pushesBoth},
		"swapped properties": {readsBoth, swaps, pushesBoth},
		"swapped in a whole": {readsBoth, swaps, whole},
		"two reads, whole":   {readsBoth, readsBoth + encodes, whole},
		"beside another key": {extractsTwo, extractsTwo + encodes, whole},
		"both templates":     {extracts, extracts + encodes, data(entry("copy", "app", "password")) + `, template: {data: {copy: "{{ .password }}"}}`},
		"a template":         {readsBoth, readsBoth + encodes, pushesBoth},
		"one over the whole": {extracts, extracts + encodes, whole},
		"one over extract":   {extracts, extracts + encodes, pushesBoth},
		"a wrong property":   {readsBoth, strings.Replace(readsBoth, "property: password", "property: user", 1), pushesBoth},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, pulls)
			w.put("other", fields{"user": "admin"}, false)
			w.pull(specs[0])
			w.declare("app", specs[2])
			w.awaitSynced("app")
			w.apply("ExternalSecret", "source", "spec: {secretStoreRef: {name: reader}, "+specs[1]+"}")
			w.await("app", v1.ReasonHeld, "what the ExternalSecret has made of it")
			w.apply("ExternalSecret", "source", "spec: {secretStoreRef: {name: reader}, "+specs[0]+"}")
			w.await("app", pushv1.ReasonSynced)
			assert.Equal(t, 1, w.version("app"))
		})
	}
}
