// Package password is the Password generator.
package password

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/base32"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	mathrand "math/rand/v2"
	"slices"

	"k8s.io/utils/ptr"

	"inlay.dev/inlay/api/generators/v1alpha1"
	"inlay.dev/inlay/internal/secrets/generators"
	"inlay.dev/inlay/pkg/providers"
)

const (
	defaultLength = 24
	maxLength     = 4096
	maxKeys       = 256

	lowerLetters   = "abcdefghijklmnopqrstuvwxyz"
	upperLetters   = "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
	digits         = "0123456789"
	defaultSymbols = "~!@#$%^&*()_+`-={}|[]\\:\"<>?,./"
)

var encodings = map[string]func([]byte) string{
	"raw":       func(password []byte) string { return string(password) },
	"base64":    base64.StdEncoding.EncodeToString,
	"base64url": base64.URLEncoding.EncodeToString,
	"base32":    base32.StdEncoding.EncodeToString,
	"hex":       hex.EncodeToString,
}

// Generator implements generators.Generator.
type Generator struct{}

// Object implements generators.Generator.
func (Generator) Object() v1alpha1.Generator { return &v1alpha1.Password{} }

// Describe implements generators.Generator.
func (Generator) Describe(settings v1alpha1.GeneratorSpec) (generators.Description, error) {
	if settings.PasswordSpec == nil {
		return generators.Description{}, generators.ErrNoSettings
	}
	return generators.Description{Keys: passwordKeys(settings.PasswordSpec)}, validate(settings.PasswordSpec)
}

// Generate implements generators.Generator.
func (Generator) Generate(_ context.Context, settings v1alpha1.GeneratorSpec, _ generators.Caller) (providers.Generated, error) {
	data, err := passwords(settings.PasswordSpec)
	return providers.Generated{Data: data}, err
}

// share is the part of a password that comes from one alphabet.
type share struct {
	name, alphabet string
	count          int32
}

func (s share) choices() []rune {
	return slices.Compact(slices.Sorted(slices.Values([]rune(s.alphabet))))
}

func (s share) needsRepeats(choices int) error {
	return fmt.Errorf("allowRepeat: is needed for %d %s, since there are %d to choose from", s.count, s.name, choices)
}

func validate(spec *v1alpha1.PasswordSpec) error {
	shares, err := sharesOf(spec)
	if err != nil {
		return err
	}
	for _, part := range shares {
		if choices := len(part.choices()); !spec.AllowRepeat && int(part.count) > choices {
			return part.needsRepeats(choices)
		}
	}
	if encodings[cmp.Or(spec.Encoding, "raw")] == nil {
		return fmt.Errorf("encoding: %q is not raw, base64, base64url, base32 or hex", spec.Encoding)
	}
	if len(spec.SecretKeys) > maxKeys {
		return fmt.Errorf("secretKeys: more than the limit of %d", maxKeys)
	}
	for i, key := range spec.SecretKeys {
		if key == "" || slices.Contains(spec.SecretKeys[:i], key) {
			return fmt.Errorf("secretKeys[%d]: is empty or repeats another", i)
		}
	}
	return nil
}

func passwords(spec *v1alpha1.PasswordSpec) (map[string][]byte, error) {
	shares, err := sharesOf(spec)
	if err != nil {
		return nil, err
	}
	encode := encodings[cmp.Or(spec.Encoding, "raw")]

	var seed [32]byte
	rand.Read(seed[:])
	// ChaCha8 is cryptographically strong, and brings unbiased choices and shuffles with it.
	random := mathrand.New(mathrand.NewChaCha8(seed))
	made := map[string][]byte{}
	for _, key := range passwordKeys(spec) {
		password, err := draw(random, shares, spec.AllowRepeat)
		if err != nil {
			return nil, err
		}
		made[key] = []byte(encode([]byte(password)))
	}
	return made, nil
}

func sharesOf(spec *v1alpha1.PasswordSpec) ([]share, error) {
	length := cmp.Or(spec.Length, defaultLength)
	digitCount, symbolCount := ptr.Deref(spec.Digits, length/4), ptr.Deref(spec.Symbols, length/4)
	if length < 0 || length > maxLength {
		return nil, fmt.Errorf("length: must be from 1 to %d", maxLength)
	}
	if digitCount < 0 || symbolCount < 0 || digitCount > length || symbolCount > length-digitCount {
		return nil, errors.New("digits and symbols: must not be negative, nor together more than length")
	}
	letters := lowerLetters + upperLetters
	if spec.NoUpper {
		letters = lowerLetters
	}
	return []share{
		{"symbols", cmp.Or(spec.SymbolCharacters, defaultSymbols), symbolCount},
		{"digits", digits, digitCount},
		{"letters", letters, length - digitCount - symbolCount},
	}, nil
}

func draw(random *mathrand.Rand, shares []share, allowRepeat bool) (string, error) {
	var password []rune
	for _, part := range shares {
		choices := part.choices()
		if !allowRepeat {
			choices = slices.DeleteFunc(choices, func(choice rune) bool { return slices.Contains(password, choice) })
			if int(part.count) > len(choices) {
				return "", part.needsRepeats(len(choices))
			}
		}
		for range part.count {
			pick := random.IntN(len(choices))
			if password = append(password, choices[pick]); !allowRepeat {
				choices = slices.Delete(choices, pick, pick+1)
			}
		}
	}
	random.Shuffle(len(password), func(i, j int) { password[i], password[j] = password[j], password[i] })
	return string(password), nil
}

func passwordKeys(spec *v1alpha1.PasswordSpec) []string {
	if len(spec.SecretKeys) == 0 {
		return []string{"password"}
	}
	return spec.SecretKeys
}
