package externalsecret_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/internal/remote/expiry"
	"inlay.dev/inlay/internal/testenv/vaulttest"
)

// dynamicWorld has the generator "db", on a path of a real Vault.
func dynamicWorld(t *testing.T, vault *vaulttest.Server, method, path string) *world {
	w := newWorld(t)
	w.put(secret, "token", keys{"token": vaulttest.RootToken})
	w.generator("VaultDynamicSecret", "db", fmt.Sprintf(`{method: %s, path: %s, provider: {server: %q, auth: {tokenSecretRef: {name: token, key: token}}}}`, method, path, vault.Address))
	return w
}

func dynamic(keep bool) string { return "dataFrom: [" + from("VaultDynamicSecret", "db", keep) + "]" }

// editStatus changes the status of "app" while the controller is stopped.
func (w *world) editStatus(edit func(*v1.ExternalSecretStatus)) {
	w.Helper()
	es := w.awaitSync("app")
	w.stop()
	require.NoError(w, cluster.Client.Get(w.Context(), client.ObjectKeyFromObject(es), es))
	edit(&es.Status)
	require.NoError(w, cluster.Client.Status().Update(w.Context(), es))
	w.start()
}

func TestDynamicSecretsWithNoLease(t *testing.T) {
	t.Parallel()
	vault, err := vaulttest.Start()
	require.NoError(t, err)
	t.Cleanup(vault.Stop)
	const renamed = "template: {data: {tls.crt: '{{ .certificate }}', tls.key: '{{ .private_key }}'}}"

	t.Run("a certificate is replaced before it ends", func(t *testing.T) {
		t.Parallel()
		w := dynamicWorld(t, vault, "POST", vault.CertificateRole(t, "4s"))
		w.declare("app", secret, renamed, "refreshPolicy: CreatedOnce", dynamic(true))
		values := w.awaitSync("app").Status.LastSync.Generators[0]
		assert.False(t, values.RenewalTime.After(values.ExpiryTime.Time))
		first := w.keys(secret)
		w.eventually(func(t *assert.CollectT) { assert.NotEqual(t, first, w.keys(secret)) })
	})

	for name, c := range map[string]struct {
		keep   bool
		forget func(*v1.ExternalSecretStatus)
	}{
		"an upgrade":           {false, withoutLastSync},
		"an upgrade with keep": {true, withoutLastSync},
		"a restore":            {false, func(status *v1.ExternalSecretStatus) { *status = v1.ExternalSecretStatus{} }},
	} {
		t.Run(name+" keeps a certificate, and finds its end", func(t *testing.T) {
			t.Parallel()
			w := dynamicWorld(t, vault, "POST", vault.CertificateRole(t, "3h"))
			w.declare("app", secret, renamed, "refreshPolicy: CreatedOnce", dynamic(c.keep))
			w.awaitSync("app")
			first := w.keys(secret)
			end := expiry.OfCertificate([]byte(first["tls.crt"])).Until
			w.editStatus(c.forget)
			w.await("app", func(t *assert.CollectT, es *v1.ExternalSecret) {
				require.NotNil(t, es.Status.RenewalTime)
				assert.WithinDuration(t, end.Add(-time.Hour), es.Status.RenewalTime.Time, time.Minute)
			})
			w.settle(secret)
			assert.Equal(t, first, w.keys(secret))
		})
	}

	for name, c := range map[string]struct {
		template, policy string
	}{
		"with all keys":      {policy: "refreshInterval: 1s"},
		"inside a document":  {template: "template: {data: {all: '{{ toJson . }}', minutes: '{{ mul .ttl 60 }}'}}", policy: "refreshInterval: 1s"},
		"beside a salt":      {template: "template: {data: {ttl: '{{ .ttl }}', hash: '{{ randAlpha 9 }}{{ .password }}'}}", policy: "refreshInterval: 1s"},
		"after a force-sync": {policy: "refreshPolicy: OnChange"},
	} {
		t.Run("a countdown is no change "+name, func(t *testing.T) {
			t.Parallel()
			path := vault.StaticRole(t, "1h")
			w := dynamicWorld(t, vault, "GET", path)
			w.declare("app", secret, c.template, c.policy, dynamic(false))
			es := w.awaitSync("app")
			assert.WithinDuration(t, time.Now().Add(time.Hour), es.Status.RenewalTime.Time, 5*time.Minute)
			first := w.get(secret, "app")
			forced := func() {
				if strings.Contains(c.policy, "OnChange") {
					w.patch("external-secrets.io/v1", "ExternalSecret", "app", fmt.Sprintf("{metadata: {annotations: {force-sync: '%d'}}}", time.Now().Unix()))
				}
			}
			// The fourth sync is more than a second after the first.
			w.eventually(func(t *assert.CollectT) {
				forced()
				assert.GreaterOrEqual(t, w.total("externalsecret_sync_calls_total"), 4.0)
			})
			assert.Equal(t, first, w.get(secret, "app"))

			vault.Write(t, strings.Replace(path, "static-cred", "rotate-role", 1), nil)
			w.eventually(func(t *assert.CollectT) {
				forced()
				assert.NotEqual(t, secret.keysOf(first), w.keys(secret))
			})
		})
	}

	t.Run("a rotation is followed under any policy", func(t *testing.T) {
		t.Parallel()
		w := dynamicWorld(t, vault, "GET", vault.StaticRole(t, "5s"))
		w.declare("app", secret, "", "refreshPolicy: CreatedOnce", dynamic(true))
		w.awaitSync("app")
		first, next := w.keys(secret), keys{}
		w.eventually(func(t *assert.CollectT) {
			next = w.keys(secret)
			assert.NotEqual(t, first, next)
		})
		assert.NotEqual(t, first["password"], next["password"], "the first write is that of a new password")
	})
}

// withoutLastSync leaves what External Secrets Operator records.
func withoutLastSync(status *v1.ExternalSecretStatus) {
	*status = v1.ExternalSecretStatus{SyncedResourceVersion: status.SyncedResourceVersion, RefreshTime: status.RefreshTime, Binding: status.Binding, Conditions: status.Conditions}
}
