package azurekv

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/security/keyvault/azkeys"
	"k8s.io/utils/ptr"

	"inlay.dev/inlay/pkg/providers"
)

const (
	secretKind      = "secret"
	certificateKind = "cert"
	keyKind         = "key"
)

// These become parts of a path.
var (
	objectName    = regexp.MustCompile(`^[0-9a-zA-Z-]{1,127}$`)
	objectVersion = regexp.MustCompile(`^[0-9a-zA-Z]*$`)
)

// address is what one request reads.
type address struct{ kind, name, version string }

// object is a secret, a certificate or a key.
type object struct {
	value   []byte
	version string
	tags    map[string]string
	// times has the attributes created, updated, expires and notBefore.
	times map[string]*time.Time
}

func parseAddress(ref providers.Ref) (address, error) {
	kind, name, hasKind := strings.Cut(ref.Key, "/")
	if !hasKind {
		kind, name = secretKind, ref.Key
	}
	// External Secrets Operator ignores what follows the name, even a version.
	name, _, _ = strings.Cut(name, "/")
	switch {
	case kind != secretKind && kind != certificateKind && kind != keyKind || !objectName.MatchString(name):
		return address{}, errors.New("a key is a name of letters, digits and dashes, alone or after secret/, cert/ or key/")
	case !objectVersion.MatchString(ref.Version):
		return address{}, fmt.Errorf("the version %q is not one of Key Vault's", ref.Version)
	}
	return address{kind, name, ref.Version}, nil
}

func (s *store) read(ctx context.Context, at address) (object, error) {
	switch at.kind {
	case certificateKind:
		return s.readCertificate(ctx, at)
	case keyKind:
		return s.readKey(ctx, at)
	default:
		return s.readSecret(ctx, at)
	}
}

func (s *store) readSecret(ctx context.Context, at address) (object, error) {
	secret, err := s.secrets.GetSecret(ctx, at.name, at.version, nil)
	if err != nil || secret.Value == nil {
		return object{}, missingOr(err, "SecretNotFound")
	}
	read := object{value: []byte(*secret.Value), version: versionOf(secret.ID), tags: plainTags(secret.Tags)}
	if a := secret.Attributes; a != nil {
		read.times = times(a.Created, a.Updated, a.Expires, a.NotBefore)
	}
	return read, nil
}

func (s *store) readCertificate(ctx context.Context, at address) (object, error) {
	certificate, err := s.certificates.GetCertificate(ctx, at.name, at.version, nil)
	if err != nil {
		return object{}, missingOr(err, "CertificateNotFound")
	}
	if len(certificate.CER) == 0 {
		return object{}, errors.New("the certificate has not been issued")
	}
	read := object{value: certificate.CER, version: versionOf(certificate.ID), tags: plainTags(certificate.Tags)}
	if a := certificate.Attributes; a != nil {
		read.times = times(a.Created, a.Updated, a.Expires, a.NotBefore)
	}
	return read, nil
}

func (s *store) readKey(ctx context.Context, at address) (object, error) {
	key, err := s.keys.GetKey(ctx, at.name, at.version, nil)
	if err != nil || key.Key == nil {
		return object{}, missingOr(err, "KeyNotFound")
	}
	read := object{version: versionOf(key.Key.KID), tags: plainTags(key.Tags)}
	if a := key.Attributes; a != nil {
		read.times = times(a.Created, a.Updated, a.Expires, a.NotBefore)
	}
	read.value, err = s.spell(key.Key)
	return read, err
}

// spell writes a key's members in the order that External Secrets Operator does, so that a takeover changes no byte.
func (s *store) spell(key *azkeys.JSONWebKey) ([]byte, error) {
	sorted, err := json.Marshal(key)
	if err != nil || s.useAzureSDK {
		return sorted, err
	}
	// The vault gives out only the public members.
	var ordered struct {
		ID         string          `json:"kid,omitempty"`
		Type       string          `json:"kty,omitempty"`
		Operations json.RawMessage `json:"key_ops,omitempty"`
		N          string          `json:"n,omitempty"`
		E          string          `json:"e,omitempty"`
		Curve      string          `json:"crv,omitempty"`
		X          string          `json:"x,omitempty"`
		Y          string          `json:"y,omitempty"`
	}
	if err := json.Unmarshal(sorted, &ordered); err != nil {
		return nil, err
	}
	return json.Marshal(ordered)
}

// versionOf takes an ID such as https://shop.vault.azure.net/secrets/db/4387e9f3.
func versionOf[ID ~string](id *ID) string {
	const versionSegment = 5
	if segments := strings.Split(string(ptr.Deref(id, "")), "/"); len(segments) > versionSegment {
		return segments[versionSegment]
	}
	return ""
}

func times(created, updated, expires, notBefore *time.Time) map[string]*time.Time {
	return map[string]*time.Time{"created": created, "updated": updated, "expires": expires, "notBefore": notBefore}
}

func plainTags(tags map[string]*string) map[string]string {
	plain := make(map[string]string, len(tags))
	for name, value := range tags {
		if value != nil {
			plain[name] = *value
		}
	}
	return plain
}
