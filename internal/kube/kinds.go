package kube

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"strings"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"

	"inlay.dev/inlay/internal/kube/schemas"
)

// CRDKind is the kind of a CustomResourceDefinition.
var CRDKind = schema.GroupVersionKind{Group: "apiextensions.k8s.io", Version: "v1", Kind: "CustomResourceDefinition"}

// ErrUnknownKind means that the API server does not serve a kind, or not yet.
var ErrUnknownKind = errors.New("the cluster does not serve this kind; is its CRD installed?")

// Resource is how the API server serves a kind.
type Resource struct {
	schema.GroupVersionResource
	Kind       schema.GroupKind
	Namespaced bool
}

// Kinds knows the kinds that are named only at run time. Unlike a REST mapper, it forgets a kind whose CRD changes.
type Kinds struct {
	*schemas.Cluster
	discovery *discovery.DiscoveryClient

	mutex sync.Mutex
	known map[schema.GroupVersionKind]Resource
}

// NewKinds makes Kinds that ask client, which must not cache.
func NewKinds(client *discovery.DiscoveryClient) *Kinds {
	return &Kinds{Cluster: schemas.NewCluster(client.OpenAPIV3WithContext(context.Background())), discovery: client, known: map[schema.GroupVersionKind]Resource{}}
}

// Resource looks a kind up. One that is not found is asked for again the next time.
func (k *Kinds) Resource(ctx context.Context, kind schema.GroupVersionKind) (Resource, error) {
	k.mutex.Lock()
	resource, found := k.known[kind]
	k.mutex.Unlock()
	if found {
		return resource, nil
	}

	served, err := k.discovery.ServerResourcesForGroupVersionWithContext(ctx, kind.GroupVersion().String())
	if apierrors.IsNotFound(err) {
		return Resource{}, ErrUnknownKind
	} else if err != nil {
		return Resource{}, fmt.Errorf("looking the kind up: %w", err)
	}
	for _, candidate := range served.APIResources {
		if isSubresource := strings.Contains(candidate.Name, "/"); candidate.Kind == kind.Kind && !isSubresource {
			resource = Resource{kind.GroupVersion().WithResource(candidate.Name), kind.GroupKind(), candidate.Namespaced}
			k.mutex.Lock()
			defer k.mutex.Unlock()
			k.known[kind] = resource
			return resource, nil
		}
	}
	return Resource{}, ErrUnknownKind
}

// Forget drops what is known of a group's kinds and their schemas.
func (k *Kinds) Forget(group string) {
	k.mutex.Lock()
	defer k.mutex.Unlock()
	maps.DeleteFunc(k.known, func(kind schema.GroupVersionKind, _ Resource) bool { return kind.Group == group })
	k.Cluster.Forget(group)
}
