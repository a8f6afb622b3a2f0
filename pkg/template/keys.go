package template

import (
	"crypto"
	"crypto/rsa"
	_ "crypto/sha1" //nolint:gosec // RSA-OAEP is still commonly used with SHA-1, where it is sound.
	_ "crypto/sha256"
	_ "crypto/sha512"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"strings"
)

// readPrivateKey returns the first key in PKCS#8, PKCS#1 or SEC 1 form.
func readPrivateKey(text string) (any, error) {
	for _, block := range pemBlocks(text) {
		if !isPrivateKey(block) {
			continue
		}
		if key, err := x509.ParsePKCS8PrivateKey(block.Bytes); err == nil {
			return key, nil
		}
		if key, err := x509.ParsePKCS1PrivateKey(block.Bytes); err == nil {
			return key, nil
		}
		if key, err := x509.ParseECPrivateKey(block.Bytes); err == nil {
			return key, nil
		}
	}
	return nil, safeError("the key argument holds no unencrypted PEM private key")
}

func isPrivateKey(block *pem.Block) bool {
	return strings.HasSuffix(block.Type, "PRIVATE KEY")
}

func encodePrivateKey(key any) (string, error) {
	der, err := x509.MarshalPKCS8PrivateKey(key)
	if err != nil {
		return "", safeError("the input holds no RSA, EC or Ed25519 private key")
	}
	return string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der})), nil
}

func rsaDecrypt(scheme, hashName, ciphertext, keyText string) (string, error) {
	if scheme == "None" {
		return ciphertext, nil
	}
	if scheme != "RSA-OAEP" {
		return "", safeError(`the scheme must be "RSA-OAEP" or "None"`)
	}
	key, err := readPrivateKey(keyText)
	if err != nil {
		return "", err
	}
	rsaKey, ok := key.(*rsa.PrivateKey)
	if !ok {
		return "", safeError("the key is not an RSA key")
	}
	// Templates written for External Secrets Operator get SHA-256 for any other name.
	hash := crypto.SHA256
	switch hashName {
	case "SHA1":
		hash = crypto.SHA1
	case "SHA512":
		hash = crypto.SHA512
	}
	plaintext, err := rsa.DecryptOAEP(hash.New(), nil, rsaKey, []byte(ciphertext), nil)
	if err != nil {
		return "", withBase64Hint("the input does not decrypt with this key and hash", ciphertext)
	}
	return string(plaintext), nil
}

func withBase64Hint(failure safeError, input string) safeError {
	if decoded, err := base64.StdEncoding.DecodeString(input); err == nil && len(decoded) > 0 {
		return failure + "; decode base64 with b64dec first"
	}
	return failure
}
