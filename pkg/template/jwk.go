package template

import (
	"bytes"
	"crypto/x509"
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"strings"

	"github.com/go-jose/go-jose/v4"
	"github.com/tidwall/gjson"
)

var (
	// curveSizes has the bytes of a coordinate.
	curveSizes = map[string]int{"P-256": 32, "P-384": 48, "P-521": 66}
	toRawURL   = strings.NewReplacer("+", "-", "/", "_", "=", "")
)

// readJWK reads only the members that make up the key. It accepts what services write and the library would refuse:
// Azure's types RSA-HSM and EC-HSM, any kind of base64, and a number with too many or too few leading zeros.
func readJWK(text string) (*jose.JSONWebKey, error) {
	const errInvalid safeError = "the input is not a valid JSON Web Key"
	if !json.Valid([]byte(text)) {
		return nil, withBase64Hint(errInvalid, text)
	}
	given := gjson.Parse(text)
	members := map[string]string{"kty": strings.TrimSuffix(given.Get("kty").Str, "-HSM"), "crv": given.Get("crv").Str}
	for _, name := range []string{"n", "e", "d", "p", "q", "dp", "dq", "qi", "x", "y", "k"} {
		number, err := base64.RawURLEncoding.DecodeString(toRawURL.Replace(given.Get(name).Str))
		if err != nil {
			return nil, errInvalid
		}
		if len(number) == 0 {
			continue
		}
		if size := curveSizes[members["crv"]]; size > 0 {
			number = bytes.TrimLeft(number, "\x00")
			number = append(make([]byte, max(size-len(number), 0)), number...)
		}
		members[name] = base64.RawURLEncoding.EncodeToString(number)
	}
	// Strings always encode.
	canonical, _ := json.Marshal(members)
	var key jose.JSONWebKey
	if key.UnmarshalJSON(canonical) != nil {
		return nil, errInvalid
	}
	return &key, nil
}

func jwkPrivateKeyPEM(text string) (string, error) {
	key, err := readJWK(text)
	if err != nil {
		return "", err
	}
	return encodePrivateKey(key.Key)
}

func jwkPublicKeyPEM(text string) (string, error) {
	key, err := readJWK(text)
	if err != nil {
		return "", err
	}
	der, err := x509.MarshalPKIXPublicKey(key.Public().Key)
	if err != nil {
		return "", safeError("the input holds no RSA, EC or Ed25519 public key")
	}
	return string(pem.EncodeToMemory(&pem.Block{Type: "PUBLIC KEY", Bytes: der})), nil
}
