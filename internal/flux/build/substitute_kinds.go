package build

import (
	"reflect"
	"sync"

	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/internal/kube/fieldpath"
	"inlay.dev/inlay/internal/kube/schemas"
	"inlay.dev/inlay/internal/paste"
	"inlay.dev/inlay/pkg/template"
)

var (
	// compiledTypes give the controller and the offline commands the same types, and cost no request.
	compiledTypes = sync.OnceValue(func() map[schema.GroupVersionKind]reflect.Type {
		known := runtime.NewScheme()
		builder := runtime.NewSchemeBuilder(clientgoscheme.AddToScheme, kustomizev1.AddToScheme, v1.AddToScheme)
		utilruntime.Must(builder.AddToScheme(known))
		return known.AllKnownTypes()
	})
	anyObject = schemas.FromGoType(reflect.TypeFor[metav1.PartialObjectMetadata]())
)

func compiledSchema(kind schema.GroupVersionKind) template.Schema {
	return schemas.FromGoType(compiledTypes()[kind])
}

// kinds finds the schemas for one build.
type kinds struct {
	objects []*unstructured.Unstructured
	lookup  func(schema.GroupVersionKind) (template.Schema, error)
	found   map[schema.GroupVersionKind]func() (template.Schema, error)
}

func newKinds(objects []*unstructured.Unstructured, lookup func(schema.GroupVersionKind) (template.Schema, error)) *kinds {
	return &kinds{objects: objects, lookup: lookup, found: map[schema.GroupVersionKind]func() (template.Schema, error){}}
}

func (k *kinds) find(kind schema.GroupVersionKind) (template.Schema, error) {
	if compiled := compiledSchema(kind); compiled != nil {
		return compiled, nil
	}
	// A CRD of the build is applied first, so it holds and not the cluster's.
	for _, object := range k.objects {
		if defined, isCRD := schemas.DefinedBy(object); isCRD && defined == kind.GroupKind() {
			return schemas.TypesIn(object, kind.Version), nil
		}
	}
	if k.lookup == nil {
		return nil, nil
	}
	return k.lookup(kind)
}

func (k *kinds) declared(kind schema.GroupVersionKind, path fieldpath.Path) (paste.Type, error) {
	if kind.Group == "" && len(path) == 2 {
		switch kind.Kind + "." + path[0].Key {
		case "Secret.stringData", "ConfigMap.data":
			return paste.Data, nil
		case "Secret.data", "ConfigMap.binaryData":
			return paste.Base64, nil
		}
	}
	if anyObject.Field(path[0].Key) != nil {
		return typeAt(anyObject, path), nil
	}
	if k.found[kind] == nil {
		k.found[kind] = sync.OnceValues(func() (template.Schema, error) { return k.find(kind) })
	}
	root, err := k.found[kind]()
	return typeAt(root, path), err
}

func typeAt(root template.Schema, path fieldpath.Path) paste.Type {
	switch declaredAt(root, path) {
	case template.TypeString:
		return paste.String
	case template.TypeInteger, template.TypeNumber, template.TypeIntOrString:
		return paste.Number
	case template.TypeBoolean:
		return paste.Boolean
	case template.TypeObject, template.TypeArray:
		return paste.Collection
	default:
		return paste.Undeclared
	}
}

func declaredAt(node template.Schema, path fieldpath.Path) template.Type {
	switch {
	case node == nil:
		return template.TypeUnknown
	case len(path) == 0:
		return node.Type()
	case path[0].IsIndex:
		return declaredAt(node.Item(), path[1:])
	}
	return declaredAt(node.Field(path[0].Key), path[1:])
}
