package fake

import (
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/pkg/providers"
	"inlay.dev/inlay/pkg/providers/providertest"
)

func TestWhatIsPushedCanBeRead(t *testing.T) {
	config := providertest.Credentials{}.Config(v1.Provider{Fake: &v1.FakeProvider{Data: []v1.FakeValue{{Key: "fixed", Value: "1"}}}})
	pusher, reader := providertest.NewPusher(t, providertest.Open(t, Provider, config)), providertest.Open(t, Provider, config)
	_, err := pusher.Writer.Locate(providers.Destination{Key: "fixed"})
	require.ErrorContains(t, err, "already exists")

	for _, value := range []string{"first", "\xff"} {
		require.NoError(t, pusher.Push(pusher.Item(providers.Destination{Key: "new", SourceKey: "a"}, map[string]string{"a": value})))
		found, err := reader.Find(t.Context(), providers.Query{Name: regexp.MustCompile("")})
		require.NoError(t, err)
		assert.Equal(t, map[string]string{"fixed": "1", "new": value}, providertest.Strings(found))
	}
	require.NoError(t, pusher.Delete(pusher.Entries...))
	_, err = reader.Get(t.Context(), providers.Ref{Key: "new"})
	require.ErrorIs(t, err, providers.ErrNotFound)
}
