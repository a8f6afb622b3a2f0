package webhook

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/pkg/providers"
	"inlay.dev/inlay/pkg/providers/providertest"
)

func TestURL(t *testing.T) {
	for _, c := range []struct{ reason, url, key, want, failure string }{
		{reason: "a key is escaped", url: "/s/{{ .remoteRef.key }}?v={{ .remoteRef.version }}", key: "a/b?c=d#{{", want: "/s/a%2Fb%3Fc%3Dd%23%7B%7B?v="},
		{reason: "the namespace is the user's", url: "/{{ .remoteRef.namespace }}", want: "/team"},
		{reason: "the path may expect a form of key", url: `/{{ index (splitList "%2F" .remoteRef.key) 1 }}`, key: "a/b", want: "/b"},
		{reason: "a key cannot climb", url: "/s/{{ .remoteRef.key }}/value", key: "..", failure: ".. segment"},
		{reason: "nor behind escaped slashes", url: "/s/{{ .remoteRef.key }}", key: "a/../../admin", failure: ".. segment"},
		{reason: "a condition cannot change the port", url: `{{ if eq .remoteRef.key "k" }}0{{ end }}/`, key: "k", failure: "may not depend on a key"},
		{reason: "a typo is named", url: "/{{ .auth.tokn }}", failure: `spec.provider.webhook.url: line 1`},
	} {
		client, faults := openOn(t, echoURI, v1.WebhookProvider{URL: c.url})
		value, err := client.Get(t.Context(), providers.Ref{Key: c.key})
		if c.failure != "" {
			require.ErrorContains(t, err, c.failure, c.reason)
			assert.Empty(t, faults.Requests(), c.reason)
			continue
		}
		require.NoError(t, err, c.reason)
		assert.Equal(t, c.want, string(value), c.reason)
	}
}

func TestBody(t *testing.T) {
	const form = "application/x-www-form-urlencoded"
	for _, c := range []struct{ reason, contentType, body, key, want string }{
		{"a key cannot leave a JSON string", "", `{"k": "{{ .remoteRef.key }}"}`, `a", "admin": "1`, `{"k": "a\", \"admin\": \"1"}`},
		{"nor through a function", "", `{"k": "{{ upper .remoteRef.key }}"}`, `a"`, `{"k": "A\""}`},
		{"its backslash is no escape", "", `{"k": "{{ .remoteRef.key }}"}`, `dom\name`, `{"k": "dom\\name"}`},
		{"a Secret's value is escaped too", "", `["\"", "{{ .auth.password }}"]`, "k", `["\"", "p\"w\\"]`},
		{"toJson is not escaped again", "application/json", `{"k": {{ toJson .remoteRef.key }}}`, `a"`, `{"k": "a\""}`},
		{"a key cannot add to a form", form, `k={{ .remoteRef.key }}&l={{ lower .remoteRef.key }}`, "A&b=c", "k=A%26b%3Dc&l=a%26b%3Dc"},
		{"urlquery is not escaped again", form, `k={{ urlquery .remoteRef.key }}`, "a&b", "k=a%26b"},
		{"a key cannot add to XML", "", `<k>{{ .remoteRef.key }}</k>`, "</k>&", "<k>&lt;/k&gt;&amp;</k>"},
		{"plain text is sent as it is", "text/plain", `get "{{ .remoteRef.key }}"`, `a"&<`, `get "a"&<"`},
	} {
		client, faults := openOn(t, echoBody, v1.WebhookProvider{Method: http.MethodPost, Body: c.body, Headers: texts{"content-type": c.contentType}})
		value, err := client.Get(t.Context(), providers.Ref{Key: c.key})
		require.NoError(t, err, c.reason)
		assert.Equal(t, c.want, string(value), c.reason)
		assert.Equal(t, http.MethodPost, faults.Requests()[0].Method)
	}
}

func TestAKeyAddsNoHeader(t *testing.T) {
	client, faults := openOn(t, echoURI, v1.WebhookProvider{Headers: texts{"X-Key": "{{ .remoteRef.key }}"}})
	_, err := client.Get(t.Context(), providers.Ref{Key: "a\r\nX-Admin: 1"})
	require.ErrorContains(t, err, `headers["X-Key"]: the value holds a line break`)
	_, err = client.Get(t.Context(), providers.Ref{Key: "a/b c"})
	require.NoError(t, err)
	require.Len(t, faults.Requests(), 1)
	assert.Equal(t, "a/b c", faults.Requests()[0].Header.Get("X-Key"))
}

// Open sends nothing, so the hosts in these tests are never looked up.
func TestAllowedHosts(t *testing.T) {
	allowed := []string{"Plain.test", " ported.test:443", "*.svc.test", "[::1]:8080"}
	require.NoError(t, CheckHosts(append(allowed, "*", "::1", "10.0.0.1:80")))
	for _, entry := range []string{"", "https://a.test", "a.test/path", "a.*.test", "*test", "a.test:http"} {
		require.Error(t, CheckHosts([]string{entry}), entry)
	}
	for address, admitted := range map[string]bool{
		"http://plain.TEST:9/{{ .remoteRef.key }}":     true,
		"https://ported.test":                          true,
		"http://a.b.svc.test?{{ .remoteRef.key }}":     true,
		"http://[::1]:8080/":                           true,
		"http://{{ .remoteRef.namespace }}.svc.test/":  true,
		"{{ .auth.good }}/{{ .remoteRef.key }}":        true,
		"{{ .auth.bad }}/{{ .remoteRef.key }}":         false,
		"http://ported.test/":                          false,
		"http://svc.test/":                             false,
		"http://notsvc.test/":                          false,
		"http://plain.test.other.test/":                false,
		"http://plain.test@other.test/":                false,
		"http://plain.test{{ `@other.test` }}/":        false,
		"http://[::1%25.svc.test]/{{ .remoteRef.key}}": false,
	} {
		config := storeConfig(v1.WebhookProvider{URL: address}, texts{"good": "http://plain.test", "bad": "http://" + token + ".test"})
		_, err := New(allowed).Open(t.Context(), config)
		if admitted {
			require.NoError(t, err, address)
		} else {
			require.ErrorIs(t, err, ErrHostNotAllowed, address)
			require.ErrorContains(t, err, "--webhook-allowed-hosts")
			assert.NotContains(t, err.Error(), token)
		}
		_, err = New(nil).Open(t.Context(), config)
		require.ErrorIs(t, err, ErrHostNotAllowed, "none is allowed by default: %s", address)
		providertest.Open(t, New([]string{"*"}), config)
		config.Store = v1.ObjectReference{Kind: v1.ClusterSecretStoreKind, Name: "store"}
		providertest.Open(t, New(nil), config)
	}
}

func TestOpenRefuses(t *testing.T) {
	const address = "http://127.0.0.1/"
	unlabelled := v1.SecretKeySelector{Name: "unlabelled", Key: "token"}
	for failure, settings := range map[string]v1.WebhookProvider{
		"url: the scheme, host and port may not depend": {URL: "http://127.0.0.1{{ .remoteRef.key }}/"},
		"url: must give a URL":                          {URL: "file:///{{ .auth.token }}"},
		"url: other.test: a SecretStore reaches only":   {URL: "http://other.test/{{ .x.y }}", Secrets: []v1.WebhookSecret{{Name: "x"}}},
		"method:":          {URL: address, Method: "GET /"},
		"headers:":         {URL: address, Headers: texts{"a b": "c"}},
		"secrets[0].name:": {URL: address, Secrets: []v1.WebhookSecret{{Name: "remoteRef"}}},
		"secrets[0].secretRef: Secret team/unlabelled needs the label":     {URL: address, Secrets: []v1.WebhookSecret{{Name: "x", SecretRef: unlabelled}}},
		"auth.ntlm.usernameSecret: Secret team/unlabelled needs the label": {URL: address, Auth: &v1.WebhookAuth{NTLM: &v1.WebhookNTLMAuth{UsernameSecret: unlabelled}}},
	} {
		_, err := onLoopback.Open(t.Context(), storeConfig(settings, nil))
		require.ErrorContains(t, err, "spec.provider.webhook."+failure)
		assert.NotContains(t, err.Error(), token)
	}
}

func TestPerNamespace(t *testing.T) {
	for source, want := range map[string]bool{
		"$.namespace.{{ .remoteRef.key }}{{ $.auth.namespace }}":          false,
		"{{ if .remoteRef.version }}{{ index .auth `a-b` }}{{ end }}":     false,
		"{{ if .auth.x }}{{ else }}{{ $.remoteRef.namespace }}{{ end }}":  true,
		"{{ with .remoteRef }}{{ .namespace }}{{ end }}":                  true,
		"{{ upper (toJson .) }}":                                          true,
		`{{ define "a" }}{{ .namespace }}{{ end }}{{ template "a" ($) }}`: true,
	} {
		for _, settings := range []v1.WebhookProvider{{URL: source}, {Body: source}, {Headers: texts{"A": source}}, {Result: &v1.WebhookResult{JSONPath: source}}} {
			assert.Equal(t, want, onLoopback.PerNamespace(&v1.Provider{Webhook: &settings}), source)
		}
	}
}

func TestAMissingKeyMayHaveADefault(t *testing.T) {
	client, _ := openOn(t, echoURI, v1.WebhookProvider{URL: `/{{ .auth.region | default "eu" }}/{{ .remoteRef.key }}`})
	value, err := client.Get(t.Context(), providers.Ref{Key: "db"})
	require.NoError(t, err)
	assert.Equal(t, "/eu/db", string(value))
}
