package values

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/internal/budget"
)

const maxKeyLength = 253

// refine converts and validates the rewritten keys of a dataFrom entry, and decodes its values.
func refine(b *budget.Budget, entry v1.DataFrom, set map[string][]byte) (map[string][]byte, error) {
	var conversions v1.Conversions
	switch {
	case entry.Extract != nil:
		conversions = entry.Extract.Conversions
	case entry.Find != nil:
		conversions = entry.Find.Conversions
	}
	converts := len(entry.Rewrite) == 0 && (entry.Extract != nil || entry.Find != nil)

	refined := make(map[string][]byte, len(set))
	origins := make(map[string]string, len(set))
	for _, original := range slices.Sorted(maps.Keys(set)) {
		if original == "" {
			continue
		}
		key := original
		if converts {
			key = convert(conversions.ConversionStrategy, key)
		}
		if other, taken := origins[key]; taken {
			return nil, fmt.Errorf("%q and %q both convert to %q; tell them apart with conversionStrategy Unicode or a rewrite", other, original, key)
		}
		if err := checkKey(key); err != nil {
			return nil, err
		}
		value, err := decodeAndCheck(b, conversions, set[original])
		if err != nil {
			return nil, fmt.Errorf("%q: %w", original, err)
		}
		refined[key], origins[key] = value, original
	}
	return refined, nil
}

func convert(strategy v1.ConversionStrategy, key string) string {
	var converted strings.Builder
	for _, r := range key {
		switch {
		case !forbiddenInKey(r):
			converted.WriteRune(r)
		case strategy == v1.ConversionUnicode:
			fmt.Fprintf(&converted, "_U%04x_", r)
		default:
			converted.WriteByte('_')
		}
	}
	return converted.String()
}

func checkKey(key string) error {
	if len(key) > maxKeyLength {
		return fmt.Errorf("the key that starts with %.20q has %d bytes, and the limit is %d", key, len(key), maxKeyLength)
	}
	if strings.ContainsFunc(key, forbiddenInKey) {
		return fmt.Errorf("%q is not a valid key: rewrite it to letters, digits, '-', '.' and '_'", key)
	}
	return nil
}

func forbiddenInKey(r rune) bool {
	return !unicode.IsLetter(r) && !unicode.IsNumber(r) && r != '-' && r != '.' && r != '_'
}
