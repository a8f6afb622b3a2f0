// Package stores opens secret stores for the namespaces that may use them, and keeps them open.
// It is where a store is confined to the namespaces that it may read.
package stores

import (
	"context"
	"time"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/pkg/providers"
)

// Objects is where stores and their credentials are found: a cluster, or files. It checks no access. Its errors name the object.
type Objects interface {
	// Store gives a SecretStore or ClusterSecretStore, which the caller does not change.
	Store(ctx context.Context, ref v1.ObjectReference) (v1.Store, error)
	// NamespaceLabels gives the labels of a namespace.
	NamespaceLabels(ctx context.Context, name string) (map[string]string, error)
	// Object reads a Secret, ConfigMap, ServiceAccount or Flux source.
	Object(ctx context.Context, ref v1.ObjectReference) (providers.Object, error)
	// Version is cheap, and gives another text once the object has come, changed or gone.
	Version(ctx context.Context, ref v1.ObjectReference) string
	// Token issues a token of a ServiceAccount.
	Token(ctx context.Context, account v1.ObjectReference, lifetime time.Duration, audiences []string) (string, error)
}
