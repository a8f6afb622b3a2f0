// Package fingerprint makes keyed hashes of secret values. They can be stored where anyone reads them:
// without the key, no one can test a guess against one.
package fingerprint

import (
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
)

const (
	// SecretName is the Secret, in the controller's namespace, that holds the key.
	SecretName = "inlay-fingerprint-key"

	secretKey = "key"
	keyLength = 32
	idLength  = 4
	sumLength = 16
)

// Key makes fingerprints.
type Key struct {
	secret []byte
	// prefix tells this key's fingerprints from those of a key that was lost.
	prefix string
}

// Random makes a key that no later process will know.
func Random() Key {
	secret := make([]byte, keyLength)
	rand.Read(secret)
	return newKey(secret)
}

func newKey(secret []byte) Key {
	id := sha256.Sum256(secret)
	return Key{secret: secret, prefix: hex.EncodeToString(id[:idLength]) + ":"}
}

// Load reads the key from its Secret, which the first process to ask creates.
func Load(ctx context.Context, secrets corev1client.SecretInterface) (Key, error) {
	secret, err := secrets.Get(ctx, SecretName, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		secret, err = secrets.Create(ctx, &corev1.Secret{
			ObjectMeta: metav1.ObjectMeta{Name: SecretName},
			Immutable:  new(true),
			Data:       map[string][]byte{secretKey: Random().secret},
		}, metav1.CreateOptions{})
	}
	if apierrors.IsAlreadyExists(err) {
		secret, err = secrets.Get(ctx, SecretName, metav1.GetOptions{})
	}
	if err != nil {
		return Key{}, err
	}
	if len(secret.Data[secretKey]) < keyLength {
		return Key{}, fmt.Errorf("the Secret %s needs at least %d bytes under %q", SecretName, keyLength, secretKey)
	}
	return newKey(secret.Data[secretKey]), nil
}

// Of gives the fingerprint of a sequence of parts. The first should identify the object that will hold it,
// so that two objects with equal values cannot be told to have them.
func (k Key) Of(parts ...[]byte) string {
	return k.prefix + hex.EncodeToString(k.Sum(parts...))
}

// Prefix starts each of the key's fingerprints.
func (k Key) Prefix() string { return k.prefix }

// Sum is Of as bare bytes.
func (k Key) Sum(parts ...[]byte) []byte {
	mac := hmac.New(sha256.New, k.secret)
	for _, part := range parts {
		mac.Write(binary.BigEndian.AppendUint64(nil, uint64(len(part))))
		mac.Write(part)
	}
	return mac.Sum(nil)[:sumLength]
}

// Made reports whether a fingerprint is this key's, so that a difference from it means a change.
func (k Key) Made(fingerprint string) bool { return strings.HasPrefix(fingerprint, k.prefix) }
