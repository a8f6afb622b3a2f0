package providers

import (
	"context"
	"fmt"
	"strings"
	"time"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/internal/plaintext"
)

// Credentials reads objects for one store. It is bound to the namespaces that the store may read, and fills in a missing one.
type Credentials interface {
	// Object reads a Secret, ConfigMap, ServiceAccount or Flux source.
	Object(ctx context.Context, ref v1.ObjectReference) (Object, error)
	// Token issues a token of a ServiceAccount, for the selector's audiences and the given ones.
	Token(ctx context.Context, account v1.ServiceAccountSelector, lifetime time.Duration, audiences ...string) (string, error)
	// Ambient returns nil if the store may use the process's own identity: its environment, its files, its cloud identity
	// and its ServiceAccount token. Otherwise the error names the flag that would allow it.
	Ambient() error
}

// Object is the content of a Secret, ConfigMap or ServiceAccount. The Data of a Flux source are its artifact's files, by path.
type Object struct {
	// Reference has the namespace in which the object was found.
	Reference           v1.ObjectReference
	Labels, Annotations map[string]string
	Data                map[string][]byte
}

// Value gives one key of the object.
func (o Object) Value(key string) ([]byte, error) {
	value, found := o.Data[key]
	if !found {
		return nil, fmt.Errorf("%s has no key %q", o.Reference, key)
	}
	return value, nil
}

// SecretValue reads one key of a Secret.
func SecretValue(ctx context.Context, credentials Credentials, selector v1.SecretKeySelector) (string, error) {
	secret, err := credentials.Object(ctx, selector.Reference())
	if err != nil {
		return "", err
	}
	value, err := secret.Value(selector.Key)
	return string(value), err
}

// SecretToken reads a credential of which white space is never a part, so the line break that `echo` adds does no harm.
func SecretToken(ctx context.Context, credentials Credentials, selector v1.SecretKeySelector) (string, error) {
	value, err := SecretValue(ctx, credentials, selector)
	if err != nil {
		return "", err
	}
	value = strings.TrimSpace(plaintext.Decode(value))
	switch {
	case value == "":
		return "", fmt.Errorf("the key %q of %s is empty", selector.Key, selector.Reference())
	case strings.ContainsFunc(value, func(r rune) bool { return r < ' ' }):
		return "", fmt.Errorf("the key %q of %s must hold one line of UTF-8 text", selector.Key, selector.Reference())
	}
	return value, nil
}
