package vault

import (
	"io"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/pkg/providers"
	"inlay.dev/inlay/pkg/providers/providertest"
)

func TestValuesAreSpelledAsByESO(t *testing.T) {
	// A v1 engine gives numbers back as they were written.
	_, err := server.Client.Logical().WriteBytesWithContext(t.Context(), "legacy/spelling", []byte(`{
		"text": "<a&b>", "price": 1.50, "big": 9007199254740993, "exp": 1e21, "on": true, "none": null, "a.b": "literal",
		"a": {"z": 1.0, "b": "<x>", "big": 9007199254740993}, "list": [1, "two"], "json": "{\"k\": {\"b\": 1, \"a\": 2}}"}`))
	require.NoError(t, err)
	store := newSetup(t)
	store.Path, store.Version = "legacy", v1.VaultKVv1
	client := store.open()

	const nested = `{"b":"\u003cx\u003e","big":9007199254740993,"z":1.0}`
	for property, want := range map[string]string{
		"text": "<a&b>", "price": "1.50", "big": "9007199254740993", "exp": "1e21", "on": "true", "none": "", "a.b": "literal",
		"a": nested, "a.z": "1", "a.big": "9007199254740993", "list": `[1,"two"]`, "list.1": "two",
		"": `{"a":` + nested + `,"a.b":"literal","big":9007199254740993,"exp":1e21,"json":"{\"k\": {\"b\": 1, \"a\": 2}}",` +
			`"list":[1,"two"],"none":null,"on":true,"price":1.50,"text":"\u003ca\u0026b\u003e"}`,
	} {
		value, err := client.Get(t.Context(), providers.Ref{Key: "spelling", Property: property})
		require.NoError(t, err)
		assert.Equal(t, want, string(value), "property %q", property)
	}

	for property, want := range map[string]map[string]string{
		"": {
			"text": "<a&b>", "price": "1.5", "big": "9007199254740993", "exp": "1000000000000000000000", "on": "true", "none": "", "a.b": "literal",
			"a": `{"b":"\u003cx\u003e","big":9007199254740993,"z":1}`, "list": `[1,"two"]`, "json": `{"k": {"b": 1, "a": 2}}`,
		},
		"a":    {"z": "1", "b": "<x>", "big": "9007199254740993"},
		"json": {"k": `{"a":2,"b":1}`},
	} {
		values, err := client.Extract(t.Context(), providers.Ref{Key: "spelling", Property: property})
		require.NoError(t, err)
		assert.Equal(t, want, providertest.Strings(values), "property %q", property)
	}
	_, err = client.Extract(t.Context(), providers.Ref{Key: "spelling", Property: "text"})
	require.EqualError(t, err, "the value is not a JSON object")
}

func TestVersionsAndDeletion(t *testing.T) {
	name := unique()
	for _, document := range []string{`{"n":"1"}`, `{"n":"2"}`, `{"n":"3"}`} {
		put(t, name, document)
	}
	client := newSetup(t).open()
	get := func(version string) (string, error) {
		value, err := client.Get(t.Context(), providers.Ref{Key: name, Property: "n", Version: version})
		return string(value), err
	}
	for version, want := range map[string]string{"": "3", "1": "1", "2": "2"} {
		value, err := get(version)
		require.NoError(t, err)
		assert.Equal(t, want, value)
	}

	write(t, "secret/destroy/"+name, object{"versions": []int{1}})
	write(t, "secret/delete/"+name, object{"versions": []int{3}})
	for version, reason := range map[string]string{"1": "destroyed", "": "deleted", "9": "never written"} {
		_, err := get(version)
		require.ErrorIs(t, err, providers.ErrNotFound, reason)
	}
	_, err := get("newest")
	require.ErrorContains(t, err, "version")
	require.NotErrorIs(t, err, providers.ErrNotFound)
}

func TestMetadata(t *testing.T) {
	name := unique()
	put(t, name, `{"password":"p"}`)
	write(t, "secret/metadata/"+name, object{"custom_metadata": object{"owner": "payments"}, "delete_version_after": "3h"})
	stored, err := server.Client.Logical().Read("secret/metadata/" + name)
	require.NoError(t, err)
	store := newSetup(t)
	client := store.open()

	metadata, err := client.Extract(t.Context(), providers.Ref{Key: "secret/" + name, Metadata: true})
	require.NoError(t, err)
	assert.Equal(t, map[string]string{
		"owner": "payments", "current_version": "1", "delete_version_after": "3h0m0s", "created_time": stored.Data["created_time"].(string),
	}, providertest.Strings(metadata))
	_, err = client.Get(t.Context(), providers.Ref{Key: "absent", Metadata: true})
	require.ErrorIs(t, err, providers.ErrNoMetadata)
	require.NotErrorIs(t, err, providers.ErrNotFound, "missing metadata deletes no target")

	store.Path = ""
	for _, folder := range []string{"secret/metadata/", "secret/data/", "secret/"} {
		owner, err := store.open().Get(t.Context(), providers.Ref{Key: folder + name, Metadata: true, Property: "owner"})
		require.NoError(t, err, folder)
		assert.Equal(t, "payments", string(owner), folder)
	}

	store.Path, store.Version = "legacy", v1.VaultKVv1
	_, err = store.open().Get(t.Context(), providers.Ref{Key: name, Metadata: true})
	require.ErrorContains(t, err, "spec.provider.vault.version: a KV v1 engine keeps no metadata")
}

func TestThePropertiesOfASecretCostOneRequest(t *testing.T) {
	put(t, "five", `{"a":"1","b":"2","c":"3","d":"4","e":"5"}`)
	store := newSetup(t)
	client := store.open()
	ctx := providers.WithDue(t.Context(), time.Now().Add(-time.Millisecond))
	for _, property := range []string{"a", "b", "c", "d", "e"} {
		_, err := client.Get(ctx, providers.Ref{Key: "five", Property: property})
		require.NoError(t, err)
	}
	_, err := client.Extract(ctx, providers.Ref{Key: "secret/data/five"})
	require.NoError(t, err)
	assert.Len(t, store.faults.Requests(), 1)

	put(t, "five", `{"a":"rotated"}`)
	value, err := client.Get(providers.WithDue(t.Context(), time.Now()), providers.Ref{Key: "five", Property: "a"})
	require.NoError(t, err)
	assert.Equal(t, "rotated", string(value))
}

func TestAWrongStoreIsNotAMissingSecret(t *testing.T) {
	for _, test := range []struct {
		reason, path string
		version      v1.VaultKVVersion
		want         string
	}{
		{"no such mount", "nowhere", v1.VaultKVv2, "nowhere/data/greeting: nothing is mounted at this path (404 Not Found)"},
		{"a v1 engine read as v2", "legacy", "", "spec.provider.vault.version: is v2, but legacy is not a KV v2 engine"},
		{"a v2 engine read as v1", "secret", v1.VaultKVv1, "Invalid path for a versioned K/V secrets engine"},
		{"a folder taken for the mount", "secret/team", v1.VaultKVv2, "Invalid path for a versioned K/V secrets engine"},
	} {
		t.Run(test.reason, func(t *testing.T) {
			store := newSetup(t)
			store.Path, store.Version = test.path, test.version
			assert.Contains(t, store.failure(), test.want)
			_, err := store.open().Find(t.Context(), providers.Query{})
			require.Error(t, err, "an empty result would remove keys")
			require.NotErrorIs(t, err, providers.ErrNotFound)
		})
	}

	for _, page := range []string{"", "404 page not found", "{}", `{"message":"no route"}`} {
		store := newSetup(t)
		store.answer(http.StatusNotFound, page)
		assert.Equal(t, "secret/data/greeting: the server answered 404 Not Found", store.failure(), "a gateway's own 404: %q", page)
	}
	for _, page := range []string{"", "{}", `{"data":null}`, `{"data":{"data":null}}`, "<html>Sign in</html>"} {
		store := newSetup(t)
		store.answer(http.StatusOK, page)
		assert.Regexp(t, "answer is not", store.failure(), "a gateway's own 200: %q", page)
	}
}

func TestAServerWithAWrongPathIsNotReady(t *testing.T) {
	for _, path := range []string{"/ui", "/ui/vault/secrets", "/vault", "/v1"} {
		store := newSetup(t)
		store.Server = server.Address + path
		require.Error(t, store.open().Check(t.Context()), path)
		store.failure()
	}
	for _, page := range []string{"", "{}", "<html>Sign in</html>"} {
		store := newSetup(t)
		store.answer(http.StatusOK, page)
		require.ErrorContains(t, store.open().Check(t.Context()), "spec.provider.vault.server: ", page)
	}
}

// answer puts a server that always says the same in Vault's place.
func (s *setup) answer(status int, body string) {
	s.Server = s.faults.Serve(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}))
}
