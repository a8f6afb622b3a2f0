package azurekv

import (
	"bytes"
	"context"
	"crypto"
	"crypto/ecdsa"
	"crypto/hmac"
	"crypto/rsa"
	"crypto/sha256"
	"crypto/x509"
	"encoding/hex"
	"encoding/json"
	"encoding/pem"
	"errors"
	"slices"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/security/keyvault/azkeys"
	"github.com/go-jose/go-jose/v4"

	"inlay.dev/inlay/pkg/providers"
)

// checkTag tells one symmetric key from another, since the vault gives back no part of one.
const checkTag = "inlay-key-check"

var errNoKey = errors.New("the value is neither an RSA or EC private key in unencrypted PEM, nor a symmetric key of 16, 24 or 32 bytes")

type keyContent struct {
	client             *azkeys.Client
	name               string
	stored             *azkeys.JSONWebKey
	storedCheck, check string
	next               azkeys.ImportKeyParameters
}

func (c *keyContent) load(ctx context.Context) (map[string]*string, error) {
	key, err := c.client.GetKey(ctx, c.name, "", nil)
	if err != nil {
		return nil, err
	}
	if key.Key == nil || key.Key.KID == nil || key.Key.Kty == nil {
		return nil, errUnreadable
	}
	c.stored, c.storedCheck = key.Key, plainTags(key.Tags)[checkTag]
	return key.Tags, nil
}

func (c *keyContent) loadDeleted(ctx context.Context) (map[string]*string, error) {
	key, err := c.client.GetDeletedKey(ctx, c.name, nil)
	return key.Tags, err
}

func (c *keyContent) readable() []byte { return nil }

func (c *keyContent) set(entry providers.Entry, _ pushSettings) (needsVersion, needsUpdate bool, _ error) {
	value, err := entry.Value()
	if err != nil {
		return false, false, err
	}
	key, err := webKey(value)
	if err != nil {
		return false, false, err
	}
	if c.next.Key = key; key.K != nil {
		mac := hmac.New(sha256.New, key.K)
		mac.Write([]byte(checkTag))
		c.check = hex.EncodeToString(mac.Sum(nil)[:16])
	}
	if c.stored == nil {
		return true, false, nil
	}
	// A new version must not be allowed more, or be protected less, than the last.
	kind, inHardware := strings.CutSuffix(string(*c.stored.Kty), "-HSM")
	if inHardware {
		c.next.HSM = new(true)
	}
	if kind != string(*key.Kty) {
		return true, false, nil
	}
	key.KeyOps = c.stored.KeyOps
	if key.K != nil {
		return c.check != c.storedCheck, false, nil
	}
	return !slices.EqualFunc(publicNumbers(key), publicNumbers(c.stored), func(a, b []byte) bool {
		return bytes.Equal(bytes.TrimLeft(a, "\x00"), bytes.TrimLeft(b, "\x00"))
	}), false, nil
}

func publicNumbers(key *azkeys.JSONWebKey) [][]byte { return [][]byte{key.N, key.E, key.X, key.Y} }

// webKey gives no parser's error, which could quote the key.
func webKey(value []byte) (key *azkeys.JSONWebKey, _ error) {
	switch private := privateKeyIn(value); private.(type) {
	case *rsa.PrivateKey, *ecdsa.PrivateKey:
		if text, err := json.Marshal(jose.JSONWebKey{Key: private}); err == nil && json.Unmarshal(text, &key) == nil {
			return key, nil
		}
	case nil:
		if slices.Contains([]int{16, 24, 32}, len(value)) {
			return &azkeys.JSONWebKey{Kty: new(azkeys.KeyTypeOct), K: value}, nil
		}
	}
	return nil, errNoKey
}

// privateKeyIn gives the first private key of a PEM text, or nil.
func privateKeyIn(text []byte) crypto.PrivateKey {
	for block, rest := pem.Decode(text); block != nil; block, rest = pem.Decode(rest) {
		if key, err := x509.ParsePKCS8PrivateKey(block.Bytes); err == nil {
			return key
		}
		if key, err := x509.ParsePKCS1PrivateKey(block.Bytes); err == nil {
			return key
		}
		if key, err := x509.ParseECPrivateKey(block.Bytes); err == nil {
			return key
		}
	}
	return nil
}

func (c *keyContent) addVersion(ctx context.Context, tags map[string]*string) error {
	if delete(tags, checkTag); c.check != "" {
		tags[checkTag] = &c.check
	}
	c.next.Tags = tags
	_, err := c.client.ImportKey(ctx, c.name, c.next, nil)
	return err
}

func (c *keyContent) update(ctx context.Context, tags map[string]*string) error {
	_, err := c.client.UpdateKey(ctx, c.name, c.stored.KID.Version(), azkeys.UpdateKeyParameters{Tags: tags}, nil)
	return err
}

func (c *keyContent) restore(ctx context.Context) error {
	_, err := c.client.RecoverDeletedKey(ctx, c.name, nil)
	return err
}

func (c *keyContent) remove(ctx context.Context) error {
	_, err := c.client.DeleteKey(ctx, c.name, nil)
	return err
}
