package vault

import (
	"maps"
	"net/http"
	"regexp"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/pkg/providers"
	"inlay.dev/inlay/pkg/providers/providertest"
)

func TestFind(t *testing.T) {
	for _, name := range []string{"tree/db", "tree/db/replica", "tree/a/b/api", "tree/gone", "trees/db"} {
		put(t, name, `{"name":"`+name+`"}`)
	}
	_, err := server.Client.Logical().Delete("secret/data/tree/gone")
	require.NoError(t, err)
	write(t, "secret/metadata/tree/db", object{"custom_metadata": object{"env": "prod", "team": "a"}})
	write(t, "secret/metadata/tree/a/b/api", object{"custom_metadata": object{"env": "prod"}})
	store := newSetup(t)
	client := store.open()

	prod := map[string]string{"env": "prod"}
	for _, test := range []struct {
		reason string
		query  providers.Query
		want   []string
	}{
		{"every level, without the deleted secret", providers.Query{Path: "tree"}, []string{"tree/db", "tree/db/replica", "tree/a/b/api"}},
		{"the name is the whole path", providers.Query{Name: regexp.MustCompile("^trees?/db$")}, []string{"tree/db", "trees/db"}},
		{"by a tag", providers.Query{Path: "tree", Tags: prod}, []string{"tree/db", "tree/a/b/api"}},
		{"all tags must match", providers.Query{Path: "tree", Tags: map[string]string{"env": "prod", "team": "a"}}, []string{"tree/db"}},
		{"an empty tag must still be there", providers.Query{Path: "tree", Tags: map[string]string{"team": ""}}, nil},
		{"a name puts the tags aside", providers.Query{Path: "tree", Name: regexp.MustCompile("replica"), Tags: prod}, []string{"tree/db/replica"}},
	} {
		found, err := client.Find(t.Context(), test.query)
		require.NoError(t, err, test.reason)
		assert.ElementsMatch(t, test.want, slices.Collect(maps.Keys(found)), test.reason)
		for name, value := range found {
			assert.JSONEq(t, `{"name":"`+name+`"}`, string(value))
		}
	}

	found, err := client.Find(t.Context(), providers.Query{EmptyPath: true, Name: regexp.MustCompile("^/trees/")})
	require.NoError(t, err)
	assert.Equal(t, map[string]string{"/trees/db": `{"name":"trees/db"}`}, providertest.Strings(found), "an empty path puts a slash first")

	store.Path = ""
	client = store.open()
	found, err = client.Find(t.Context(), providers.Query{Path: "secret/metadata/trees"})
	require.NoError(t, err)
	assert.Contains(t, found, "secret/metadata/trees/db")
	found, err = client.Find(t.Context(), providers.Query{Path: "secret/data/trees"})
	require.NoError(t, err)
	assert.Equal(t, map[string]string{"secret/data/trees/db": `{"name":"trees/db"}`}, providertest.Strings(found))
	_, err = client.Find(t.Context(), providers.Query{})
	require.ErrorContains(t, err, "must start with a mount")

	store.Path, store.Version = "legacy", v1.VaultKVv1
	_, err = store.open().Find(t.Context(), providers.Query{Tags: prod})
	require.ErrorContains(t, err, "keeps no tags")
}

func TestAFolderThatGoesIsNotFound(t *testing.T) {
	for reason, section := range map[string]string{"removed with its metadata": "metadata", "deleted, and so still listed": "data"} {
		folder := unique()
		put(t, folder+"/deep/db", `{"a":"b"}`)
		client, query := newSetup(t).open(), providers.Query{Path: folder, Name: regexp.MustCompile(".*")}
		found, err := client.Find(t.Context(), query)
		require.NoError(t, err, reason)
		require.Len(t, found, 1, reason)

		_, err = server.Client.Logical().Delete("secret/" + section + "/" + folder + "/deep/db")
		require.NoError(t, err, reason)
		_, err = client.Find(t.Context(), query)
		require.ErrorIs(t, err, providers.ErrNotFound, reason)
		assert.ErrorContains(t, err, folder, reason)
	}
}

func TestFindDoesNotTrustAListing(t *testing.T) {
	for listing, want := range map[string]string{
		`{"data":{"keys":["deeper/"]}}`:    "the search passes the limit",
		`{"data":{"keys":["../../sys/"]}}`: "may not have a .. segment",
		`{"data":{}}`:                      "not one of Vault's",
	} {
		store := newSetup(t)
		store.answer(http.StatusOK, listing)
		_, err := store.open().Find(t.Context(), providers.Query{})
		assert.ErrorContains(t, err, want)
	}
}
