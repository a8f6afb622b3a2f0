package render

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"
	kjson "sigs.k8s.io/json"
	"sigs.k8s.io/kustomize/kyaml/openapi"
	"sigs.k8s.io/kustomize/kyaml/yaml"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/api/generators/v1alpha1"
	"inlay.dev/inlay/internal/flux/artifact"
	"inlay.dev/inlay/internal/offline/manifests"
	"inlay.dev/inlay/internal/offline/placeholder"
	"inlay.dev/inlay/pkg/providers"
)

const (
	namespaceKind = "Namespace"
	crdKind       = "CustomResourceDefinition"
)

var (
	// ErrAbsent means that an object is not among the files.
	ErrAbsent = errors.New("is not among the files")
	// ErrUnreadable means that an object is there only as SOPS encrypted it, or with placeholders where values are needed.
	ErrUnreadable = errors.New("cannot be read here")

	errEncrypted    = unreadable("is encrypted with SOPS")
	errPlaceholders = unreadable("has placeholders for values")
)

type unreadable string

func (u unreadable) Error() string      { return string(u) }
func (unreadable) Is(target error) bool { return target == ErrUnreadable }

// Files stands in for a cluster. It is safe for concurrent use.
type Files struct {
	// Sources, if set, gives the files of a Flux source that are encrypted with SOPS.
	Sources func(v1.ObjectReference) (map[string][]byte, bool)

	objects []manifests.Object
	// byReference holds more than one object where the files disagree.
	byReference map[v1.ObjectReference][]manifests.Object
	kinds       kinds
	stores      sync.Map
}

// NewFiles takes over objects, and puts those that it reads and that name no namespace into namespace.
func NewFiles(objects []manifests.Object, namespace string) *Files {
	files := &Files{byReference: map[v1.ObjectReference][]manifests.Object{}}
	for _, object := range objects {
		group, kind := object.GroupVersionKind().Group, object.GetKind()
		switch {
		case group == "apiextensions.k8s.io" && kind == crdKind:
			files.kinds.add(object)
			continue
		case !Reads(group):
			files.objects = append(files.objects, object)
			continue
		case kind == namespaceKind || strings.HasPrefix(kind, "Cluster"):
			object.SetNamespace("")
		case object.GetNamespace() == "":
			object.SetNamespace(namespace)
		}
		ref := reference(object)
		if others := files.byReference[ref]; len(others) == 0 || !reflect.DeepEqual(others[0].Object, object.Object) {
			files.byReference[ref] = append(others, object)
			files.objects = append(files.objects, object)
		}
	}
	return files
}

// Reads reports whether rendering can need the objects of an API group, beside CRDs.
func Reads(group string) bool {
	return group == "" || group == v1.GroupVersion.Group || group == v1alpha1.GroupVersion.Group
}

func reference(object manifests.Object) v1.ObjectReference {
	return v1.ObjectReference{Kind: object.GetKind(), Namespace: object.GetNamespace(), Name: object.GetName()}
}

// decode finds an object and reads it into a typed one.
func (f *Files) decode(ref v1.ObjectReference, into any) error {
	object, err := f.find(ref)
	if err != nil {
		return err
	}
	if err := convert(object.Object, into); err != nil {
		return fmt.Errorf("%s at %s: %w", ref, object.Position, err)
	}
	return nil
}

func (f *Files) find(ref v1.ObjectReference) (manifests.Object, error) {
	switch found := f.byReference[ref]; {
	case len(found) == 0:
		return manifests.Object{}, fmt.Errorf("%s %w", ref, ErrAbsent)
	case len(found) > 1:
		return manifests.Object{}, fmt.Errorf("%s differs between %s and %s", ref, found[0].Position, found[1].Position)
	case found[0].Object["sops"] != nil:
		return manifests.Object{}, fmt.Errorf("%s at %s %w", ref, found[0].Position, errEncrypted)
	case (ref.Kind == v1.SecretKind || strings.HasSuffix(ref.Kind, v1.SecretStoreKind)) && placeholder.In(found[0].Object):
		return manifests.Object{}, fmt.Errorf("%s at %s %w", ref, found[0].Position, errPlaceholders)
	default:
		return found[0], nil
	}
}

// convert goes through JSON, whose errors name the field and quote no text.
func convert(fields map[string]any, into any) error {
	encoded, err := json.Marshal(fields)
	if err != nil {
		return err
	}
	return kjson.UnmarshalCaseSensitivePreserveInts(encoded, into)
}

// Store gives a store that the API server would accept.
func (f *Files) Store(ctx context.Context, ref v1.ObjectReference) (v1.Store, error) {
	// Validating a store for each of its users would take time in the square of the input.
	once, _ := f.stores.LoadOrStore(ref, sync.OnceValues(func() (v1.Store, error) { return f.readStore(ctx, ref) }))
	return once.(func() (v1.Store, error))()
}

func (f *Files) readStore(ctx context.Context, ref v1.ObjectReference) (v1.Store, error) {
	object, err := f.find(ref)
	if err != nil {
		return nil, err
	}
	if f.Admit(ctx, object) != nil {
		return nil, fmt.Errorf("%s at %s is invalid", ref, object.Position)
	}
	var store v1.Store = &v1.SecretStore{}
	if ref.Kind == v1.ClusterSecretStoreKind {
		store = &v1.ClusterSecretStore{}
	}
	return store, convert(withoutStatus(object), store)
}

func withoutStatus(object manifests.Object) map[string]any {
	fields := maps.Clone(object.Object)
	delete(fields, "status")
	return fields
}

// Generator implements pipeline.Environment.
func (f *Files) Generator(_ context.Context, ref v1.ObjectReference, into v1alpha1.Generator) error {
	if object, err := f.find(ref); err == nil && placeholder.In(object.Object) {
		return fmt.Errorf("%s at %s %w", ref, object.Position, errPlaceholders)
	}
	return f.decode(ref, into)
}

// IsNamespaced implements pipeline.Environment. It takes a kind that is neither built in nor has its CRD here to be so.
func (f *Files) IsNamespaced(_ context.Context, kind schema.GroupVersionKind) (bool, error) {
	custom, err := f.kinds.find(kind)
	if custom != nil || err != nil {
		return err == nil && custom.Namespaced, err
	}
	return !openapi.IsCertainlyClusterScoped(yaml.TypeMeta{APIVersion: kind.GroupVersion().String(), Kind: kind.Kind}), nil
}

// NamespaceLabels gives a namespace that is not among the files only the label that every namespace has.
func (f *Files) NamespaceLabels(_ context.Context, name string) (map[string]string, error) {
	var namespace corev1.Namespace
	if err := f.decode(v1.ObjectReference{Kind: namespaceKind, Name: name}, &namespace); err != nil && !errors.Is(err, ErrAbsent) {
		return nil, err
	}
	labels := map[string]string{corev1.LabelMetadataName: name}
	maps.Copy(labels, namespace.Labels)
	return labels, nil
}

// Object reads a Secret, ConfigMap or ServiceAccount.
func (f *Files) Object(_ context.Context, ref v1.ObjectReference) (providers.Object, error) {
	if files, found := f.source(ref); found {
		return providers.Object{Reference: ref, Data: files}, nil
	} else if artifact.IsSource(ref.Kind) {
		return providers.Object{}, fmt.Errorf("only a cluster serves the files of %s; give the values with --values", ref)
	}
	var secret corev1.Secret
	var err error
	if ref.Kind == v1.ConfigMapKind {
		var configMap corev1.ConfigMap
		err = f.decode(ref, &configMap)
		secret = corev1.Secret{ObjectMeta: configMap.ObjectMeta, Data: configMap.BinaryData, StringData: configMap.Data}
	} else {
		err = f.decode(ref, &secret)
	}
	if err != nil {
		return providers.Object{}, err
	}
	data := map[string][]byte{}
	maps.Copy(data, secret.Data)
	for key, text := range secret.StringData {
		data[key] = []byte(text)
	}
	return providers.Object{Reference: ref, Labels: secret.Labels, Annotations: secret.Annotations, Data: data}, nil
}

func (f *Files) source(ref v1.ObjectReference) (map[string][]byte, bool) {
	if f.Sources == nil || !artifact.IsSource(ref.Kind) {
		return nil, false
	}
	return f.Sources(ref)
}

// Version is constant, since files are read once.
func (f *Files) Version(context.Context, v1.ObjectReference) string { return "" }

// Token fails, since only a cluster issues tokens.
func (f *Files) Token(_ context.Context, account v1.ObjectReference, _ time.Duration, _ []string) (string, error) {
	return "", fmt.Errorf("only a cluster can issue a token of %s", account)
}

// Admit refuses an ExternalSecret or store as the API server would, by Inlay's own CRDs, and one whose selector it would widen.
func (f *Files) Admit(ctx context.Context, object manifests.Object) error {
	if err := CheckSelectors(object.Unstructured); err != nil {
		return err
	}
	kind, err := ownKind(object.GroupVersionKind())
	if err != nil {
		return err
	}
	// The real value may well be valid.
	madeUp := func(fault *field.Error) bool {
		text, _ := fault.BadValue.(string)
		return placeholder.In(text)
	}
	return describeFaults(slices.DeleteFunc(kind.Validate(ctx, object.Object), madeUp))
}
