package externalsecret_test

import (
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/ssh"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/internal/secrets/generators/fake"
	"inlay.dev/inlay/internal/secrets/generators/github"
	"inlay.dev/inlay/internal/secrets/generators/sshkey"
	"inlay.dev/inlay/internal/testenv/cloudtest"
)

const readsOnce = "refreshPolicy: CreatedOnce"

func newKindsWorld(t *testing.T) *world {
	t.Parallel()
	return newWorld(t, withoutRetries, func(w *world) {
		w.options.Generators = append(w.options.Generators, fake.Generator{}, github.Generator{}, sshkey.Generator{})
	})
}

// githubApp makes the generator called app. Its first token has this lifetime, and the others last an hour.
func (w *world) githubApp(first time.Duration) (issued *atomic.Int32) {
	issued = &atomic.Int32{}
	server := httptest.NewServer(http.HandlerFunc(func(answer http.ResponseWriter, _ *http.Request) {
		number, lifetime := issued.Add(1), time.Hour
		if number == 1 {
			lifetime = first
		}
		cloudtest.Answer(answer, http.StatusCreated, cloudtest.Object{"token": fmt.Sprint("ghs_", number), "expires_at": time.Now().Add(lifetime)})
	}))
	w.Cleanup(server.Close)
	w.generator("GithubAccessToken", "app", fmt.Sprintf(`{url: %q, appID: "1", installID: "2", auth: {privateKey: {secretRef: {name: key, key: pem}}}}`, server.URL))
	return issued
}

func (w *world) githubKey() {
	w.put(secret, "key", keys{"pem": string(pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(cloudtest.Key())}))})
}

func TestATokenIsReplacedBeforeItExpires(t *testing.T) {
	w := newKindsWorld(t)
	issued := w.githubApp(3 * time.Second)
	w.declare("app", secret, "", "refreshInterval: 24h", "dataFrom: ["+from("GithubAccessToken", "app", false)+"]")
	w.awaitFailure("app", "auth.privateKey.secretRef")
	// Nothing retries here, so only the watch of the key can end the failure.
	w.githubKey()
	w.awaitKeys(secret, keys{"token": "ghs_2"})
	w.await("app", func(t *assert.CollectT, es *v1.ExternalSecret) {
		require.NotNil(t, es.Status.RenewalTime)
		assert.WithinDuration(t, time.Now().Add(40*time.Minute), es.Status.RenewalTime.Time, 2*time.Minute)
	})
	assert.EqualValues(t, 2, issued.Load())
}

func TestATakeoverKeepsATokenUntilNearItsEnd(t *testing.T) {
	t.Parallel()
	for age, left := range map[time.Duration]time.Duration{0: 40 * time.Minute, 45 * time.Minute: 10 * time.Minute, 2 * time.Hour: 0} {
		t.Run(age.String(), func(t *testing.T) {
			w := newKindsWorld(t)
			w.stop()
			w.githubKey()
			issued := w.githubApp(time.Hour)
			w.leaveTokenAsESO(age)
			w.start()
			if left == 0 {
				w.awaitKeys(secret, keys{"token": "ghs_1"})
				return
			}
			w.await("app", func(t *assert.CollectT, es *v1.ExternalSecret) {
				require.NotNil(t, es.Status.RenewalTime)
				assert.WithinDuration(t, time.Now().Add(left), es.Status.RenewalTime.Time, 2*time.Minute)
			})
			w.settle(secret)
			assert.Zero(t, w.writes(secret))
			assert.Zero(t, issued.Load())
		})
	}
}

func (w *world) leaveTokenAsESO(age time.Duration) {
	w.apply(`{apiVersion: external-secrets.io/v1, kind: ExternalSecret, metadata: {name: app},
		spec: {refreshPolicy: CreatedOnce, target: {name: app, creationPolicy: Orphan}, dataFrom: [` + from("GithubAccessToken", "app", false) + "]}}")
	target := w.parse(fmt.Sprintf(`{apiVersion: v1, kind: Secret, stringData: {token: e}, metadata: {name: app,
		labels: {reconcile.external-secrets.io/managed: "true"}, annotations: {reconcile.external-secrets.io/data-hash: %q}}}`, sha("map[token:[101]]")))
	require.NoError(w, cluster.Client.Create(w.Context(), target, client.FieldOwner("externalsecrets.external-secrets.io/app")))
	es := &v1.ExternalSecret{}
	require.NoError(w, cluster.Client.Get(w.Context(), client.ObjectKey{Namespace: w.namespace, Name: "app"}, es))
	es.Status = v1.ExternalSecretStatus{
		RefreshTime: new(metav1.NewTime(time.Now().Add(-age))), SyncedResourceVersion: es.SyncVersion(), Binding: v1.Binding{Name: "app"},
		Conditions: v1.Conditions{}.WithReady(metav1.ConditionTrue, "SecretSynced", "secret synced"),
	}
	require.NoError(w, cluster.Client.Status().Update(w.Context(), es))
}

func TestAKeyPairIsNeverMixed(t *testing.T) {
	t.Parallel()
	for _, policy := range []string{"Replace", "IfNotExists"} {
		t.Run(policy, func(t *testing.T) {
			w := newKindsWorld(t)
			w.generator("SSHKey", "deploy", "{keyType: ed25519, comment: shop}")
			w.declare("app", secret, "updatePolicy: "+policy, readsOnce, "dataFrom: ["+from("SSHKey", "deploy", false)+"]")
			w.awaitSync("app")
			first := w.keys(secret)
			w.patch("v1", "Secret", "app", "{data: {publicKey: null}}")
			w.awaitKeys(secret, first)

			w.patch("v1", "Secret", "app", "{data: {privateKey: null}}")
			if policy == "Replace" {
				w.awaitHold("app", "cannot be recovered")
				w.annotate("app", v1.AnnotationConfirm)
			} else {
				w.awaitFailure("app", "only a part of this generator's values")
				w.delete("v1", "Secret", "app")
			}
			w.eventually(func(t *assert.CollectT) { assert.Len(t, w.keys(secret), 2) })
			second := w.keys(secret)
			signer, err := ssh.ParsePrivateKey([]byte(second["privateKey"]))
			require.NoError(t, err)
			assert.Equal(t, strings.TrimSpace(string(ssh.MarshalAuthorizedKey(signer.PublicKey())))+" shop\n", second["publicKey"])
		})
	}
}

func TestAFakesValuesAreReadLikeAStores(t *testing.T) {
	w := newKindsWorld(t)
	w.stop()
	w.generator("Fake", "fixed", `{controller: other, data: {a: "1", b: ""}}`)
	w.declare("app", secret, "", readsOnce, "dataFrom: [{sourceRef: {generatorRef: {kind: Fake, name: fixed}}, rewrite: [{regexp: {source: a, target: c}}]}]")
	w.start()
	w.settle(secret)
	assert.Nil(t, w.get(secret, "app"), "it is of another class")

	w.patch(generatorsAPI, "Fake", "fixed", "{spec: {controller: null}}")
	assert.Empty(t, w.awaitSync("app").Status.LastSync.Generators)
	assert.Equal(t, keys{"c": "1", "b": ""}, w.keys(secret))
	// The loss of a random value would be held.
	w.put(secret, "app", keys{"c": "edited"})
	w.awaitKeys(secret, keys{"c": "1", "b": ""})
}
