package pushsecret_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	pushv1 "inlay.dev/inlay/api/externalsecrets/v1alpha1"
	"inlay.dev/inlay/pkg/providers"
)

const echoHold = "would lose a value for which nobody has set a new one"

var (
	whole   = data(entry("", "app", ""))
	encodes = renders("password", "{{ .password | b64enc }}")
)

func renders(key, template string) string {
	return fmt.Sprintf(", target: {template: {mergePolicy: Merge, data: {%s: %q}}}", key, template)
}

func (w *world) repull(spec string) {
	w.Helper()
	w.apply("ExternalSecret", "source", "spec: {secretStoreRef: {name: reader}, "+spec+"}")
}

// retryHeld returns once the PushSecret has tried its source as it is now, and is still held.
func (w *world) retryHeld() {
	w.Helper()
	// The first try may have begun before the cache had the source.
	for range 2 {
		w.annotate("PushSecret", "app", "example.com/note", "")
		w.Eventually(func(t *assert.CollectT) {
			var ps pushv1.PushSecret
			require.NoError(t, cluster.Client.Get(w.Context(), client.ObjectKey{Namespace: w.namespace, Name: "app"}, &ps))
			assert.Equal(t, ps.SyncVersion(), ps.Status.ObservedVersion)
			assert.Equal(t, v1.ReasonHeld, ps.Status.Conditions.Ready().Reason)
		})
	}
}

func TestWhatAnExternalSecretMakesOfAnEntryDoesNotReplaceIt(t *testing.T) {
	const (
		literal = `, target: {template: {mergePolicy: Merge, templateFrom: [{literal: "password: {{ .password | b64enc }}"}]}}`
		ranges  = `, target: {template: {templateFrom: [{literal: "{{ range $k, $v := . }}{{ $k }}: {{ upper $v }}\n{{ end }}"}]}}`
		swaps   = "data: [{secretKey: user, remoteRef: {key: ~/app, property: password}}, {secretKey: password, remoteRef: {key: ~/app, property: user}}]"
		renames = `dataFrom: [{extract: {key: ~/app}, rewrite: [{regexp: {source: ^user$, target: x}}, {regexp: {source: ^password$, target: user}}, {regexp: {source: ^x$, target: password}}]}]`
	)
	for name, specs := range map[string][3]string{
		"a mistyped index":   {extracts, extracts + renders("password", `{{ index . "passwd" }}`), pushesBoth},
		"another property":   {extracts, extracts + renders("password", "{{ .user }}"), pushesBoth},
		"a second extract":   {extracts, "dataFrom: [{extract: {key: ~/app}}, {extract: {key: ~/clash}}]", whole},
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
			w.put("clash", fields{"password": "other"}, false)
			w.pull(specs[0])
			w.declare("app", specs[2])
			w.awaitSynced("app")
			w.repull(specs[1])
			w.await("app", v1.ReasonHeld, echoHold)
			w.repull(specs[0])
			w.await("app", pushv1.ReasonSynced)
			assert.Equal(t, 1, w.version("app"))
		})
	}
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
			w.repull(extracts + renders("url", "db://{{ .user }}?ssl"))
			w.awaitStored("app", fields{"user": "root", "password": planted, "url": "db://root?ssl"})

			for _, mistake := range []string{"{{ .url }}x", `{{ index . "usr" }}`} {
				w.repull(extracts + renders("url", mistake))
				w.await("app", v1.ReasonHeld, echoHold)
				w.repull(extracts + renders("url", "db://{{ .user }}?ssl"))
				w.awaitSynced("app")
			}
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

func TestAnEditOfAnotherKeyEndsNoHold(t *testing.T) {
	for name, specs := range map[string][2]string{
		"whole":         {extracts + encodes, whole},
		"properties":    {extracts + encodes, pushesBoth},
		"a dropped key": {extracts + `, target: {template: {data: {user: "{{ .user }}"}}}`, whole},
		"a renamed key": {"dataFrom: [{extract: {key: ~/app}, rewrite: [{regexp: {source: ^password$, target: pw}}]}]", whole},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, pulls)
			w.pull(extracts)
			w.declare("app", specs[1])
			w.awaitSynced("app")
			w.repull(specs[0])
			w.await("app", v1.ReasonHeld, echoHold)
			w.setKey("user", "edited")
			w.retryHeld()
			assert.Equal(t, 1, w.version("app"))
		})
	}
}

func TestARotationOfAnotherPropertyEndsNoHold(t *testing.T) {
	w := newWorld(t, pulls)
	w.pull(extracts)
	w.declare("app")
	w.awaitSynced("app")
	w.repull(extracts + renders("password", "{{ .user }}:{{ .password }}"))
	w.await("app", v1.ReasonHeld, echoHold)
	rotated := fields{"user": "root", "password": planted}
	w.put("app", rotated, false)
	w.reread()
	w.awaitSource("user", "root")
	w.retryHeld()
	assert.Equal(t, rotated, w.stored("app"))
}

func TestWhatIsMadeFromAnEditedKeyFollowsIt(t *testing.T) {
	w := newWorld(t, pulls)
	w.pull(extracts + renders("url", "db://{{ .user }}"))
	w.declare("app")
	w.awaitStored("app", fields{"user": "admin", "password": planted, "url": "db://admin"})
	w.awaitSynced("app")
	w.setKey("user", "root")
	w.awaitStored("app", fields{"user": "root", "password": planted, "url": "db://root"})
}

func TestWhatIsMadeFromOthersFollowsThemInANewCluster(t *testing.T) {
	w := newWorld(t, pulls)
	w.pull(extracts + renders("url", "db://{{ .user }}"))
	w.put("app", fields{"user": "admin", "password": planted, "url": "db://admin"}, false)
	w.declare("app")
	w.awaitSynced("app")
	w.restart()
	w.put("app", fields{"user": "root", "password": planted, "url": "db://admin"}, false)
	w.reread()
	w.awaitStored("app", fields{"user": "root", "password": planted, "url": "db://root"})
}

func TestAKeyThatIsRemovedFromTheSecretIsPutBack(t *testing.T) {
	w := newWorld(t, pulls)
	w.pull(extracts)
	w.declare("app")
	w.awaitSynced("app")
	require.NoError(t, cluster.Client.Patch(t.Context(), w.object("Secret", "source", ""), client.RawPatch(types.MergePatchType, []byte(`{"data": {"password": null}}`))))
	w.awaitSource("password", planted)
	w.touch("app")
	assert.Equal(t, 1, w.version("app"))
}

func TestSwappedPropertiesOfAPushSecretAreHeld(t *testing.T) {
	w := newWorld(t, pulls)
	w.pull(extracts)
	w.declare("app", pushesBoth)
	w.awaitSynced("app")
	w.declare("app", data(entry("user", "app", "password"), entry("password", "app", "user")))
	w.await("app", v1.ReasonHeld, echoHold)
	assert.Equal(t, 1, w.version("app"))

	w.confirm("app")
	w.awaitSynced("app")
	w.reread()
	w.awaitSource("password", "admin")
	w.await("app", v1.ReasonHeld, echoHold)
	assert.Equal(t, 2, w.version("app"))
}

func TestAnEditOfTheSecretDoesNotVouchForAMistakeInThePushSecret(t *testing.T) {
	for name, mistake := range map[string][]string{
		"a wrong key": {data(entry("user", "app", "password"))},
		"a template":  {data(entry("password", "app", "password")), `template: {data: {password: "{{ .user }}:{{ .password }}"}}`},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, pulls)
			w.pull(extracts)
			w.declare("app", data(entry("password", "app", "password")))
			w.awaitSynced("app")
			w.declare("app", mistake...)
			w.await("app", v1.ReasonHeld, echoHold)
			w.setKey("user", "edited")
			w.retryHeld()
			assert.Equal(t, 1, w.version("app"))
		})
	}
}

func TestAHoldOutlastsItsExternalSecret(t *testing.T) {
	const orphans = ", target: {creationPolicy: Orphan"
	w := newWorld(t, pulls)
	w.pull(extracts + orphans + "}")
	w.declare("app")
	w.awaitSynced("app")
	w.repull(extracts + orphans + `, template: {mergePolicy: Merge, data: {password: "x{{ .password }}"}}}`)
	w.await("app", v1.ReasonHeld, echoHold)
	w.remove("ExternalSecret", "source")
	w.awaitGone("ExternalSecret", "source")
	w.setKey("user", "edited")
	w.retryHeld()
	assert.Equal(t, 1, w.version("app"))
}

func TestAnEditBackToThePulledValueIsPushed(t *testing.T) {
	w := newWorld(t, pulls)
	w.pull(extracts + ", refreshPolicy: CreatedOnce, target: {creationPolicy: Orphan}")
	w.declare("app")
	w.awaitSynced("app")
	for _, value := range []string{"renewed", planted} {
		w.setKey("password", value)
		w.awaitStored("app", fields{"user": "admin", "password": value})
	}
}

// backUp gives a function that makes the Secret anew as it is now.
func (w *world) backUp() (restore func()) {
	w.Helper()
	backup := w.find("Secret", "source")
	backup.SetManagedFields(nil)
	backup.SetResourceVersion("")
	return func() {
		w.Helper()
		w.remove("Secret", "source")
		require.NoError(w, cluster.Client.Create(w.Context(), backup.DeepCopy(), client.FieldOwner("restore")))
	}
}

func TestARestoredSecretIsNoEdit(t *testing.T) {
	w := newWorld(t, pulls)
	w.pull(extracts + ", refreshPolicy: CreatedOnce, target: {creationPolicy: Orphan}")
	w.declare("app")
	w.awaitSynced("app")
	renew := func(value string) {
		w.setKey("password", value)
		w.awaitStored("app", fields{"user": "admin", "password": value})
		w.awaitSynced("app")
	}
	renew("older")
	restore := w.backUp()
	renew("newer")
	w.Stop(t)
	restore()
	w.start()
	w.await("app", v1.ReasonHeld, echoHold)
	w.setKey("user", "edited")
	w.retryHeld()
	assert.Equal(t, "newer", w.stored("app")["password"])

	w.setKey("user", "admin")
	renew(planted)
}

func TestAMistypedTemplateDoesNotReplaceAGeneratedValue(t *testing.T) {
	const generates = `dataFrom: [{sourceRef: {generatorRef: {apiVersion: generators.external-secrets.io/v1alpha1, kind: Password, name: token}},
		rewrite: [{regexp: {source: password, target: token}}]}, {extract: {key: ~/app}}]`
	w := newWorld(t, pulls)
	w.apply("Password", "token", "spec: {}")
	w.pull(generates)
	w.declare("app", data(entry("token", "app", "token")))
	w.awaitSynced("app")
	token := w.stored("app")["token"]
	require.NotEmpty(t, token)
	w.repull(generates + renders("token", `{{ index . "tokn" }}`))
	w.await("app", v1.ReasonHeld, echoHold)
	assert.Equal(t, token, w.stored("app")["token"])
}

func TestRandomOutputThatIsReadBackIsPushedOnce(t *testing.T) {
	const random = "{{ .user }}{{ randAlphaNum 8 }}"
	for name, specs := range map[string][2]string{
		"of the ExternalSecret": {extracts + renders("token", random), whole},
		"of templateFrom":       {extracts + fmt.Sprintf(", target: {template: {mergePolicy: Merge, templateFrom: [{literal: %q}]}}", "token: "+random), whole},
		"of the PushSecret":     {extracts, fmt.Sprintf("template: {data: {token: %q}}", random)},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, pulls)
			w.pull(specs[0] + ", refreshInterval: 1s")
			w.declare("app", specs[1])
			w.awaitSynced("app")
			pushed := w.stored("app")
			// Two refreshes that begin after the push read the token back.
			for range 3 {
				w.awaitRefresh("source")
			}
			w.touch("app")
			w.awaitSource("token", pushed["token"])
			assert.Equal(t, 2, w.version("app"))
		})
	}
}

func TestAKeyThatIsRemovedInTheStoreDoesNotComeBackWithAnEdit(t *testing.T) {
	w := newWorld(t, pulls)
	w.pull(extracts + ", refreshPolicy: CreatedOnce, target: {creationPolicy: Orphan}")
	w.declare("app")
	w.awaitSynced("app")
	w.put("app", fields{"password": planted}, false)
	w.setKey("password", "edited")
	w.await("app", v1.ReasonHeld, "has another value in the store")
	assert.Equal(t, fields{"password": planted}, w.stored("app"))
}

func TestPushingWhatWasPulledKeepsItsTypes(t *testing.T) {
	for name, pushes := range map[string]string{
		"whole": whole, "properties": data(entry("password", "app", "password"), entry("port", "app", "port"), entry("pool", "app", "pool")),
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, pulls)
			w.pull(extracts)
			const typed = `{"password": %q, "port": 5432, "pool": {"a<b": [true]}}`
			vaultServer.Write(t, "secret/data/"+w.folder+"app", map[string]any{"data": json.RawMessage(fmt.Sprintf(typed, planted))})
			w.reread()
			w.awaitSource("port", "5432")
			w.declare("app", pushes)
			w.awaitSynced("app")
			w.setKey("password", "edited")
			w.Eventually(func(t *assert.CollectT) {
				secret, err := vaultServer.Client.KVv2("secret").Get(w.Context(), w.folder+"app")
				require.NoError(t, err)
				assert.JSONEq(t, fmt.Sprintf(typed, "edited"), string(providers.CompactJSON(secret.Data)))
				assert.Equal(t, 3, secret.VersionMetadata.Version)
			})
		})
	}
}

func TestARestoreOfTheFieldManagersIsNoEdit(t *testing.T) {
	w := newWorld(t, pulls)
	w.pull(extracts + ", refreshPolicy: CreatedOnce, target: {creationPolicy: Orphan}")
	w.declare("app")
	w.awaitSynced("app")
	w.setKey("password", "older")
	w.awaitStored("app", fields{"user": "admin", "password": "older"})
	restore, managers := w.backUp(), w.find("Secret", "source").GetManagedFields()
	for i := range managers {
		managers[i].Time = new(metav1.NewTime(managers[i].Time.Add(-time.Hour)))
	}
	w.setKey("password", "newer")
	w.awaitStored("app", fields{"user": "admin", "password": "newer"})
	w.awaitSynced("app")

	w.Stop(t)
	restore()
	restored := w.find("Secret", "source")
	restored.SetManagedFields(managers)
	require.NoError(t, cluster.Client.Update(t.Context(), restored))
	w.start()
	w.await("app", v1.ReasonHeld, echoHold)
	assert.Equal(t, "newer", w.stored("app")["password"])

	w.setKey("password", "renewed")
	w.awaitStored("app", fields{"user": "admin", "password": "renewed"})
}
