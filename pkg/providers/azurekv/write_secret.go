package azurekv

import (
	"cmp"
	"context"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/security/keyvault/azsecrets"

	"inlay.dev/inlay/pkg/providers"
)

const maxSecretSize = 25 << 10

type secretContent struct {
	client        *azsecrets.Client
	name, version string
	useAzureSDK   bool

	// stored and value are nil for none.
	stored, value, contentType *string
	storedExpiry, expiry       *time.Time
}

func (c *secretContent) load(ctx context.Context) (map[string]*string, error) {
	secret, err := c.client.GetSecret(ctx, c.name, "", nil)
	if err != nil {
		return nil, err
	}
	if secret.Value == nil || secret.ID == nil {
		return nil, errUnreadable
	}
	c.version, c.stored, c.value, c.contentType = secret.ID.Version(), secret.Value, secret.Value, secret.ContentType
	if secret.Attributes != nil {
		c.storedExpiry = secret.Attributes.Expires
	}
	return secret.Tags, nil
}

func (c *secretContent) loadDeleted(ctx context.Context) (map[string]*string, error) {
	secret, err := c.client.GetDeletedSecret(ctx, c.name, nil)
	c.contentType = secret.ContentType
	return secret.Tags, err
}

func (c *secretContent) readable() []byte {
	if c.value == nil {
		return nil
	}
	return []byte(*c.value)
}

func (c *secretContent) set(entry providers.Entry, settings pushSettings) (needsVersion, needsUpdate bool, _ error) {
	_, textErr := entry.Text()
	value, err := entry.ValueOver(c.readable())
	if err = cmp.Or(textErr, err); err != nil {
		return false, false, err
	}
	text := string(value)
	if c.value, needsVersion = &text, c.stored == nil || *c.stored != text; needsVersion && text != "" {
		if err := providers.CheckSize([]byte(text), maxSecretSize); err != nil {
			return false, false, err
		}
	}
	if settings.ContentType != "" {
		needsUpdate = c.contentType == nil || *c.contentType != settings.ContentType
		c.contentType = &settings.ContentType
	}
	c.expiry, err = settings.expires()
	// With useAzureSDK, External Secrets Operator drops the date. Its secrets get one with their next value.
	if c.expiry != nil && (c.storedExpiry == nil && !c.useAzureSDK || c.storedExpiry != nil && !c.expiry.Equal(*c.storedExpiry)) {
		needsUpdate = true
	}
	return needsVersion, needsUpdate, err
}

// addVersion leaves the last version's dates behind, since they are those of another value.
func (c *secretContent) addVersion(ctx context.Context, tags map[string]*string) error {
	attributes := &azsecrets.SecretAttributes{Enabled: new(true), Expires: c.expiry}
	_, err := c.client.SetSecret(ctx, c.name, azsecrets.SetSecretParameters{Value: c.value, ContentType: c.contentType, SecretAttributes: attributes, Tags: tags}, nil)
	return err
}

func (c *secretContent) update(ctx context.Context, tags map[string]*string) error {
	_, err := c.client.UpdateSecretProperties(ctx, c.name, c.version,
		azsecrets.UpdateSecretPropertiesParameters{ContentType: c.contentType, SecretAttributes: &azsecrets.SecretAttributes{Expires: c.expiry}, Tags: tags}, nil)
	return err
}

func (c *secretContent) restore(ctx context.Context) error {
	_, err := c.client.RecoverDeletedSecret(ctx, c.name, nil)
	return err
}

func (c *secretContent) remove(ctx context.Context) error {
	_, err := c.client.DeleteSecret(ctx, c.name, nil)
	return err
}
