// Package plaintext turns the bytes of a file or a Secret's key into text, for every reader in the module.
package plaintext

import (
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Decode drops a byte order mark, and converts from the UTF-16 that one names. Any other bytes stay as they are.
func Decode[Text []byte | string](text Text) Text {
	// The decoders replace what they cannot read, and never fail.
	decoded, _, _ := transform.Bytes(unicode.BOMOverride(transform.Nop), []byte(text))
	return Text(decoded)
}
