package providertest

import (
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/internal/kube/fingerprint"
	"inlay.dev/inlay/internal/secrets/versions"
	"inlay.dev/inlay/pkg/providers"
)

// versions rolls back an extract and a search, or shows that the history knows that it cannot.
func (c Contract) versions(t *testing.T) {
	client, _ := c.open(t)
	key, store := fingerprint.Random(), v1.ObjectReference{Kind: v1.SecretStoreKind, Name: "store"}
	if c.Rotate == nil {
		log := &versions.Log{Key: key}
		_, err := log.Reader(store, client).Extract(t.Context(), providers.Ref{Key: login.Name})
		require.NoError(t, err)
		_, noRollback := log.Versions()
		assert.Contains(t, noRollback, "keeps no versions")
		return
	}

	rotated := Entry{Name: "contract-rotated", Fields: map[string]string{"password": "good"}}
	later := Entry{Name: "contract-rotated-later", Fields: rotated.Fields}
	read := func(rollback *v1.Revision) (revision v1.Revision, extracted, found map[string]string) {
		log := &versions.Log{Key: key, Rollback: rollback}
		fields, err := log.Reader(store, client).Extract(t.Context(), providers.Ref{Key: rotated.Name})
		require.NoError(t, err)
		secrets, err := log.Reader(store, client).Find(t.Context(), providers.Query{Name: regexp.MustCompile(rotated.Name)})
		require.NoError(t, err)
		revision.Versions, revision.NoRollback = log.Versions()
		return revision, Strings(fields), Strings(secrets)
	}
	c.Rotate(t, rotated)
	good, extracted, found := read(nil)
	require.Empty(t, good.NoRollback)
	require.NotEmpty(t, good.Versions)

	c.Rotate(t, Entry{Name: rotated.Name, Fields: map[string]string{"password": "bad"}})
	c.Rotate(t, later)
	bad, current, _ := read(nil)
	assert.Equal(t, "bad", current["password"])
	assert.Len(t, bad.Versions, len(good.Versions)+1)

	restored, extractedAgain, foundAgain := read(&good)
	assert.Equal(t, good, restored)
	assert.Equal(t, extracted, extractedAgain)
	assert.Equal(t, found, foundAgain)
}
