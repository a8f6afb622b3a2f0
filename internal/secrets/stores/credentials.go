package stores

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/pkg/providers"
)

// ErrAmbient is the refusal to lend the controller's own identity to a namespaced store.
var ErrAmbient = errors.New("the controller's own identity serves only ClusterSecretStores, unless it runs with --allow-ambient-credentials")

// credentials is the only way from a provider to the cluster.
type credentials struct {
	objects Objects
	// namespace stands in where a reference names none. It is empty in a session that serves all namespaces.
	namespace string
	// confined forbids every other namespace.
	confined bool
	// redirected reads from namespace, whichever one a reference names.
	redirected bool
	ambient    bool
}

// CallersCredentials serve a generator: all its references are to the namespace of the ExternalSecret that calls it.
func (p *Pool) CallersCredentials(namespace string) providers.Credentials {
	return credentials{objects: p.objects, namespace: namespace, redirected: true, ambient: p.options.AllowAmbient}
}

func (c credentials) Object(ctx context.Context, ref v1.ObjectReference) (providers.Object, error) {
	ref, err := c.locate(ref)
	if err != nil {
		return providers.Object{}, err
	}
	return c.objects.Object(ctx, ref)
}

func (c credentials) Token(ctx context.Context, account v1.ServiceAccountSelector, lifetime time.Duration, audiences ...string) (string, error) {
	ref, err := c.locate(account.Reference())
	if err != nil {
		return "", err
	}
	return c.objects.Token(ctx, ref, lifetime, slices.Concat(account.Audiences, audiences))
}

func (c credentials) Ambient() error {
	if !c.ambient {
		return ErrAmbient
	}
	return nil
}

func (c credentials) locate(ref v1.ObjectReference) (v1.ObjectReference, error) {
	if ref.Namespace == "" || c.redirected {
		ref.Namespace = c.namespace
	}
	switch {
	case ref.Name == "":
		return ref, fmt.Errorf("the reference to a %s needs a name", ref.Kind)
	case ref.Namespace == "":
		return ref, fmt.Errorf("the reference to %s needs a namespace", ref)
	case c.confined && ref.Namespace != c.namespace:
		return ref, fmt.Errorf("%s is outside the namespace %s", ref, c.namespace)
	}
	return ref, nil
}
