package azurekv

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/internal/testenv/cloudtest"
	"inlay.dev/inlay/pkg/providers"
	"inlay.dev/inlay/pkg/providers/providertest"
)

const (
	vaultHost = "team.vault.azure.net"
	pageSize  = 25
)

type fields = cloudtest.Object

// vault plays Key Vault's REST API. It holds bundles by their paths.
type vault map[string]fields

func refuse(w http.ResponseWriter, status int, code, inner string) {
	cloudtest.Answer(w, status, fields{"error": fields{"code": code, "message": "Refused.\r\nSee the docs.", "innererror": fields{"code": inner}}})
}

func (v vault) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	path := strings.Trim(r.URL.Path, "/")
	collection, _, _ := strings.Cut(path, "/")
	switch bundle, found := v[path]; {
	case path == "secrets":
		v.list(w, r)
	case found:
		cloudtest.Answer(w, http.StatusOK, bundle)
	default:
		refuse(w, http.StatusNotFound, map[string]string{"secrets": "Secret", "certificates": "Certificate", "keys": "Key"}[collection]+"NotFound", "")
	}
}

func (v vault) list(w http.ResponseWriter, r *http.Request) {
	var items []fields
	for _, path := range slices.Sorted(maps.Keys(v)) {
		if strings.HasPrefix(path, "secrets/") && strings.Count(path, "/") == 1 {
			items = append(items, fields{"id": "https://" + vaultHost + "/" + path, "tags": v[path]["tags"], "attributes": v[path]["attributes"]})
		}
	}
	start, _ := strconv.Atoi(r.FormValue("$skiptoken"))
	page := fields{"value": items[start:min(start+pageSize, len(items))], "nextLink": nil}
	if start+pageSize < len(items) {
		page["nextLink"] = fmt.Sprintf("https://%s:443/secrets?api-version=%s&$skiptoken=%d", vaultHost, r.FormValue("api-version"), start+pageSize)
	}
	cloudtest.Answer(w, http.StatusOK, page)
}

// azure plays Entra ID, App Service's identity endpoint, and the vault's demand for a token.
type azure struct {
	vault     http.Handler
	challenge string
	lifetime  int

	mutex sync.Mutex
	// logins has each request's form, with its host and tenant under "authority".
	logins []url.Values
}

func (a *azure) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	tenant, endpoint, _ := strings.Cut(strings.TrimPrefix(r.URL.Path, "/"), "/")
	authority := "https://" + r.Host + "/" + tenant
	switch {
	case strings.HasSuffix(endpoint, "openid-configuration"):
		cloudtest.Answer(w, http.StatusOK, fields{"issuer": authority + "/v2.0",
			"authorization_endpoint": authority + "/oauth2/v2.0/authorize", "token_endpoint": authority + "/oauth2/v2.0/token"})
	case endpoint == "oauth2/v2.0/token" && r.FormValue("client_secret") == providertest.Planted:
		cloudtest.Answer(w, http.StatusUnauthorized, fields{"error": "invalid_client", "error_description": "AADSTS7000215: Invalid client secret " + providertest.Planted})
	case endpoint == "oauth2/v2.0/token" || tenant == "msi" && r.ParseForm() == nil:
		r.Form.Set("authority", authority)
		a.mutex.Lock()
		defer a.mutex.Unlock()
		a.logins = append(a.logins, r.Form)
		cloudtest.Answer(w, http.StatusOK, fields{"access_token": "granted", "token_type": "Bearer", "expires_in": cmp.Or(a.lifetime, 3600)})
	case cloudtest.Bearer(r) != "granted":
		w.Header().Set("WWW-Authenticate", cmp.Or(a.challenge, `Bearer authorization="https://login.microsoftonline.com/0000-1111", resource="https://vault.azure.net"`))
		refuse(w, http.StatusUnauthorized, "Unauthorized", "")
	default:
		a.vault.ServeHTTP(w, r)
	}
}

var (
	enabled = fields{"enabled": true, "created": 1700000000}
	samples = vault{
		"secrets/greeting":      {"value": "hello", "attributes": enabled, "tags": fields{"team": "a", "owner": `{"name": "ann"}`}},
		"secrets/greeting/0a1b": {"value": "hi"},
		"secrets/db":            {"value": `{"a.b": "key", "a": {"b": "path"}, "c.d": "dots"}`, "attributes": enabled},
		"secrets/off":           {"attributes": fields{"enabled": false}, "tags": fields{"team": "a"}},
		"certificates/site":     {"cer": []byte("DER"), "attributes": enabled},
		"keys/signing":          {"key": fields{"kid": "id", "kty": "RSA", "key_ops": []string{"sign"}, "n": "_-8", "e": "AQAB"}},
	}
)

// setup is a store that a test adjusts and then opens. At first it logs in with a client secret.
type setup struct {
	v1.AzureKVProvider
	t           *testing.T
	azure       *azure
	address     string
	faults      *providertest.Faults
	credentials providertest.Credentials
}

func newSetup(t *testing.T) *setup { return newSetupBehind(t, providertest.NewFaults(t), samples) }

func newSetupBehind(t *testing.T, faults *providertest.Faults, content vault) *setup {
	s := &setup{t: t, faults: faults, azure: &azure{vault: content}}
	s.address = cloudtest.Route(t, faults.Wrap(s.azure))
	s.VaultURL, s.TenantID = "https://"+vaultHost+"/", "team.example"
	s.AuthSecretRef = &v1.AzureKVAuth{ClientID: s.secret("app\n"), ClientSecret: s.secret("\ufeffpassword\r\n")}
	return s
}

func (s *setup) secret(value string) *v1.SecretKeySelector {
	name := fmt.Sprint("secret-", len(s.credentials.Objects))
	s.credentials.Objects = append(s.credentials.Objects, providertest.Secret(name, map[string]string{"value": value}))
	return &v1.SecretKeySelector{Name: name, Key: "value"}
}

func (s *setup) config() providers.Config {
	config := s.credentials.Config(v1.Provider{AzureKV: &s.AzureKVProvider})
	config.Spec.RetrySettings = &v1.RetrySettings{RetryInterval: "1ms"}
	return config
}

func (s *setup) open() providers.Client {
	s.t.Helper()
	client := providertest.Open(s.t, Provider, s.config())
	require.Empty(s.t, s.faults.Requests(), "opening sends no request")
	return client
}

// refusal gives the error of opening the store.
func (s *setup) refusal() error {
	s.t.Helper()
	_, err := Provider.Open(s.t.Context(), s.config())
	require.ErrorContains(s.t, err, settingsPath)
	require.Empty(s.t, s.faults.Requests())
	return err
}

// greet reads a secret, and gives the latest login.
func (s *setup) greet(client providers.Client) url.Values {
	s.t.Helper()
	value, err := client.Get(s.t.Context(), providers.Ref{Key: "greeting"})
	require.NoError(s.t, err)
	require.Equal(s.t, "hello", string(value))
	require.NotEmpty(s.t, s.azure.logins)
	return s.azure.logins[len(s.azure.logins)-1]
}

// failure gives the error of a read, which must not be one that deletes anything.
func (s *setup) failure() error {
	s.t.Helper()
	_, err := s.open().Get(s.t.Context(), providers.Ref{Key: "greeting"})
	require.Error(s.t, err)
	require.NotErrorIs(s.t, err, providers.ErrNotFound)
	require.NotContains(s.t, err.Error(), providertest.Planted)
	require.NotContains(s.t, err.Error(), "\n")
	return err
}
