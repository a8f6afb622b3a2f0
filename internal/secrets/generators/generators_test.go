package generators_test

import (
	"encoding/base32"
	"encoding/base64"
	"encoding/hex"
	"regexp"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/api/generators/v1alpha1"
	"inlay.dev/inlay/internal/secrets/generators"
	"inlay.dev/inlay/internal/secrets/generators/password"
	"inlay.dev/inlay/internal/secrets/generators/uuid"
)

type spec = v1alpha1.PasswordSpec

func generate(t *testing.T, generator v1alpha1.Generator) (map[string][]byte, error) {
	t.Helper()
	instance, err := generators.List{password.Generator{}, uuid.Generator{}}.Load(generator)
	if err != nil {
		return nil, err
	}
	made, err := instance.Generate(t.Context(), nil)
	return made.Data, err
}

func count(n int32) *int32 { return &n }

func TestWhatAPasswordIsMadeOf(t *testing.T) {
	for name, test := range map[string]struct {
		spec spec
		// classes gives for each expression how many characters match it.
		classes map[string]int
	}{
		"a quarter each by default":    {spec{}, map[string]int{`.`: 24, `\d`: 6, `[[:punct:]]`: 6, `[';]`: 0}},
		"zero is not the default":      {spec{Length: 40, Digits: count(0), Symbols: count(0)}, map[string]int{`[A-Za-z]`: 40}},
		"every letter once":            {spec{Length: 26, Digits: count(0), Symbols: count(0), NoUpper: true}, map[string]int{`[a-z]`: 26}},
		"symbols are whole characters": {spec{Length: 8, SymbolCharacters: "€§"}, map[string]int{`.`: 8, `€`: 1, `§`: 1}},
		"repeats make long ones":       {spec{Length: 400, AllowRepeat: true, SymbolCharacters: "-"}, map[string]int{`.`: 400, `-`: 100, `\d`: 100}},
	} {
		t.Run(name, func(t *testing.T) {
			made, err := generate(t, &v1alpha1.Password{Spec: test.spec})
			require.NoError(t, err)
			password := string(made["password"])
			for class, want := range test.classes {
				assert.Len(t, regexp.MustCompile(class).FindAllString(password, -1), want, class)
			}
			distinct := slices.Compact(slices.Sorted(slices.Values([]rune(password))))
			assert.Equal(t, test.spec.AllowRepeat, len(distinct) < len([]rune(password)))
		})
	}
}

func TestEachKeyGetsItsOwnShuffledPassword(t *testing.T) {
	keys := regexp.MustCompile(`.`).FindAllString("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMN", -1)
	made, err := generate(t, &v1alpha1.Password{Spec: spec{SecretKeys: keys}})
	require.NoError(t, err)
	seen, startsWithLetter := map[string]bool{}, false
	for _, password := range made {
		seen[string(password)] = true
		startsWithLetter = startsWithLetter || regexp.MustCompile(`^[A-Za-z]`).Match(password)
	}
	assert.Len(t, seen, len(keys))
	assert.True(t, startsWithLetter)
}

func TestEncodings(t *testing.T) {
	for encoding, decode := range map[string]func(string) ([]byte, error){
		"base64": base64.StdEncoding.DecodeString, "base64url": base64.URLEncoding.DecodeString,
		"base32": base32.StdEncoding.DecodeString, "hex": hex.DecodeString,
	} {
		made, err := generate(t, &v1alpha1.Password{Spec: spec{Length: 25, Encoding: encoding}})
		require.NoError(t, err)
		password, err := decode(string(made["password"]))
		require.NoError(t, err, encoding)
		assert.Len(t, password, 25, encoding)
	}
}

func TestImpossiblePasswords(t *testing.T) {
	for cause, impossible := range map[string]spec{
		"length: must be from 1 to 4096":       {Length: 1 << 30},
		"together more than length":            {Length: 8, Digits: count(5), Symbols: count(4)},
		"must not be negative":                 {Digits: count(-1)},
		"allowRepeat: is needed for 12 digits": {Length: 48},
		"allowRepeat: is needed for 6 symbols": {SymbolCharacters: "------"},
		"secretKeys[1]":                        {SecretKeys: []string{"a", "a"}},
	} {
		_, err := generate(t, &v1alpha1.Password{Spec: impossible})
		assert.ErrorContains(t, err, cause)
	}
}

func TestUUID(t *testing.T) {
	made, err := generate(t, &v1alpha1.UUID{})
	require.NoError(t, err)
	assert.Regexp(t, `^[0-9a-f]{8}-[0-9a-f]{4}-4[0-9a-f]{3}-[89ab][0-9a-f]{3}-[0-9a-f]{12}$`, string(made["uuid"]))
}

func TestGeneratorsThatCannotRun(t *testing.T) {
	_, err := generators.List{password.Generator{}}.Reference(v1.GeneratorRef{Kind: "ECRAuthorizationToken", Name: "a"}, "team")
	require.ErrorIs(t, err, generators.ErrUnsupported)
	_, err = generators.List{password.Generator{}}.Reference(v1.GeneratorRef{APIVersion: "example.com/v1", Kind: "Password", Name: "a"}, "team")
	require.ErrorIs(t, err, generators.ErrUnsupported)
	_, err = generate(t, &v1alpha1.ClusterGenerator{Spec: v1alpha1.ClusterGeneratorSpec{Kind: "SSHKey"}})
	require.ErrorIs(t, err, generators.ErrUnsupported)
	_, err = generate(t, &v1alpha1.ClusterGenerator{Spec: v1alpha1.ClusterGeneratorSpec{Kind: "Password"}})
	require.ErrorContains(t, err, "no settings for a Password")
}
