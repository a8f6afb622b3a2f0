package repo

import (
	"cmp"
	"maps"
	"path"
	"reflect"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/json"

	"inlay.dev/inlay/internal/flux/build"
	"inlay.dev/inlay/internal/kube/leaves"
	"inlay.dev/inlay/internal/offline/manifests"
	"inlay.dev/inlay/internal/offline/mask"
	"inlay.dev/inlay/internal/offline/placeholder"
)

// ID identifies an object.
type ID struct {
	// Cluster is empty for the one that syncs the repository. For another, it names the kubeconfig that reaches it.
	Cluster, Group, Kind, Namespace, Name string
}

func idOf(object *unstructured.Unstructured, cluster string) ID {
	return ID{cluster, object.GroupVersionKind().Group, object.GetKind(), object.GetNamespace(), object.GetName()}
}

// Path gives NAMESPACE/NAME.
func (id ID) Path() string { return strings.TrimPrefix(id.Namespace+"/"+id.Name, "/") }

func (id ID) String() string {
	if id.Cluster != "" {
		return id.Kind + " " + id.Path() + " in the cluster " + id.Cluster
	}
	return id.Kind + " " + id.Path()
}

// Compare orders IDs.
func (id ID) Compare(other ID) int {
	return cmp.Or(cmp.Compare(id.Cluster, other.Cluster), cmp.Compare(id.Namespace, other.Namespace),
		cmp.Compare(id.Name, other.Name), cmp.Compare(id.Kind, other.Kind), cmp.Compare(id.Group, other.Group))
}

// Object is something that the cluster gets. Its maps must not be changed.
type Object struct {
	// Real may hold secrets, even in its name. It is for judging, and never for a message.
	Real *unstructured.Unstructured
	// Shown is Real with its secrets masked, unless they are to be shown.
	Shown *unstructured.Unstructured
	// Owner is the Unit that applies it or its ExternalSecret.
	Owner *Unit
	// ExternalSecret is set for a target.
	ExternalSecret *Object

	// twin was built with placeholders for secrets. It is Real itself if there are none.
	twin *unstructured.Unstructured
	// key has the real names, and a namespace even if the object names none.
	key    ID
	remark build.Remark
	// origin gives the start of the document that it comes from.
	origin func() manifests.Position
	loader *loader
	// fromCRDs says that it is from a chart's crds/.
	fromCRDs bool
}

// newObject takes over actual and twin, which may be the same.
func (l *loader) newObject(actual, twin *unstructured.Unstructured, cluster, namespace string) *Object {
	object := &Object{Real: actual, Shown: actual, twin: actual, key: idOf(actual, cluster), loader: l}
	object.key.Namespace = cmp.Or(object.key.Namespace, namespace)
	mask.DecodePlaceholders(actual)
	if !l.options.Render.ShowSecrets && twin != actual {
		mask.DecodePlaceholders(twin)
		if !reflect.DeepEqual(actual.Object, twin.Object) {
			object.twin, object.Shown = twin, &unstructured.Unstructured{Object: mask.Shown(actual.Object, twin.Object, nil)}
		}
	}
	if placeholder.In(object.Shown.Object) {
		object.Shown = &unstructured.Unstructured{Object: asWritten(object.Shown.Object)}
	}
	return object
}

// asWritten copies a node, and shows each variable whose source is missing as ${name}.
func asWritten(fields map[string]any) map[string]any {
	return leaves.Replace(fields, func(text string) any { return placeholder.AsWritten(text) }).(map[string]any)
}

// ID is fit to show.
func (o *Object) ID() ID {
	id := idOf(o.Shown, o.key.Cluster)
	if o.Owner != nil && o.Owner.parsed != nil && o.key.Cluster != "" {
		id.Cluster = o.Owner.parsed.shownCluster
	}
	return id
}

// Key is the same for two Objects that are one in the cluster. It may hold secrets.
func (o *Object) Key() ID { return idOf(o.Real, o.key.Cluster) }

// shownNamespace is that of the object or, if it names none, of its owner.
func (o *Object) shownNamespace() string {
	if namespace := o.Shown.GetNamespace(); namespace != "" || o.Owner == nil || o.Owner.plan.twin == nil {
		return cmp.Or(namespace, homeNamespace)
	}
	return o.Owner.plan.twin.Namespace
}

func (o *Object) equal(other *Object) bool {
	return o == other || reflect.DeepEqual(o.Real, other.Real) && reflect.DeepEqual(o.twin, other.twin)
}

func (o *Object) hasSecrets() bool { return o.twin != o.Real }

func (o *Object) is(group, kind string) bool { return o.key.Group == group && o.key.Kind == kind }

// text gives a string of the real object, or nothing.
func (o *Object) text(fields ...string) string {
	text, _, _ := unstructured.NestedString(o.Real.Object, fields...)
	return text
}

// Position gives the file and line of a field such as spec.data[2], or of the nearest one above it that the file has.
// Other text may follow the field's path. With no path it gives the object's first line.
func (o *Object) Position(field string) manifests.Position {
	position := o.origin()
	if file := o.loader.parsedFile(position.File); file != nil && position.Line > 0 {
		position.Line = manifests.Locate(file.content, position.Line, field)
	}
	return position
}

// decode goes through JSON, whose errors name the field and quote no text.
func decode(node, into any) error {
	encoded, err := json.Marshal(node)
	if err != nil {
		return err
	}
	return json.Unmarshal(encoded, into)
}

// inNamespace gives a copy that shares all but the metadata's own fields.
func inNamespace(object *unstructured.Unstructured, namespace string) *unstructured.Unstructured {
	result := &unstructured.Unstructured{Object: maps.Clone(object.Object)}
	if metadata, isMap := object.Object["metadata"].(map[string]any); isMap {
		result.Object["metadata"] = maps.Clone(metadata)
	}
	result.SetNamespace(namespace)
	return result
}

// labelOwner adds the labels by which a controller knows its objects.
func labelOwner(objects []*unstructured.Unstructured, prefix string, owner ID) {
	for _, object := range objects {
		metadata, _ := object.Object["metadata"].(map[string]any)
		labels, _ := metadata["labels"].(map[string]any)
		if labels == nil {
			labels = map[string]any{}
		}
		labels[path.Join(prefix, "name")], labels[path.Join(prefix, "namespace")] = owner.Name, owner.Namespace
		if metadata != nil {
			metadata["labels"] = labels
		}
	}
}
