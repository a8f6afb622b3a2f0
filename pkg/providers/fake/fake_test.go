package fake

import (
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/pkg/providers"
)

func openStore(t *testing.T, settings v1.FakeProvider) (providers.Client, error) {
	t.Helper()
	return Provider.Open(t.Context(), providers.Config{Spec: &v1.SecretStoreSpec{Provider: v1.Provider{Fake: &settings}}})
}

func sampleStore(t *testing.T) providers.Client {
	t.Helper()
	store, err := openStore(t, v1.FakeProvider{Data: []v1.FakeValue{
		{Key: "db", Value: `{"a.b": "literal", "a": {"b": "nested", "n": 1.10}, "z": null}`},
		{Key: "token", Value: "nine", Version: "v9"},
		{Key: "token", Value: "ten", Version: "v10"},
		{Key: "tokenv9", Value: "other"},
		{Key: "twice", Value: "first"},
		{Key: "twice", Value: "second"},
		{Key: "empty"},
		{Value: "nameless"},
	}})
	require.NoError(t, err)
	return store
}

func TestGet(t *testing.T) {
	store := sampleStore(t)
	for reason, c := range map[string]struct {
		ref     providers.Ref
		want    string
		missing bool
	}{
		"a version picks its entry":                            {ref: providers.Ref{Key: "token", Version: "v10"}, want: "ten"},
		"key and version do not run together":                  {ref: providers.Ref{Key: "token", Version: "v9"}, want: "nine"},
		"the later of two entries counts":                      {ref: providers.Ref{Key: "twice"}, want: "second"},
		"an empty value exists":                                {ref: providers.Ref{Key: "empty"}},
		"a key may be empty, as in a base that overlays patch": {want: "nameless"},
		"a literal key wins over a path":                       {ref: providers.Ref{Key: "db", Property: "a.b"}, want: "literal"},
		"a property may be a path":                             {ref: providers.Ref{Key: "db", Property: "a.n"}, want: "1.1"},
		"an absent key is missing":                             {ref: providers.Ref{Key: "absent"}, missing: true},
		"an absent version is missing":                         {ref: providers.Ref{Key: "db", Version: "v1"}, missing: true},
		"no version does not mean the newest":                  {ref: providers.Ref{Key: "token"}, missing: true},
		"an absent property is missing":                        {ref: providers.Ref{Key: "db", Property: "absent"}, missing: true},
	} {
		t.Run(reason, func(t *testing.T) {
			value, err := store.Get(t.Context(), c.ref)
			if c.missing {
				require.ErrorIs(t, err, providers.ErrNotFound)
				return
			}
			require.NoError(t, err)
			assert.Equal(t, c.want, string(value))
		})
	}
}

func TestExtract(t *testing.T) {
	store := sampleStore(t)
	members, err := store.Extract(t.Context(), providers.Ref{Key: "db", Property: "a"})
	require.NoError(t, err)
	assert.Equal(t, map[string][]byte{"b": []byte("nested"), "n": []byte("1.10")}, members)

	_, err = store.Extract(t.Context(), providers.Ref{Key: "absent"})
	require.ErrorIs(t, err, providers.ErrNotFound)

	_, err = store.Extract(t.Context(), providers.Ref{Key: "twice"})
	require.EqualError(t, err, "the value is not a JSON object")
}

func TestFind(t *testing.T) {
	store := sampleStore(t)
	found, err := store.Find(t.Context(), providers.Query{Name: regexp.MustCompile("oken")})
	require.NoError(t, err)
	assert.Equal(t, map[string][]byte{"token": []byte("nine"), "tokenv9": []byte("other")}, found, "versions compare as text")

	found, err = store.Find(t.Context(), providers.Query{Name: regexp.MustCompile("absent")})
	require.NoError(t, err)
	assert.Empty(t, found)

	_, err = store.Find(t.Context(), providers.Query{Tags: map[string]string{"a": "b"}})
	require.ErrorContains(t, err, "by name only")
}

func TestCheckReportsTheValidationResult(t *testing.T) {
	check := func(result int32) error {
		store, err := openStore(t, v1.FakeProvider{ValidationResult: result})
		require.NoError(t, err)
		return store.Check(t.Context())
	}
	require.NoError(t, check(0))
	require.ErrorIs(t, check(1), providers.ErrCannotCheck)
	require.ErrorContains(t, check(2), "asks for a failed check")
}

func TestOpenNamesTheBadField(t *testing.T) {
	_, err := openStore(t, v1.FakeProvider{ValidationResult: 3})
	require.EqualError(t, err, "spec.provider.fake.validationResult: must be 0, 1 or 2")
}
