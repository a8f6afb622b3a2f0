package pipeline

import (
	"context"
	"fmt"

	"k8s.io/apimachinery/pkg/runtime/schema"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/api/generators/v1alpha1"
	"inlay.dev/inlay/internal/kube"
	"inlay.dev/inlay/internal/secrets/stores"
)

// Cluster is the controller's Environment.
type Cluster struct {
	*kube.Cluster
	*stores.Pool
}

// Generator implements Environment. It reads the cache.
func (c Cluster) Generator(ctx context.Context, ref v1.ObjectReference, into v1alpha1.Generator) error {
	return c.Cached(ctx, ref, into)
}

// IsNamespaced implements Environment.
func (c Cluster) IsNamespaced(ctx context.Context, kind schema.GroupVersionKind) (bool, error) {
	resource, err := c.Kinds.Resource(ctx, kind)
	if err != nil {
		return false, fmt.Errorf("%s %s: %w", kind.GroupVersion(), kind.Kind, err)
	}
	return resource.Namespaced, nil
}
