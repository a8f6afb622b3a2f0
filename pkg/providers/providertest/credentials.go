// Package providertest helps to test providers.
package providertest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/pkg/providers"
)

// Namespace is where Credentials finds an object whose reference names none.
const Namespace = "team"

// Credentials serves objects from memory.
type Credentials struct {
	// Objects are found by their Reference.
	Objects []providers.Object
	// IssueToken stands in for the API server's token endpoint.
	IssueToken func(account v1.ObjectReference, lifetime time.Duration, audiences []string) (string, error)
	// AllowAmbient lets the store use the process's own identity.
	AllowAmbient bool
}

// Secret makes a Secret in Namespace.
func Secret(name string, data map[string]string) providers.Object {
	secret := providers.Object{
		Reference: v1.ObjectReference{Kind: v1.SecretKind, Namespace: Namespace, Name: name},
		Data:      map[string][]byte{},
	}
	for key, value := range data {
		secret.Data[key] = []byte(value)
	}
	return secret
}

// Config is that of a SecretStore in Namespace with these settings and credentials.
func (c Credentials) Config(settings v1.Provider) providers.Config {
	return providers.Config{
		Store:       v1.ObjectReference{Kind: v1.SecretStoreKind, Namespace: Namespace, Name: "store"},
		Spec:        &v1.SecretStoreSpec{Provider: settings},
		Namespace:   Namespace,
		Credentials: c,
	}
}

// Object implements providers.Credentials.
func (c Credentials) Object(_ context.Context, ref v1.ObjectReference) (providers.Object, error) {
	ref.Namespace = cmp.Or(ref.Namespace, Namespace)
	for _, object := range c.Objects {
		if object.Reference == ref {
			return object, nil
		}
	}
	return providers.Object{}, fmt.Errorf("%s does not exist", ref)
}

// Token implements providers.Credentials.
func (c Credentials) Token(_ context.Context, account v1.ServiceAccountSelector, lifetime time.Duration, audiences ...string) (string, error) {
	account.Namespace = cmp.Or(account.Namespace, Namespace)
	if c.IssueToken == nil {
		return "", fmt.Errorf("%s does not exist", account.Reference())
	}
	return c.IssueToken(account.Reference(), lifetime, slices.Concat(account.Audiences, audiences))
}

// Ambient implements providers.Credentials.
func (c Credentials) Ambient() error {
	if c.AllowAmbient {
		return nil
	}
	return errors.New("the controller's own identity needs --allow-ambient-credentials")
}
