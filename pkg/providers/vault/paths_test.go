package vault

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/pkg/providers"
)

func TestKeysBecomePaths(t *testing.T) {
	for _, test := range []struct {
		reason    string
		engine    engine
		key, want string
	}{
		{"the mount goes first", engine{"kv", true}, "app/db", "kv/data/app/db"},
		{"the key may repeat the mount", engine{"kv", true}, "kv/app", "kv/data/app"},
		{"and data/ after it", engine{"kv", true}, "kv/data/app", "kv/data/app"},
		{"but data/ alone is a folder", engine{"kv", true}, "data/app", "kv/data/data/app"},
		{"only a whole segment repeats the mount", engine{"kv", true}, "kvs/app", "kv/data/kvs/app"},
		{"a mount may have several segments", engine{"teams/a", true}, "teams/a/app", "teams/a/data/app"},
		{"spare slashes go", engine{"/kv/", true}, "/app//db/", "kv/data/app/db"},
		{"v1 has no data/", engine{"kv", false}, "kv/data/app", "kv/data/app"},
		{"v1 with a mount", engine{"kv", false}, "app", "kv/app"},
		{"without a mount the first segment is one", engine{"", true}, "kv/app/db", "kv/data/app/db"},
		{"unless the key has its data/", engine{"", true}, "teams/a/data/app", "teams/a/data/app"},
		{"a leading slash is no segment", engine{"", true}, "/kv/app", "kv/data/app"},
		{"v1 without a mount", engine{"", false}, "kv/app", "kv/app"},
	} {
		secret, err := test.engine.secret(test.key, false)
		require.NoError(t, err, test.reason)
		assert.Equal(t, test.want, secret.dataPath(), test.reason)
	}
}

func TestKeysBecomeMetadataPaths(t *testing.T) {
	for key, want := range map[string]string{
		"teams/a/metadata/app": "teams/a/metadata/app",
		"kv/metadata/a/data/b": "kv/metadata/a/data/b",
		"kv/data/metadata/b":   "kv/metadata/metadata/b",
	} {
		secret, err := engine{versioned: true}.secret(key, true)
		require.NoError(t, err)
		assert.Equal(t, want, secret.metadataPath())
	}
}

func TestAKeyIsPlainText(t *testing.T) {
	store := newSetup(t)
	client := store.open()
	for _, key := range []string{"greeting?version=1", "greeting#text", "%2e%2e/%2e%2e/sys/health", "..%2fgreeting", `..\greeting`, "a b+é", "...", "100%"} {
		put(t, key, `{"own":"value"}`)
		value, err := client.Get(t.Context(), providers.Ref{Key: key, Property: "own"})
		require.NoError(t, err, key)
		assert.Equal(t, "value", string(value), key)
		requests := store.faults.Requests()
		assert.Equal(t, "/v1/secret/data/"+key, requests[len(requests)-1].URL.Path)
	}
}

func TestAKeyStaysInsideTheMount(t *testing.T) {
	store := newSetup(t)
	client := store.open()
	for _, key := range []string{"../../legacy/other", "a/../../metadata/greeting", "secret/..", "..", "", "/", ".", "secret/"} {
		_, err := client.Get(t.Context(), providers.Ref{Key: key})
		require.Error(t, err, key)
		require.NotErrorIs(t, err, providers.ErrNotFound, key)
	}
	_, err := client.Find(t.Context(), providers.Query{Path: "../../legacy"})
	require.ErrorContains(t, err, "may not have a .. segment")

	store.Path, store.Version = "", v1.VaultKVv1
	client = store.open()
	for _, key := range []string{"auth/token/lookup-self", "/auth//token/./lookup", "team/auth/token/lookup-self"} {
		_, err := client.Get(t.Context(), providers.Ref{Key: key, Property: "id"})
		require.EqualError(t, err, "the store's own token cannot be read", key)
	}
	assert.Empty(t, store.faults.Requests())
}
