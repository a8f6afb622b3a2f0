package plaintext

import (
	"fmt"
	"regexp"
	"slices"
	"unicode/utf8"
)

var rawOnlyInJSON = regexp.MustCompile(`[\x{7f}-\x{9f}\x{feff}\x{fffe}\x{ffff}]`)

// JSONForYAML prepares the output of json.Marshal for a YAML parser, as the API server uses for an apply.
// It escapes what that would refuse, and U+0085, which it would turn into a space.
func JSONForYAML(text []byte) []byte {
	if !slices.ContainsFunc(text, func(b byte) bool { return b >= 0x7f }) {
		return text
	}
	return rawOnlyInJSON.ReplaceAllFunc(text, func(match []byte) []byte {
		r, _ := utf8.DecodeRune(match)
		return fmt.Appendf(nil, `\u%04x`, r)
	})
}
