package render

import (
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/internal/offline/manifests"
	"inlay.dev/inlay/internal/secrets/children"
)

// Children gives a ClusterExternalSecret's ExternalSecrets, for the namespaces that it names and the Namespaces among the files
// that it selects. If there are none, it gives that of the namespace fallback, unless that is empty.
func (f *Files) Children(ctx context.Context, object manifests.Object, fallback string) ([]manifests.Object, error) {
	var parent v1.ClusterExternalSecret
	if err := f.Admit(ctx, object); err != nil {
		return nil, err
	}
	if err := convert(withoutStatus(object), &parent); err != nil {
		return nil, err
	}
	namespaces, err := f.Selected(ctx, &parent.Spec)
	if err != nil {
		return nil, err
	}
	if len(namespaces) == 0 && fallback != "" {
		namespaces = []string{fallback}
	}

	var found []manifests.Object
	for _, namespace := range namespaces {
		child := children.Child(&parent, namespace)
		// A parent that was read from a file has no UID to refer to.
		child.OwnerReferences = nil
		child.SetGroupVersionKind(v1.GroupVersion.WithKind(v1.ExternalSecretKind))
		fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(child)
		if err != nil {
			return nil, err
		}
		found = append(found, manifests.Object{Unstructured: &unstructured.Unstructured{Object: fields}, Position: object.Position})
	}
	return found, nil
}

// Selected lists the namespaces that a spec names, and the Namespaces among the files that it selects.
func (f *Files) Selected(ctx context.Context, spec *v1.ClusterExternalSecretSpec) ([]string, error) {
	selects, err := children.Select(spec)
	if err != nil {
		return nil, err
	}
	names := slices.Clone(spec.Namespaces)
	for ref := range f.byReference {
		if ref.Kind != namespaceKind {
			continue
		}
		labels, err := f.NamespaceLabels(ctx, ref.Name)
		if err != nil {
			return nil, err
		}
		if selects(ref.Name, labels) {
			names = append(names, ref.Name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names), nil
}
