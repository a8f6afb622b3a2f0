package kube

import (
	"context"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"k8s.io/utils/ptr"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
)

// AnnotationReplicaOf marks a KeyValue as a copy. It holds the source's namespace and name, with a slash between them.
const AnnotationReplicaOf = "inlay.dev/replica-of"

// KeyValueKinds are the kinds of a KeyValue.
var KeyValueKinds = []string{v1.SecretKind, v1.ConfigMapKind}

// KeyValue is a Secret or a ConfigMap.
type KeyValue struct {
	metav1.ObjectMeta
	Content
}

// Content is all of a KeyValue but its metadata.
type Content struct {
	Type      corev1.SecretType
	Immutable bool
	// Binary is a Secret's data or a ConfigMap's binaryData, and Text a ConfigMap's data.
	Binary map[string][]byte
	Text   map[string]string
}

// Parts lists the keys and values in one order, to be hashed.
func (c Content) Parts() [][]byte {
	var parts [][]byte
	for _, key := range slices.Sorted(maps.Keys(c.Binary)) {
		parts = append(parts, []byte("binary/"+key), c.Binary[key])
	}
	for _, key := range slices.Sorted(maps.Keys(c.Text)) {
		parts = append(parts, []byte("text/"+key), []byte(c.Text[key]))
	}
	return parts
}

// KeyValues reads and writes the Secrets or the ConfigMaps of one namespace, live. Its errors may quote values.
type KeyValues struct {
	client          rest.Interface
	kind, namespace string
}

// KeyValues gives a client for one of KeyValueKinds.
func (c *Cluster) KeyValues(kind, namespace string) KeyValues {
	return KeyValues{client: c.Core.RESTClient(), kind: kind, namespace: namespace}
}

// Get reads an object as it is now.
func (k KeyValues) Get(ctx context.Context, name string) (*KeyValue, error) {
	return decodeKeyValue(k.to(k.client.Get()).Name(name).Do(ctx).Get())
}

// GetAt reads an object as it was at a resourceVersion. The API server keeps the past for a few minutes.
func (k KeyValues) GetAt(ctx context.Context, name, version string) (*KeyValue, error) {
	list, err := k.to(k.client.Get()).VersionedParams(new(AsOf(name, version)), scheme.ParameterCodec).Do(ctx).Get()
	if err != nil {
		return nil, err
	}
	items, err := meta.ExtractList(list)
	if err != nil {
		return nil, err
	}
	if len(items) == 0 {
		return nil, apierrors.NewNotFound(corev1.Resource(k.resource()), name)
	}
	return decodeKeyValue(items[0], nil)
}

// AsOf lists the object of one name as it was at a resourceVersion.
func AsOf(name, version string) metav1.ListOptions {
	return metav1.ListOptions{
		FieldSelector:   fields.OneTermEqualSelector(metav1.ObjectNameField, name).String(),
		ResourceVersion: version, ResourceVersionMatch: metav1.ResourceVersionMatchExact,
	}
}

// Create makes an object, and gives what is stored.
func (k KeyValues) Create(ctx context.Context, object *KeyValue, options metav1.CreateOptions) (*KeyValue, error) {
	return decodeKeyValue(k.to(k.client.Post()).VersionedParams(&options, scheme.ParameterCodec).Body(k.encode(object)).Do(ctx).Get())
}

// Update replaces the object that has this UID and resourceVersion, and gives what is stored.
func (k KeyValues) Update(ctx context.Context, object *KeyValue, options metav1.UpdateOptions) (*KeyValue, error) {
	return decodeKeyValue(k.to(k.client.Put()).Name(object.Name).VersionedParams(&options, scheme.ParameterCodec).Body(k.encode(object)).Do(ctx).Get())
}

// Delete removes the object that has this UID and resourceVersion.
func (k KeyValues) Delete(ctx context.Context, judged *metav1.ObjectMeta) error {
	options := &metav1.DeleteOptions{Preconditions: &metav1.Preconditions{UID: &judged.UID, ResourceVersion: &judged.ResourceVersion}}
	return k.to(k.client.Delete()).Name(judged.Name).Body(options).Do(ctx).Error()
}

func (k KeyValues) to(request *rest.Request) *rest.Request {
	return request.Namespace(k.namespace).Resource(k.resource())
}

func (k KeyValues) resource() string {
	if k.kind == v1.SecretKind {
		return "secrets"
	}
	return "configmaps"
}

func (k KeyValues) encode(object *KeyValue) runtime.Object {
	var immutable *bool
	if object.Immutable {
		immutable = new(true)
	}
	if k.kind == v1.SecretKind {
		return &corev1.Secret{ObjectMeta: object.ObjectMeta, Type: object.Type, Immutable: immutable, Data: object.Binary}
	}
	return &corev1.ConfigMap{ObjectMeta: object.ObjectMeta, Immutable: immutable, BinaryData: object.Binary, Data: object.Text}
}

func decodeKeyValue(answer runtime.Object, err error) (*KeyValue, error) {
	if err != nil {
		return nil, err
	}
	switch object := answer.(type) {
	case *corev1.Secret:
		return &KeyValue{object.ObjectMeta, Content{Type: object.Type, Immutable: ptr.Deref(object.Immutable, false), Binary: object.Data}}, nil
	case *corev1.ConfigMap:
		return &KeyValue{object.ObjectMeta, Content{Immutable: ptr.Deref(object.Immutable, false), Binary: object.BinaryData, Text: object.Data}}, nil
	}
	return nil, fmt.Errorf("the API server answered with a %T", answer)
}
