package externalsecret_test

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/api/generators/v1alpha1"
	"inlay.dev/inlay/internal/secrets/generators"
	"inlay.dev/inlay/internal/secrets/generators/vaultdynamic"
	"inlay.dev/inlay/pkg/providers"
)

const generatorsAPI = "generators.external-secrets.io/v1alpha1"

func (w *world) generator(kind, name, spec string) {
	w.Helper()
	w.apply(fmt.Sprintf("{apiVersion: %s, kind: %s, metadata: {name: %s}, spec: %s}", generatorsAPI, kind, name, spec))
}

func from(kind, name string, keep bool) string {
	return fmt.Sprintf("{sourceRef: {generatorRef: {kind: %s, name: %s, keep: %t}}}", kind, name, keep)
}

func TestGenerators(t *testing.T) {
	w := newWorld(t, clusterWide, withoutRetries)
	w.generator("UUID", "id", "{}")
	w.generator("ClusterGenerator", w.namespace, "{kind: Password, generator: {passwordSpec: {length: 9, secretKeys: [shared]}}}")
	w.declare("app", secret, "", fmt.Sprintf("dataFrom: [%s, %s, %s]", from("UUID", "id", false), from("ClusterGenerator", w.namespace, false), from("Password", "late", false)))
	w.awaitFailure("app", "spec.dataFrom[2]", "Password "+w.namespace+"/late does not exist")

	w.generator("Password", "late", "{length: 12}")
	w.awaitSync("app")
	first := w.keys(secret)
	assert.Len(t, first["uuid"], 36)
	assert.Len(t, first["shared"], 9)
	assert.Len(t, first["password"], 12)

	w.generator("Password", "late", "{length: 13}")
	w.settle(secret)
	w.restart()
	w.settle(secret)
	assert.Equal(t, first, w.keys(secret), "neither an edit of the generator nor a restart starts a read")

	w.forceSync("app")
	w.awaitSync("app")
	assert.Len(t, w.keys(secret)["password"], 13)

	w.declare("app", secret, "", "dataFrom: ["+from("QuayAccessToken", "registry", false)+"]")
	w.awaitFailure("app", "spec.dataFrom[0]", "QuayAccessToken: Inlay does not have this generator")
}

func TestAKeptPasswordStaysWhileOtherKeysRefresh(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.generator("Password", "db", "{}")
	w.store.set("app", `{"host": "a"}`)
	kept := from("Password", "db", true)
	w.declare("app", secret, "", fmt.Sprintf("dataFrom: [%s, %[1]s]", kept))
	w.awaitFailure("app", "spec.dataFrom[1]", "spec.dataFrom[0] keeps this generator's output too")

	w.generator("Password", "admin", "{}")
	again := `{sourceRef: {generatorRef: {kind: Password, name: admin, keep: true}}, rewrite: [{regexp: {source: password, target: admin}}]}`
	w.declare("app", secret, "", fmt.Sprintf("dataFrom: [{extract: {key: app}}, %s, %s]", kept, again))
	es := w.awaitSync("app")
	want := w.keys(secret)
	require.NotEqual(t, want["password"], want["admin"])

	w.store.set("app", `{"host": "b"}`)
	want["host"] = "b"
	w.restart()
	w.declare("app", secret, "", fmt.Sprintf("dataFrom: [%s, %s, {extract: {key: app}}]", again, kept))
	w.awaitKeys(secret, want)
	w.delete("v1", "Secret", "app")
	w.awaitKeys(secret, want)

	var holders corev1.SecretList
	require.NoError(t, cluster.Client.List(t.Context(), &holders, client.InNamespace(w.namespace), client.MatchingFields{"type": "inlay.dev/generator-output"}))
	require.Len(t, holders.Items, 2)
	w.stop()
	for _, holder := range holders.Items {
		assert.True(t, metav1.IsControlledBy(&holder, es))
		w.delete("v1", "Secret", holder.Name)
	}
	w.put(secret, holders.Items[0].Name, foreign)
	w.start()
	w.forceSync("app")
	w.awaitFailure("app", holders.Items[0].Name+" exists")

	w.delete("v1", "Secret", holders.Items[0].Name)
	w.forceSync("app")
	w.awaitSync("app")
	assert.Equal(t, want, w.keys(secret), "what was kept is recovered from the target")
	w.stop()
	w.deleteKept()
	w.delete("v1", "Secret", "app")
	w.start()
	w.eventually(func(t *assert.CollectT) { assert.Len(t, w.keys(secret), 3) })
	assert.NotEqual(t, want["password"], w.keys(secret)["password"], "deleting both gives new values")
}

// leases numbers the dynamic secrets that it gives. The Vault provider's own tests cover the real ones.
type leases struct {
	vaultdynamic.Generator
	lifetime time.Duration
	mutex    sync.Mutex
	revoked  []bool
}

func (l *leases) install(w *world) { w.options.Generators[2] = l }

func (l *leases) Generate(ctx context.Context, settings v1alpha1.GeneratorSpec, caller generators.Caller) (providers.Generated, error) {
	if _, err := providers.SecretValue(ctx, caller.Credentials, *settings.VaultDynamicSecretSpec.Provider.Auth.TokenSecretRef); err != nil {
		return providers.Generated{}, err
	}
	l.mutex.Lock()
	defer l.mutex.Unlock()
	number := len(l.revoked)
	l.revoked = append(l.revoked, false)
	return providers.Generated{Data: map[string][]byte{"lease": []byte(strconv.Itoa(number))}, Lifetime: l.lifetime, Revoke: func(context.Context) error {
		l.mutex.Lock()
		defer l.mutex.Unlock()
		l.revoked[number] = true
		return nil
	}}, nil
}

func (l *leases) state() []bool {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	return slices.Clone(l.revoked)
}

func newLeaseWorld(t *testing.T, lifetime time.Duration) (*world, *leases) {
	t.Parallel()
	issued := &leases{lifetime: lifetime}
	w := newWorld(t, issued.install, withoutRetries)
	w.stop()
	w.put(secret, "token", keys{"token": "t"})
	w.generator("VaultDynamicSecret", "db", `{path: db/creds/app, provider: {server: "http://vault", auth: {tokenSecretRef: {name: token, key: token, namespace: elsewhere}}}}`)
	w.start()
	return w, issued
}

func TestADynamicSecretIsReplacedBeforeItsLeaseEnds(t *testing.T) {
	for _, keep := range []bool{false, true} {
		t.Run(fmt.Sprint("keep ", keep), func(t *testing.T) {
			w, issued := newLeaseWorld(t, 1500*time.Millisecond)
			w.declare("app", secret, "", "refreshPolicy: CreatedOnce", "dataFrom: ["+from("VaultDynamicSecret", "db", keep)+"]")
			w.awaitSync("app")
			w.stop()
			before := w.keys(secret)
			w.start()
			w.eventually(func(t *assert.CollectT) { assert.NotEqual(t, before, w.keys(secret)) })
			assert.False(t, issued.state()[0], "pods may still be using the old one")
		})
	}
}

func TestAFailureSaysThatTheCredentialHasExpired(t *testing.T) {
	w, _ := newLeaseWorld(t, 1500*time.Millisecond)
	dynamic := "dataFrom: [" + from("VaultDynamicSecret", "db", false) + "]"
	w.declare("app", secret, "", dynamic)
	w.awaitSync("app")
	w.declare("app", secret, `template: {data: {a: "{{ .absent }}"}}`, dynamic)
	w.awaitFailure("app", `no key "absent"`, "; the generated credential in the target expired at 20")
}

func TestALeaseIsRevokedOnlyIfItReachesNoTarget(t *testing.T) {
	w, issued := newLeaseWorld(t, time.Hour)
	dynamic := "dataFrom: [" + from("VaultDynamicSecret", "db", false) + "]"
	w.declare("app", widget, literal("spec.code", "x{{ .lease }}"), dynamic)
	w.awaitFailure("app", "spec.target: writing")
	// A retry may be under way, with a lease that it has yet to revoke.
	w.stop()
	require.NotEmpty(t, issued.state())
	assert.NotContains(t, issued.state(), false)

	failed := len(issued.state())
	w.beforeFirstWrite(secret, func() { w.put(secret, "app", keys{"lease": "theirs"}) })
	w.declare("app", secret, "", dynamic)
	w.start()
	es := w.awaitSync("app")
	w.settle(secret)
	assert.Equal(t, []bool{false}, issued.state()[failed:], "one read, although the write took two attempts")
	assert.WithinDuration(t, es.Status.RefreshTime.Add(40*time.Minute), es.Status.RenewalTime.Time, 5*time.Minute)

	w.declare("app", secret, "updatePolicy: IfNotExists", dynamic)
	assert.Nil(t, w.awaitSync("app").Status.RenewalTime, "nothing can be replaced")
	assert.Equal(t, []bool{false}, issued.state()[failed:], "so none is asked for")
}

func TestALeaseStaysIfItsWriteWasStoredButNotAnswered(t *testing.T) {
	w, issued := newLeaseWorld(t, time.Hour)
	w.loseAnswer(`^POST \S+/secrets`)
	w.declare("app", secret, "", "dataFrom: ["+from("VaultDynamicSecret", "db", false)+"]")
	w.awaitEvent("app", v1.EventUpdateFailed)
	assert.False(t, issued.state()[0])
}

func TestAGeneratorOfAnotherClassIsLeftAlone(t *testing.T) {
	w, issued := newLeaseWorld(t, 0)
	w.stop()
	w.patch(generatorsAPI, "VaultDynamicSecret", "db", "{spec: {controller: other}}")
	w.declare("app", secret, "", "dataFrom: ["+from("VaultDynamicSecret", "db", false)+"]")
	w.start()
	w.settle(secret)
	assert.Empty(t, issued.state())

	w.patch(generatorsAPI, "VaultDynamicSecret", "db", "{spec: {controller: null}}")
	assert.Equal(t, v1.ReasonSecretSynced, w.awaitSync("app").Status.Conditions.Ready().Reason)
}

func TestARenamedGeneratorKeepsItsValueOrIsHeld(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	declare := func(generator, target string) {
		w.generator("Password", generator, "{}")
		w.declare("app", secret, target, "dataFrom: ["+from("Password", generator, true)+"]")
	}
	declare("old", "")
	w.awaitSync("app")
	first := w.keys(secret)
	declare("new", "")
	w.awaitSync("app")
	assert.Equal(t, first, w.keys(secret))

	w.annotate("app", v1.AnnotationRegenerate)
	w.awaitSync("app")
	second := w.keys(secret)
	require.NotEqual(t, first, second)
	declare("old", "")
	w.awaitSync("app")
	assert.Equal(t, second, w.keys(secret), "what was kept under that name is out of date")

	const hashed = `template: {data: {hash: "{{ .password | sha256sum }}"}}`
	declare("old", hashed)
	w.awaitSync("app")
	hash := w.keys(secret)
	declare("third", hashed)
	w.awaitHold("app", "cannot be recovered")
	assert.Equal(t, hash, w.keys(secret))
}
