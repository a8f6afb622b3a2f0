package azurekv

import (
	"bytes"
	"cmp"
	"context"
	"crypto"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"errors"
	"fmt"

	"github.com/Azure/azure-sdk-for-go/sdk/security/keyvault/azcertificates"

	"inlay.dev/inlay/internal/pfx"
	"inlay.dev/inlay/pkg/providers"
)

const (
	pkcs12Type, pemType = "application/x-pkcs12", "application/x-pem-file"
	// maxIterations bounds the time that an archive can take.
	maxIterations = 2_000_000
)

type certificateContent struct {
	client        *azcertificates.Client
	name, version string
	// stored is the DER of the current version, and storedType the format that its policy expects.
	stored     []byte
	storedType string
	next       azcertificates.ImportCertificateParameters
}

func (c *certificateContent) load(ctx context.Context) (map[string]*string, error) {
	certificate, err := c.client.GetCertificate(ctx, c.name, "", nil)
	if err != nil {
		return nil, err
	}
	if certificate.ID == nil {
		return nil, errUnreadable
	}
	c.version, c.stored, c.storedType = certificate.ID.Version(), certificate.CER, formatOf(certificate.Policy)
	return certificate.Tags, nil
}

func (c *certificateContent) loadDeleted(ctx context.Context) (map[string]*string, error) {
	certificate, err := c.client.GetDeletedCertificate(ctx, c.name, nil)
	c.storedType = formatOf(certificate.Policy)
	return certificate.Tags, err
}

func formatOf(policy *azcertificates.CertificatePolicy) string {
	if policy == nil || policy.SecretProperties == nil || policy.SecretProperties.ContentType == nil {
		return ""
	}
	return *policy.SecretProperties.ContentType
}

func (c *certificateContent) readable() []byte { return nil }

func (c *certificateContent) set(entry providers.Entry, _ pushSettings) (needsVersion, needsUpdate bool, _ error) {
	value, err := entry.Value()
	if err != nil {
		return false, false, err
	}
	parsed, err := parseBundle(value)
	if err != nil {
		return false, false, err
	}
	switch leaf, hasKey := parsed.leaf(); {
	case leaf == nil:
		return false, false, errors.New("the value is not a certificate in PKCS #12 or PEM")
	case bytes.Equal(leaf, c.stored):
		return false, false, nil
	case !hasKey:
		return false, false, errors.New("the value lacks the certificate's private key, which Key Vault needs")
	}
	c.next.Base64EncodedCertificate = new(base64.StdEncoding.EncodeToString(value))
	if parsed.format != cmp.Or(c.storedType, pkcs12Type) {
		c.next.CertificatePolicy = &azcertificates.CertificatePolicy{SecretProperties: &azcertificates.SecretProperties{ContentType: &parsed.format}}
	}
	return true, false, nil
}

// bundle is certificates in DER, and a key that may be nil.
type bundle struct {
	format       string
	certificates [][]byte
	key          crypto.PrivateKey
}

func parseBundle(value []byte) (bundle, error) {
	archive, isArchive := asArchive(value)
	if !isArchive {
		// The value may be DER itself.
		parsed := bundle{format: pemType, certificates: [][]byte{value}, key: privateKeyIn(value)}
		for block, rest := pem.Decode(value); block != nil; block, rest = pem.Decode(rest) {
			parsed.certificates = append(parsed.certificates, block.Bytes)
		}
		return parsed, nil
	}
	if parts, key := archive.Iterations(); max(parts, key) > maxIterations {
		return bundle{}, fmt.Errorf("the PKCS #12 archive takes more than %d iterations", maxIterations)
	}
	certificates, err := archive.Certificates("")
	der, keyErr := archive.Key("")
	if err = cmp.Or(err, keyErr); err != nil {
		return bundle{}, fmt.Errorf("opening the PKCS #12 archive with no password: %w", err)
	}
	key, _ := x509.ParsePKCS8PrivateKey(der)
	return bundle{pkcs12Type, certificates, key}, nil
}

func asArchive(value []byte) (*pfx.Archive, bool) {
	archive, err := pfx.Parse(value)
	return archive, err == nil
}

// leaf gives the certificate of the key, or else the first.
func (b bundle) leaf() (first []byte, hasKey bool) {
	signer, _ := b.key.(crypto.Signer)
	for _, der := range b.certificates {
		certificate, err := x509.ParseCertificate(der)
		if err != nil {
			continue
		}
		if public, is := certificate.PublicKey.(interface{ Equal(crypto.PublicKey) bool }); is && signer != nil && public.Equal(signer.Public()) {
			return der, true
		}
		if first == nil {
			first = der
		}
	}
	return first, false
}

func (c *certificateContent) addVersion(ctx context.Context, tags map[string]*string) error {
	c.next.Tags = tags
	_, err := c.client.ImportCertificate(ctx, c.name, c.next, nil)
	return err
}

func (c *certificateContent) update(ctx context.Context, tags map[string]*string) error {
	_, err := c.client.UpdateCertificate(ctx, c.name, c.version, azcertificates.UpdateCertificateParameters{Tags: tags}, nil)
	return err
}

func (c *certificateContent) restore(ctx context.Context) error {
	_, err := c.client.RecoverDeletedCertificate(ctx, c.name, nil)
	return err
}

func (c *certificateContent) remove(ctx context.Context) error {
	_, err := c.client.DeleteCertificate(ctx, c.name, nil)
	return err
}
