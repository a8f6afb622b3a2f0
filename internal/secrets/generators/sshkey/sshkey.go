// Package sshkey is the SSHKey generator.
package sshkey

import (
	"bytes"
	"cmp"
	"context"
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"encoding/pem"
	"errors"
	"fmt"
	"strings"

	"golang.org/x/crypto/ssh"
	"golang.org/x/sync/semaphore"

	"inlay.dev/inlay/api/generators/v1alpha1"
	"inlay.dev/inlay/internal/secrets/generators"
	"inlay.dev/inlay/pkg/providers"
)

const (
	privateKey, publicKey = "privateKey", "publicKey"

	minRSABits, defaultRSABits, slowRSABits, maxRSABits = 1024, 2048, 4096, 8192
)

// slowTurn keeps large RSA keys to one core. Each takes many seconds, and cannot be cancelled.
var slowTurn = semaphore.NewWeighted(1)

// Generator implements generators.Generator.
type Generator struct{}

// Object implements generators.Generator.
func (Generator) Object() v1alpha1.Generator { return &v1alpha1.SSHKey{} }

// Describe implements generators.Generator.
func (Generator) Describe(settings v1alpha1.GeneratorSpec) (generators.Description, error) {
	spec := settings.SSHKeySpec
	if spec == nil {
		return generators.Description{}, generators.ErrNoSettings
	}
	derive := func(known map[string][]byte) map[string][]byte {
		signer, err := ssh.ParsePrivateKey(known[privateKey])
		if err != nil {
			return nil
		}
		return map[string][]byte{publicKey: authorizedKey(signer.PublicKey(), spec.Comment)}
	}
	return generators.Description{Together: []string{privateKey, publicKey}, Derive: derive}, validate(spec)
}

func validate(spec *v1alpha1.SSHKeySpec) error {
	switch keyType, bits := cmp.Or(spec.KeyType, "rsa"), cmp.Or(spec.KeySize, defaultRSABits); {
	case keyType != "rsa" && keyType != "ecdsa" && keyType != "ed25519":
		return fmt.Errorf("keyType: %q is not rsa, ecdsa or ed25519", keyType)
	case keyType == "rsa" && (bits < minRSABits || bits > maxRSABits):
		return fmt.Errorf("keySize: must be from %d to %d for an RSA key", minRSABits, maxRSABits)
	case strings.ContainsAny(spec.Comment, "\r\n"):
		return errors.New("comment: must be one line, since a second would be another entry of authorized_keys")
	}
	return nil
}

// Generate implements generators.Generator.
func (Generator) Generate(ctx context.Context, settings v1alpha1.GeneratorSpec, _ generators.Caller) (providers.Generated, error) {
	spec := settings.SSHKeySpec
	key, err := newKey(ctx, spec)
	if err != nil {
		return providers.Generated{}, err
	}
	private, privateErr := ssh.MarshalPrivateKey(key, spec.Comment)
	public, publicErr := ssh.NewPublicKey(key.Public())
	if err := cmp.Or(privateErr, publicErr); err != nil {
		return providers.Generated{}, err
	}
	return providers.Generated{Data: map[string][]byte{privateKey: pem.EncodeToMemory(private), publicKey: authorizedKey(public, spec.Comment)}}, nil
}

func newKey(ctx context.Context, spec *v1alpha1.SSHKeySpec) (crypto.Signer, error) {
	switch spec.KeyType {
	case "ed25519":
		_, key, err := ed25519.GenerateKey(rand.Reader)
		return key, err
	case "ecdsa":
		curves := map[int]elliptic.Curve{384: elliptic.P384(), 521: elliptic.P521()}
		return ecdsa.GenerateKey(cmp.Or(curves[spec.KeySize], elliptic.P256()), rand.Reader)
	}
	if spec.KeySize > slowRSABits {
		if err := slowTurn.Acquire(ctx, 1); err != nil {
			return nil, fmt.Errorf("keySize: waiting for other large keys to be made: %w", err)
		}
		defer slowTurn.Release(1)
	}
	return rsa.GenerateKey(rand.Reader, cmp.Or(spec.KeySize, defaultRSABits))
}

func authorizedKey(key ssh.PublicKey, comment string) []byte {
	line := ssh.MarshalAuthorizedKey(key)
	if comment == "" {
		return line
	}
	return fmt.Appendf(nil, "%s %s\n", bytes.TrimSpace(line), comment)
}
