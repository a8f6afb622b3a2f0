package vault

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/hashicorp/vault/api"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/internal/testenv/vaulttest"
	"inlay.dev/inlay/pkg/providers/providertest"
)

func TestBadSettingsNameTheirField(t *testing.T) {
	for want, change := range map[string]func(*setup){
		"server: must be a URL":                   func(s *setup) { s.Server = "app:" + providertest.Planted + "@127.0.0.1:8200" },
		"server: must be a URL such":              func(s *setup) { s.Server = "unix://" + t.TempDir() + "/vault.sock" },
		"version: \"2\" is neither":               func(s *setup) { s.Version = "2" },
		"path: \"secret/..\" may not":             func(s *setup) { s.Path = "secret/.." },
		"caBundle: holds no PEM certificate":      func(s *setup) { s.CABundle = []byte("text") },
		"tls: needs both certSecretRef and":       func(s *setup) { s.TLS = &v1.VaultClientTLS{KeySecretRef: s.secret("key")} },
		"headers[\"X-Key\"]: is not a valid":      func(s *setup) { s.Headers = map[string]string{"X-Key": providertest.Planted + "\r\nX-More: 1"} },
		"auth: names no login method":             func(s *setup) { s.Auth = &v1.VaultAuth{} },
		"auth.appRole: needs roleId or roleRef":   func(s *setup) { s.Auth = &v1.VaultAuth{AppRole: &v1.VaultAppRoleAuth{}} },
		"auth.jwt: needs secretRef or":            func(s *setup) { s.Auth = &v1.VaultAuth{JWT: &v1.VaultJWTAuth{}} },
		"auth.cert: needs both clientCert and":    func(s *setup) { s.Auth = &v1.VaultAuth{Cert: &v1.VaultCertAuth{}} },
		"auth.ldap: needs a username":             func(s *setup) { s.Auth = &v1.VaultAuth{LDAP: &v1.VaultPasswordAuth{}} },
		"auth.userPass: \"userpass/login/../x\" ": func(s *setup) { s.Auth = &v1.VaultAuth{UserPass: &v1.VaultPasswordAuth{Username: "../x"}} },
	} {
		store := newSetup(t)
		change(store)
		failure := store.failure()
		assert.True(t, strings.HasPrefix(failure, "spec.provider.vault."+want), "%q does not start with %q", failure, want)
		assert.Empty(t, store.faults.Requests())
	}
}

// withoutNamespaces lets a Vault that has no namespaces answer. The store's faults still see the header.
func (s *setup) withoutNamespaces() {
	proxy := providertest.Proxy(s.t, server.Address, nil)
	s.Server = s.faults.Serve(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		r.Header.Del(api.NamespaceHeaderName)
		proxy.ServeHTTP(w, r)
	}))
}

func TestNamespacesAndHeaders(t *testing.T) {
	enableAuth(t, "approle")
	for want, authNamespace := range map[string]*string{"org/team": nil, "org": new("org"), "": new("")} {
		store := newSetup(t)
		store.withoutNamespaces()
		store.useAppRole(object{})
		store.Namespace, store.Auth.Namespace, store.Headers = "org/team", authNamespace, map[string]string{"x-gateway-key": "open"}
		client := store.open()
		requireGreeting(t, client)
		require.NoError(t, client.Check(t.Context()))
		require.NoError(t, client.Close(t.Context()))

		namespaces := map[string]string{}
		for _, request := range store.faults.Requests() {
			namespaces[request.URL.Path] = request.Header.Get(api.NamespaceHeaderName)
			assert.Equal(t, "open", request.Header.Get("X-Gateway-Key"))
		}
		assert.Equal(t, map[string]string{
			"/v1/secret/data/greeting": "org/team", "/v1/auth/approle/login": want, "/v1/auth/token/lookup-self": want, "/v1/auth/token/revoke-self": want,
		}, namespaces)
	}
}

func TestAReplicaMustHaveSeenTheLogin(t *testing.T) {
	enableAuth(t, "approle")
	for _, test := range []struct {
		readYourWrites, forward bool
		index, inconsistent     string
	}{{forward: true}, {readYourWrites: true, index: "state"}, {readYourWrites: true, forward: true, index: "state", inconsistent: "forward-active-node"}} {
		store := newSetup(t)
		proxy := providertest.Proxy(t, server.Address, nil)
		// Only Vault Enterprise knows these headers, and answers 412 until it has caught up.
		store.Server = store.faults.Serve(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if len(store.faults.Requests()) == 2 {
				w.WriteHeader(http.StatusPreconditionFailed)
				return
			}
			w.Header().Set(api.HeaderIndex, "state")
			r.Header.Del(api.HeaderInconsistent)
			proxy.ServeHTTP(w, r)
		}))
		store.useAppRole(object{})
		store.ReadYourWrites, store.ForwardInconsistent, store.Auth.Namespace = test.readYourWrites, test.forward, new("")
		requireGreeting(t, store.open())
		read := store.requests("/data/")[0]
		assert.Equal(t, test.index, read.Header.Get(api.HeaderIndex))
		assert.Equal(t, test.inconsistent, read.Header.Get(api.HeaderInconsistent))
	}
}

func TestTheEnvironmentServesOnlyStoresThatMayUseIt(t *testing.T) {
	store, decoy := newSetup(t), newSetup(t)
	store.withoutNamespaces()
	for name, value := range map[string]string{
		"VAULT_TOKEN": vaulttest.RootToken, "VAULT_NAMESPACE": "operator", "VAULT_HEADERS": `{"X-Operator":"key"}`, "VAULT_WRAP_TTL": "1m",
		"VAULT_ADDR": decoy.Server, "VAULT_AGENT_ADDR": decoy.Server, "VAULT_PROXY_ADDR": decoy.Server,
	} {
		t.Setenv(name, value)
	}

	store.Auth = &v1.VaultAuth{UserPass: &v1.VaultPasswordAuth{Username: "app", SecretRef: *store.secret("password")}}
	store.failure()
	for _, name := range []string{api.AuthHeaderName, api.NamespaceHeaderName, "X-Operator", "X-Vault-Wrap-TTL"} {
		assert.Empty(t, store.requests("/login")[0].Header.Get(name), name)
	}
	store.Auth = nil
	assert.Regexp(t, "^spec.provider.vault.auth: is not set, .*--allow-ambient-credentials", store.failure())

	store.credentials.AllowAmbient = true
	requireGreeting(t, store.open())
	read := store.requests("/data/")[0]
	assert.Equal(t, "operator", read.Header.Get(api.NamespaceHeaderName))
	assert.Equal(t, "key", read.Header.Get("X-Operator"))
	assert.Empty(t, decoy.faults.Requests())
}

func TestARedirectSaysWhatToDo(t *testing.T) {
	store := newSetup(t)
	store.faults.Set(providertest.Redirected)
	assert.Regexp(t, `^spec.provider.vault.server: redirects to http://127.0.0.1:\d+, .*name the active node`, store.failure())
	assert.Len(t, store.faults.Requests(), 1)
}

func TestRetrySettings(t *testing.T) {
	for _, test := range []struct {
		reason     string
		maxRetries *int32
		fault      providertest.Fault
		requests   int
	}{
		{"two repeats by default", nil, providertest.Broken, 3},
		{"also without an answer", nil, providertest.Dropped, 3},
		{"as many as set", new(int32(4)), providertest.Throttled, 5},
		{"or none", new(int32(0)), providertest.Broken, 1},
		{"a denial will not pass", nil, providertest.Denied, 1},
	} {
		store := newSetup(t)
		store.retry.MaxRetries = test.maxRetries
		store.faults.Set(test.fault)
		store.failure()
		assert.Len(t, store.faults.Requests(), test.requests, test.reason)
	}
	store := newSetup(t)
	store.retry.RetryInterval = "soon"
	assert.Regexp(t, "^spec.retrySettings.retryInterval: ", store.failure())
}

func TestRetryAfter(t *testing.T) {
	throttleOnce := func(retryAfter string) *setup {
		store := newSetup(t)
		store.faults.Answers = map[providertest.Fault]http.HandlerFunc{providertest.Throttled: func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Retry-After", retryAfter)
			w.WriteHeader(http.StatusTooManyRequests)
		}}
		store.faults.Plan(providertest.Throttled, 0, 1)
		return store
	}

	started := time.Now()
	requireGreeting(t, throttleOnce("1").open())
	assert.GreaterOrEqual(t, time.Since(started), time.Second)

	for _, long := range []string{"120", time.Now().Add(time.Hour).UTC().Format(http.TimeFormat)} {
		store := throttleOnce(long)
		client := store.open()
		for range 2 {
			_, err := client.Get(t.Context(), greeting)
			require.ErrorContains(t, err, "the server asked for no requests before")
		}
		assert.Len(t, store.faults.Requests(), 1, "later syncs hold back too")
	}
}
