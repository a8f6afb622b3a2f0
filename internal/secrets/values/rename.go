package values

import (
	"maps"
	"regexp"
	"slices"
	"strconv"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/internal/budget"
	"inlay.dev/inlay/pkg/template"
)

// Rename applies a regexp or a transform to one key. A transform also sees the variables. options needs a Budget.
func Rename(operation v1.Rewrite, key string, variables map[string]string, options template.Options) (string, error) {
	r := newRewriter(options)
	maps.Copy(r.dot, variables)
	renamed, err := r.apply(operation, map[string][]byte{key: nil})
	for name := range renamed {
		return name, nil
	}
	return "", err
}

// Matching lists, in order, the keys of a set that an expression matches.
func Matching(b *budget.Budget, expression string, set map[string][]byte) ([]string, error) {
	source, err := compile(b, expression)
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(slices.Sorted(maps.Keys(set)), func(key string) bool { return !source.MatchString(key) }), nil
}

var codePoint = regexp.MustCompile(`_U[0-9a-fA-F]{4,5}_`)

// ReverseUnicode undoes conversionStrategy Unicode.
func ReverseUnicode(key string) string {
	return codePoint.ReplaceAllStringFunc(key, func(escape string) string {
		// The pattern has checked the digits.
		number, _ := strconv.ParseInt(escape[2:len(escape)-1], 16, 32)
		return string(rune(number))
	})
}
