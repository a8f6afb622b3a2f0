package kustomization

import (
	"context"
	"errors"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"

	"inlay.dev/inlay/internal/kube/schemas"
	"inlay.dev/inlay/pkg/template"
)

// schemas gives the types of the cluster that the objects go to. A build asks only where a type decides a value's result.
func (p *pass) schemas(ctx context.Context) func(schema.GroupVersionKind) (template.Schema, error) {
	target := sync.OnceValues(func() (*schemas.Cluster, error) {
		if p.object.Spec.KubeConfig == nil {
			return p.cluster.Kinds.Cluster, nil
		}
		config, err := p.targetConfig(ctx)
		if err != nil {
			return nil, err
		}
		client, err := discovery.NewDiscoveryClientForConfig(config)
		if err != nil {
			return nil, err
		}
		return schemas.NewCluster(client.OpenAPIV3WithContext(ctx)), nil
	})
	return func(kind schema.GroupVersionKind) (template.Schema, error) {
		cluster, err := target()
		if err != nil {
			return nil, err
		}
		// No watch tells this controller of a changed CRD.
		cluster.Forget(kind.Group)
		found, err := cluster.Schema(ctx, kind)
		if errors.Is(err, schemas.ErrNotPublished) || apierrors.IsForbidden(err) || apierrors.IsNotFound(err) {
			// A proxy may serve no schemas at all. The apply still refuses an unknown kind or a wrong type.
			return nil, nil
		}
		return found, err
	}
}
