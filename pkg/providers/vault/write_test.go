package vault

import (
	"encoding/json"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/internal/secrets/push"
	"inlay.dev/inlay/pkg/providers"
	"inlay.dev/inlay/pkg/providers/providertest"
)

func isWrite(request providertest.Request) bool { return request.Method != http.MethodGet }

// stored gives the data of Vault's answer, or nil.
func stored(t *testing.T, path string) object {
	t.Helper()
	answer, err := server.Client.Logical().Read(path)
	require.NoError(t, err)
	if answer == nil {
		return nil
	}
	return answer.Data
}

func TestWriteContractOnV2(t *testing.T) {
	providertest.WriteContract{
		Provider: Provider, IsWrite: isWrite,
		Config: func(t *testing.T, faults *providertest.Faults) providers.Config {
			return newSetupBehind(t, faults).config()
		},
		Put: func(t *testing.T, entry providertest.Entry) { put(t, entry.Name, entry.JSON()) },
		Read: func(t *testing.T, name string) map[string]string {
			return providertest.Fields(t, providers.CompactJSON(stored(t, "secret/data/"+name)["data"]))
		},
	}.Run(t)
}

func TestWriteContractOnV1(t *testing.T) {
	providertest.WriteContract{
		Provider: Provider, IsWrite: isWrite, Lacks: providertest.WriteLacks{CheckAndSet: true},
		Config: func(t *testing.T, faults *providertest.Faults) providers.Config {
			store := newSetupBehind(t, faults)
			store.Path, store.Version = "legacy", v1.VaultKVv1
			return store.config()
		},
		Put: func(t *testing.T, entry providertest.Entry) {
			fields := object{}
			require.NoError(t, json.Unmarshal([]byte(entry.JSON()), &fields))
			write(t, "legacy/"+entry.Name, fields)
		},
		Read: func(t *testing.T, name string) map[string]string {
			fields := stored(t, "legacy/"+name)
			delete(fields, v1MarkKey)
			return providertest.Fields(t, providers.CompactJSON(fields))
		},
	}.Run(t)
}

func TestAPushKeepsOtherMetadataAndMarksWithNoNewVersion(t *testing.T) {
	name, pusher := unique(), providertest.NewPusher(t, newSetup(t).open())
	put(t, name, `{"a": "1"}`)
	write(t, "secret/metadata/"+name, object{"custom_metadata": object{"team": "db"}, "max_versions": 7})
	pusher.Policy.Adopt = true
	// The key repeats the mount.
	to := providers.Destination{Key: "secret/" + name}
	for want, value := range []string{"1", "2"} {
		require.NoError(t, pusher.Push(pusher.Item(to, map[string]string{"a": value})))
		metadata := stored(t, "secret/metadata/"+name)
		assert.Equal(t, object{"team": "db", "managed-by": "external-secrets", "inlay-properties": "1:ypeB"}, metadata["custom_metadata"])
		assert.Equal(t, json.Number("7"), metadata["max_versions"])
		assert.Len(t, metadata["versions"], want+1)
	}
}

func TestNumbersAndNestedObjectsAreWrittenOnce(t *testing.T) {
	const document = `{"n":1,"o":{"x":[1.50,null]}}`
	name, pusher := unique(), providertest.NewPusher(t, newSetup(t).open())
	item := pusher.Item(providers.Destination{Key: name, SourceKey: "json"}, map[string]string{"json": document})
	for range 3 {
		require.NoError(t, pusher.Push(item))
	}
	assert.Len(t, stored(t, "secret/metadata/"+name)["versions"], 1)
	item.Entry.Source.Data["json"] = []byte(`{"o": [1234567890123456789]}`)
	require.ErrorContains(t, pusher.Push(item), "Vault would round it")

	for _, text := range []string{providertest.Planted, `{"a": 1} ` + providertest.Planted, "[]", "null"} {
		err := pusher.Push(pusher.Item(providers.Destination{Key: name, SourceKey: "json"}, map[string]string{"json": text}))
		require.ErrorContains(t, err, `the key "json" is not a JSON object`)
		assert.NotContains(t, err.Error(), providertest.Planted)
	}
}

func TestASoftDeletedSecretStaysItsOwners(t *testing.T) {
	softDelete := func(name string) {
		_, err := server.Client.Logical().Delete("secret/data/" + name)
		require.NoError(t, err)
	}
	pusher, theirs, ours := providertest.NewPusher(t, newSetup(t).open()), unique(), unique()
	put(t, theirs, `{"a": "1"}`)
	softDelete(theirs)
	for _, pusher.Policy.IfNotExists = range []bool{true, false} {
		require.ErrorIs(t, pusher.Push(pusher.Item(providers.Destination{Key: theirs}, map[string]string{"a": "2"})), push.ErrNotOurs)
	}
	assert.Len(t, stored(t, "secret/metadata/"+theirs)["versions"], 1)

	item := pusher.Item(providers.Destination{Key: ours}, map[string]string{"a": "2"})
	require.NoError(t, pusher.Push(item))
	softDelete(ours)
	require.NoError(t, pusher.Push(item))
	assert.Equal(t, object{"a": "2"}, stored(t, "secret/data/"+ours)["data"])
}

func TestAPushToTheWrongEngineVersionWritesNothing(t *testing.T) {
	for mount, version := range map[string]v1.VaultKVVersion{"legacy": v1.VaultKVv2, "secret": v1.VaultKVv1} {
		store := newSetup(t)
		store.Path, store.Version = mount, version
		pusher := providertest.NewPusher(t, store.open())
		require.Error(t, pusher.Push(pusher.Item(providers.Destination{Key: unique()}, map[string]string{"a": "1"})))
		for _, request := range store.faults.Requests() {
			assert.False(t, isWrite(request), request.URL.Path)
		}
	}
}
