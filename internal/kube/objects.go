package kube

import (
	"context"
	"fmt"
	"maps"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/internal/flux/artifact"
	"inlay.dev/inlay/pkg/providers"
)

// NamespaceKind is the kind of a Namespace.
const NamespaceKind = "Namespace"

// Metadata makes an empty object by which the cache knows the metadata of a kind.
func Metadata(kind schema.GroupVersionKind) *metav1.PartialObjectMetadata {
	object := &metav1.PartialObjectMetadata{}
	object.SetGroupVersionKind(kind)
	return object
}

// NamespaceMetadata is Metadata for Namespaces.
func NamespaceMetadata() *metav1.PartialObjectMetadata {
	return Metadata(corev1.SchemeGroupVersion.WithKind(NamespaceKind))
}

// Stores lists the stores of a kind from the cache. The caller must not change them.
func (c *Cluster) Stores(ctx context.Context, kind, namespace string) (stores []v1.Store, _ error) {
	var list client.ObjectList = &v1.SecretStoreList{}
	if kind == v1.ClusterSecretStoreKind {
		list = &v1.ClusterSecretStoreList{}
	}
	if err := c.GetCache().List(ctx, list, client.InNamespace(namespace), client.UnsafeDisableDeepCopy); err != nil {
		return nil, err
	}
	err := meta.EachListItem(list, func(item runtime.Object) error {
		stores = append(stores, item.(v1.Store))
		return nil
	})
	return stores, err
}

// IsBehind reports whether the cache's copy of an object is older than the answer to a write.
func IsBehind(cached, written client.Object) bool {
	order, err := resourceversion.CompareResourceVersion(cached.GetResourceVersion(), written.GetResourceVersion())
	return err == nil && order < 0
}

// Store gives a SecretStore or ClusterSecretStore from the cache. The caller must not change it.
func (c *Cluster) Store(ctx context.Context, ref v1.ObjectReference) (v1.Store, error) {
	var store v1.Store = &v1.SecretStore{}
	if ref.Kind == v1.ClusterSecretStoreKind {
		store = &v1.ClusterSecretStore{}
	}
	return store, c.Cached(ctx, ref, store)
}

// Cached reads an object of a watched kind. The result shares its maps and slices with the cache, and must not be changed.
func (c *Cluster) Cached(ctx context.Context, ref v1.ObjectReference, into client.Object) error {
	if ref.Namespace == "" && c.Namespace != "" {
		return fmt.Errorf("%s: the controller runs with --namespace, and so sees nothing cluster-scoped", ref)
	}
	if err := c.GetCache().Get(ctx, client.ObjectKey{Namespace: ref.Namespace, Name: ref.Name}, into, client.UnsafeDisableDeepCopy); err != nil {
		return readError{ref, err}
	}
	return nil
}

// NamespaceLabels gives the labels of a namespace from the cache.
func (c *Cluster) NamespaceLabels(ctx context.Context, name string) (map[string]string, error) {
	namespace, err := c.cachedMetadata(ctx, v1.ObjectReference{Kind: NamespaceKind, Name: name})
	return namespace.Labels, err
}

// Version gives the cached resourceVersion of a core object, which is empty if there is none.
func (c *Cluster) Version(ctx context.Context, ref v1.ObjectReference) string {
	object, _ := c.cachedMetadata(ctx, ref)
	return object.ResourceVersion
}

// WatchedVersion is Version for a Flux source too. It reports false until the watch of that kind has begun.
func (c *Cluster) WatchedVersion(ctx context.Context, ref v1.ObjectReference) (version string, isWatched bool) {
	if artifact.IsSource(ref.Kind) {
		return c.flux.watches.VersionIn(artifact.SourceAPI.WithKind(ref.Kind).GroupKind(), ref.Namespace, ref.Name)
	}
	return c.Version(ctx, ref), true
}

func (c *Cluster) cachedMetadata(ctx context.Context, ref v1.ObjectReference) (*metav1.PartialObjectMetadata, error) {
	object := Metadata(corev1.SchemeGroupVersion.WithKind(ref.Kind))
	return object, c.Cached(ctx, ref, object)
}

// Object reads a Secret, ConfigMap, ServiceAccount or Flux source live.
func (c *Cluster) Object(ctx context.Context, ref v1.ObjectReference) (providers.Object, error) {
	metadata, data, err := c.read(ctx, ref)
	if err != nil {
		return providers.Object{}, readError{ref, err}
	}
	return providers.Object{Reference: ref, Labels: metadata.GetLabels(), Annotations: metadata.GetAnnotations(), Data: data}, nil
}

func (c *Cluster) read(ctx context.Context, ref v1.ObjectReference) (metav1.Object, map[string][]byte, error) {
	if artifact.IsSource(ref.Kind) {
		return c.readFluxSource(ctx, ref)
	}
	switch ref.Kind {
	case v1.SecretKind:
		secret, err := c.Core.Secrets(ref.Namespace).Get(ctx, ref.Name, metav1.GetOptions{})
		return secret, secret.Data, err
	case v1.ConfigMapKind:
		configMap, err := c.Core.ConfigMaps(ref.Namespace).Get(ctx, ref.Name, metav1.GetOptions{})
		data := map[string][]byte{}
		maps.Copy(data, configMap.BinaryData)
		for key, text := range configMap.Data {
			data[key] = []byte(text)
		}
		return configMap, data, err
	case v1.ServiceAccountKind:
		account, err := c.Core.ServiceAccounts(ref.Namespace).Get(ctx, ref.Name, metav1.GetOptions{})
		return account, nil, err
	}
	return nil, nil, fmt.Errorf("a store cannot read the kind %s", ref.Kind)
}

// Token issues a token of a ServiceAccount.
func (c *Cluster) Token(ctx context.Context, account v1.ObjectReference, lifetime time.Duration, audiences []string) (string, error) {
	request := &authenticationv1.TokenRequest{
		Spec: authenticationv1.TokenRequestSpec{Audiences: audiences, ExpirationSeconds: new(int64(lifetime.Seconds()))},
	}
	issued, err := c.Core.ServiceAccounts(account.Namespace).CreateToken(ctx, account.Name, request, metav1.CreateOptions{})
	if err != nil {
		return "", readError{account, err}
	}
	return issued.Status.Token, nil
}

// readError names the object that could not be read.
type readError struct {
	object v1.ObjectReference
	cause  error
}

func (e readError) Error() string {
	if apierrors.IsNotFound(e.cause) {
		return e.object.String() + " does not exist"
	}
	return e.object.String() + ": " + e.cause.Error()
}

func (e readError) Unwrap() error { return e.cause }
