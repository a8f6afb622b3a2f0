package azurekv

import (
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"inlay.dev/inlay/internal/remote/storehttp"
	"inlay.dev/inlay/internal/testenv/cloudtest"
	"inlay.dev/inlay/pkg/providers"
	"inlay.dev/inlay/pkg/providers/providertest"
)

func TestContract(t *testing.T) {
	content := vault{}
	providertest.Contract{
		Provider: Provider,
		Put: func(_ *testing.T, entry providertest.Entry) {
			content["secrets/"+entry.Name] = fields{"value": entry.JSON(), "tags": entry.Tags, "attributes": enabled}
		},
		Rotate: func(_ *testing.T, entry providertest.Entry) {
			path := "secrets/" + entry.Name
			version := fmt.Sprint(path, "/", len(content))
			content[path] = fields{"id": "https://" + vaultHost + "/" + version, "value": entry.JSON(), "attributes": enabled}
			content[version] = content[path]
		},
		Config: func(t *testing.T, faults *providertest.Faults) providers.Config {
			return newSetupBehind(t, faults, content).config()
		},
		PageSize: pageSize,
	}.Run(t)
}

func TestGet(t *testing.T) {
	for _, c := range []struct {
		reason, want string
		ref          providers.Ref
		useAzureSDK  bool
	}{
		{reason: "a version", ref: providers.Ref{Key: "secret/greeting", Version: "0a1b"}, want: "hi"},
		{reason: "a path wins", ref: providers.Ref{Key: "db", Property: "a.b"}, want: "path"},
		{reason: "a key with dots", ref: providers.Ref{Key: "db", Property: "c.d"}, want: "dots"},
		{reason: "a certificate", ref: providers.Ref{Key: "cert/site"}, want: "DER"},
		{reason: "a key", ref: providers.Ref{Key: "key/signing"}, want: `{"kid":"id","kty":"RSA","key_ops":["sign"],"n":"_-8","e":"AQAB"}`},
		{reason: "a sorted key", ref: providers.Ref{Key: "key/signing"}, useAzureSDK: true, want: `{"e":"AQAB","key_ops":["sign"],"kid":"id","kty":"RSA","n":"_-8"}`},
		{reason: "a member of a key", ref: providers.Ref{Key: "key/signing", Property: "n"}, want: "_-8"},
		{reason: "a member of a sorted key", ref: providers.Ref{Key: "key/signing", Property: "key_ops.0"}, useAzureSDK: true, want: "sign"},
		{reason: "what follows the name is ignored", ref: providers.Ref{Key: "secret/greeting/0a1b"}, want: "hello"},
		{reason: "times", ref: providers.Ref{Key: "cert/site", Metadata: true}, want: `{"attribute.created":"2023-11-14T22:13:20Z"}`},
		{reason: "no times", ref: providers.Ref{Key: "cert/site", Metadata: true}, useAzureSDK: true, want: `{}`},
		{reason: "a part of a tag", ref: providers.Ref{Key: "greeting", Metadata: true, Property: "owner.name"}, want: "ann"},
	} {
		t.Run(c.reason, func(t *testing.T) {
			s := newSetup(t)
			s.UseAzureSDK = c.useAzureSDK
			value, err := s.open().Get(t.Context(), c.ref)
			require.NoError(t, err)
			assert.Equal(t, c.want, string(value))
		})
	}
}

func TestNoNumberIsRounded(t *testing.T) {
	rate, _ := pick([]byte(`{"a": {"rate": 0.12345678901234567891}}`), "a.rate")
	assert.Equal(t, "0.12345678901234567891", string(rate))
}

func TestKeys(t *testing.T) {
	s := newSetup(t)
	client := s.open()
	for _, ref := range []providers.Ref{{Key: "secret/../keys/signing"}, {Key: "blob/a"}, {Key: "a?b"}, {Key: "greeting", Version: ".."}} {
		_, err := client.Get(t.Context(), ref)
		require.Error(t, err, "%+v", ref)
	}
	_, err := client.Extract(t.Context(), providers.Ref{Key: "key/signing"})
	require.ErrorContains(t, err, "cannot be extracted")
	require.Empty(t, s.faults.Requests())

	for _, key := range []string{"cert/absent", "key/absent"} {
		_, err := client.Get(t.Context(), providers.Ref{Key: key})
		require.ErrorIs(t, err, providers.ErrNotFound)
	}
}

func TestExtractMetadataAndFind(t *testing.T) {
	client := newSetup(t).open()
	values, err := client.Extract(t.Context(), providers.Ref{Key: "greeting", Metadata: true})
	require.NoError(t, err)
	assert.Equal(t, map[string]string{"greeting_team": "a", "greeting_owner_name": "ann", "greeting_attribute.created": "2023-11-14T22:13:20Z"}, providertest.Strings(values))

	values, err = client.Find(t.Context(), providers.Query{Name: regexp.MustCompile("."), Tags: map[string]string{"team": "a"}})
	require.NoError(t, err)
	assert.Equal(t, map[string]string{"greeting": "hello"}, providertest.Strings(values), "enabled, and with both the name and the tags")

	_, err = client.Find(t.Context(), providers.Query{Path: "team-a"})
	require.ErrorContains(t, err, "path alone would find every secret")
}

func TestPropertiesShareARequest(t *testing.T) {
	s := newSetup(t)
	client, ctx := s.open(), providers.WithDue(t.Context(), time.Now().Add(-time.Second))
	s.greet(client)
	before := len(s.faults.Requests())
	for _, ref := range []providers.Ref{{Key: "db", Property: "a"}, {Key: "secret/db", Property: "c.d"}, {Key: "db", Metadata: true}} {
		_, err := client.Get(ctx, ref)
		require.NoError(t, err)
	}
	assert.Len(t, s.faults.Requests(), before+1)
}

func TestFaultyAnswers(t *testing.T) {
	for want, handler := range map[string]http.HandlerFunc{
		"404 VaultNotFound":      func(w http.ResponseWriter, _ *http.Request) { refuse(w, http.StatusNotFound, "VaultNotFound", "") },
		"404 Not Found":          http.NotFound,
		"not one of Key Vault's": func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "{}") },
		"larger than the limit": func(w http.ResponseWriter, _ *http.Request) {
			_, _ = io.WriteString(w, strings.Repeat(" ", storehttp.MaxResponseSize+1))
		},
	} {
		s := newSetup(t)
		s.azure.vault = handler
		require.ErrorContains(t, s.failure(), want)
	}
}

func TestFaultyChallenges(t *testing.T) {
	for challenge, want := range map[string]string{
		`Bearer authorization="x", resource="https://vault.azure.net"`:                            "not one of Key Vault's",
		`Bearer authorization="https://login.example/t", resource="https://management.azure.com"`: "a domain that it is not a part of",
	} {
		s := newSetup(t)
		s.azure.challenge = challenge
		require.ErrorContains(t, s.failure(), want)
		assert.Empty(t, s.azure.logins)
	}
}

func TestTheTokenFollowsNoLinkToAnotherHost(t *testing.T) {
	s := newSetup(t)
	s.azure.vault = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		assert.Equal(t, vaultHost, r.Host)
		cloudtest.Answer(w, http.StatusOK, fields{"nextLink": "https://other.example/secrets"})
	})
	_, err := s.open().Find(t.Context(), providers.Query{})
	require.ErrorContains(t, err, "links to another host")
}

func TestCheck(t *testing.T) {
	for reason, works := range map[string]bool{"ForbiddenByRbac": true, "ForbiddenByFirewall": false} {
		s := newSetup(t)
		s.azure.vault = http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { refuse(w, http.StatusForbidden, "Forbidden", reason) })
		assert.Equal(t, works, s.open().Check(t.Context()) == nil, reason)
	}
}

func TestVaultURLs(t *testing.T) {
	s := newSetup(t)
	for _, s.VaultURL = range []string{"", vaultHost, "http://" + vaultHost, "https://" + vaultHost + "/secrets/a"} {
		require.ErrorContains(t, s.refusal(), ".vaultUrl: ")
	}
	s.VaultURL = "https://Team.Vault.Azure.net:443"
	s.greet(s.open())
}
