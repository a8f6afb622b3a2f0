// Package targets turns fetched values into an ExternalSecret's target, of any kind, in three steps:
// Render composes the desired object, Plan compares it with the live one under the policies, and Commit writes.
// Only Commit does any I/O. A Record says which fields of a target are the ExternalSecret's, and whether they have changed.
package targets

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/internal/kube/fieldpath"
)

// Desired is an ExternalSecret's part of its target.
type Desired struct {
	// Object holds what the ExternalSecret renders, and the marks. A Secret's values are base64 under data, as on the wire.
	Object *unstructured.Unstructured

	// indexed lists the places in Object, each through a list index, that path targets wrote.
	// Under a merge policy only these places of their lists are the ExternalSecret's.
	indexed []fieldpath.Path
	// selected lists the list items in Object that path targets name by their fields.
	selected []selectedItem
	names    Namer
	// documents tells of the strings that hold YAML or JSON.
	documents []documentNote
	// unmatchedFormats has a warning for each entry of template.formats that names no key.
	unmatchedFormats []string
	// repair means that Object has only the metadata which needs no value, and that the target's content stays as it is.
	repair bool
}

// blank is the target with no content.
func blank(es *v1.ExternalSecret) *unstructured.Unstructured {
	ref := es.TargetReference()
	object := &unstructured.Unstructured{}
	object.SetAPIVersion(ref.APIVersion)
	object.SetKind(ref.Kind)
	object.SetNamespace(es.Namespace)
	object.SetName(ref.Name)
	return object
}

// setMarks puts Inlay's marks on a rendered object, over any that a template set.
func setMarks(es *v1.ExternalSecret, object *unstructured.Unstructured) {
	labels := object.GetLabels()
	if labels == nil {
		labels = map[string]string{}
	}
	labels[v1.LabelManaged] = "true"
	delete(labels, v1.LabelCreatedBy)
	if es.Spec.Target.Creation() == v1.CreationOwner {
		labels[v1.LabelCreatedBy] = es.OwnerHash()
		// An ExternalSecret that was read from a file has no UID to refer to.
		if es.UID != "" {
			object.SetOwnerReferences([]metav1.OwnerReference{*metav1.NewControllerRef(es, v1.GroupVersion.WithKind(v1.ExternalSecretKind))})
		}
	}
	object.SetLabels(labels)

	if isKeyValue(object) {
		if es.Spec.Target.Immutable {
			object.Object["immutable"] = true
		}
		stampDataHash(object)
	}
}

func isMark(key string) bool {
	return key == v1.LabelManaged || key == v1.LabelCreatedBy || key == v1.AnnotationDataHash
}
