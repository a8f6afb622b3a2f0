package sops

import (
	"context"
	"encoding/json"
	"errors"
	"regexp"
	"strings"

	"github.com/getsops/sops/v3"
	"github.com/getsops/sops/v3/aes"
)

// ValuePrefix starts every value that SOPS encrypted.
const ValuePrefix = "ENC[AES256_GCM,"

// encryptedValue wants more than the prefix, which a script or a manual may quote. A substitution may have changed the case.
var encryptedValue = regexp.MustCompile(`(?i)ENC\[AES256_GCM,\s*data:[a-z0-9+/=]*,\s*iv:[a-z0-9+/=]{16}`)

// IsValue reports whether a text is one encrypted value, which may be damaged.
func IsValue(text string) bool {
	return strings.HasPrefix(text, ValuePrefix+"data:") && !strings.ContainsAny(strings.TrimSpace(text), " \n")
}

// HoldsValue reports whether there is an encrypted value anywhere in a text.
func HoldsValue(text string) bool {
	return IsValue(text) || (strings.Contains(text, "_GCM,") || strings.Contains(text, "_gcm,")) && encryptedValue.MatchString(text)
}

// IsComment reports whether a text is an encrypted comment. SOPS stores the comments in a list as items.
func IsComment(text string) bool { return IsValue(text) && strings.HasSuffix(text, ",type:comment]") }

// DataKey opens a file's values one by one, wherever a tool has put them since. It checks no MAC.
type DataKey struct{ key []byte }

// DataKey gets the key of a file from the content of its sops field. Its errors read as what follows the file's name.
func (k *Keyring) DataKey(ctx context.Context, metadata any) (key DataKey, err error) {
	defer guard(&err)
	text, err := json.Marshal(map[string]any{"sops": metadata})
	if err != nil {
		return DataKey{}, errors.New("has damaged sops metadata")
	}
	tree, err := load(text, JSON)
	if err != nil {
		return DataKey{}, err
	}
	key.key, err = k.dataKey(ctx, tree.Metadata)
	return key, err
}

// Open decrypts a value that stood below these keys in its file. It gives a string, int, float64, bool, []byte or time.Time.
func (d DataKey) Open(ciphertext string, path []string) (value any, err error) {
	defer guard(&err)
	cipher := &valueCipher{Cipher: aes.NewCipher()}
	value, err = cipher.Decrypt(ciphertext, d.key, strings.Join(path, ":")+":")
	if _, isComment := value.(sops.Comment); err != nil || isComment {
		return nil, cipher.failure()
	}
	return value, nil
}
