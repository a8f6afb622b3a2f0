package repo

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"
	"github.com/fluxcd/pkg/envsubst"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"inlay.dev/inlay/internal/flux/build"
	"inlay.dev/inlay/internal/offline/mask"
	"inlay.dev/inlay/internal/offline/placeholder"
	"inlay.dev/inlay/internal/offline/render"
	"inlay.dev/inlay/internal/offline/repo/resourceset"
	"inlay.dev/inlay/internal/remote/sops"
	"inlay.dev/inlay/internal/replication"
)

// maxCopies bounds a chain of objects that are copies of one another, which may be a cycle.
const maxCopies = 8

// variables are those of one Kustomization.
type variables struct {
	actual, twin map[string]string
	// more says that there are others, whose names are not known. twinMore says so of the twin.
	more, twinMore bool
	// waits says that an object is absent, even if it is optional. missing lists, by index, those that are not.
	waits   bool
	missing []int
	listed  []Variable
}

func (v variables) equal(other variables) bool {
	return v.more == other.more && v.twinMore == other.twinMore && slices.Equal(v.missing, other.missing) &&
		maps.Equal(v.actual, other.actual) && maps.Equal(v.twin, other.twin)
}

func (v variables) preview(more bool) *build.Preview {
	switch {
	case len(v.missing) > 0:
		return &build.Preview{Assume: placeholder.Unresolved}
	case more:
		return &build.Preview{Assume: placeholder.For}
	}
	return &build.Preview{}
}

func (v variables) isSecret(name string) bool {
	twin, known := v.twin[name]
	return !known || twin != v.actual[name]
}

// content is the data of a ConfigMap or Secret, with what ExternalSecrets write into it.
type content struct {
	found        bool
	actual, twin map[string]string
	more         bool
	// through names the object that writes it, if it is not in the repository itself.
	through string
}

func (w *snapshot) variables(ctx context.Context, unit *Unit, postBuild, twinPostBuild *kustomizev1.PostBuild) (result variables) {
	if postBuild == nil {
		return result
	}
	contents, origins := map[kustomizev1.SubstituteReference]content{}, map[kustomizev1.SubstituteReference]string{}
	for i, ref := range postBuild.SubstituteFrom {
		found := w.content(ctx, ID{unit.key.Cluster, "", ref.Kind, unit.key.Namespace, ref.Name}, 0)
		name := mask.Text
		if twinPostBuild != nil && i < len(twinPostBuild.SubstituteFrom) {
			name = twinPostBuild.SubstituteFrom[i].Name
		}
		if origins[ref] = ref.Kind + " " + name; found.through != "" {
			origins[ref] += " (from " + found.through + ")"
		}
		if result.waits = result.waits || !found.found; !found.found && !ref.Optional {
			result.missing, found.more, origins[ref] = append(result.missing, i), true, origins[ref]+" (missing)"
		}
		if contents[ref] = found; found.more {
			result.more, result.listed = true, append(result.listed, Variable{Name: "*", From: origins[ref]})
		}
	}

	// Neither can fail, since every object counts as found.
	actual, _ := build.MergeVariables(postBuild, func(ref kustomizev1.SubstituteReference) (map[string]string, bool, error) {
		return contents[ref].actual, true, nil
	})
	shown := kustomizev1.PostBuild{SubstituteFrom: postBuild.SubstituteFrom, Substitute: cmp.Or(twinPostBuild, &kustomizev1.PostBuild{}).Substitute}
	twin, _ := build.MergeVariables(&shown, func(ref kustomizev1.SubstituteReference) (map[string]string, bool, error) {
		return contents[ref].twin, true, nil
	})
	result.actual, result.twin, result.twinMore = actual.Values, twin.Values, result.more
	for name := range result.actual {
		// A name that the twin lacks is itself a secret, or was found by a fetch.
		_, known := result.twin[name]
		result.twinMore = result.twinMore || !known
	}
	for _, name := range slices.Sorted(maps.Keys(twin.Values)) {
		result.listed = append(result.listed, Variable{Name: name, From: cmp.Or(origins[twin.From[name]], "spec.postBuild.substitute")})
	}
	return result
}

func (w *snapshot) content(ctx context.Context, id ID, copies int) content {
	result := content{actual: map[string]string{}, twin: map[string]string{}}
	object := w.byKey[id]
	if original := w.original(id, object); original != id && copies < maxCopies {
		result = w.content(ctx, original, copies+1)
		result.through = "a copy"
	} else if object != nil {
		result.add(object)
	}
	for _, writer := range w.writers[id.withNamespace("")] {
		if writer.key.Kind != clusterExternalSecretKind && writer.key.Namespace != id.Namespace {
			continue
		}
		rendered := w.render(ctx, writer)
		index := slices.IndexFunc(rendered.targets, func(target *Object) bool { return target.key == id })
		switch {
		case index >= 0:
			result.add(rendered.targets[index])
		case rendered.incomplete:
			// The ExternalSecret has its own finding.
			result.found, result.more = true, true
		default:
			continue
		}
		result.through = writer.key.Kind + " " + writer.ID().Name
	}
	return result
}

func (c *content) add(object *Object) {
	c.found = true
	twin := dataOf(object.twin)
	for name, value := range dataOf(object.Real) {
		if strings.HasPrefix(name, render.UnknownKeys) {
			c.more = true
			continue
		}
		if undecrypted := object.remark.Err != nil || object.Real.Object["sops"] != nil; undecrypted && strings.Contains(value, sops.ValuePrefix) {
			// A cluster has the value, or keeps the one from before the fault.
			c.actual[name] = placeholder.Sealed(name, value)
			if _, known := twin[name]; known {
				c.twin[name] = c.actual[name]
			}
			continue
		}
		c.actual[name] = value
		if text, known := twin[name]; known && (text == value || placeholder.In(text) && !strings.Contains(text, mask.Text)) {
			c.twin[name] = text
		} else if known {
			c.twin[name] = placeholder.For(name)
		}
	}
}

// original gives the object that a ResourceSet or the replication controller copies to id, or else id.
func (w *snapshot) original(id ID, object *Object) ID {
	if object != nil {
		namespace, name, found := strings.Cut(object.text("metadata", "annotations", resourceset.CopyFrom), "/")
		if found && object.Owner != nil && object.Owner.key.Group == resourceset.Group {
			return id.withNamespace(namespace).withName(name)
		}
		return id
	}
	// A namespace that is not in the repository has only the label that all have.
	namespace := &metav1.ObjectMeta{Name: id.Namespace, Labels: map[string]string{corev1.LabelMetadataName: id.Namespace}}
	for _, written := range w.byName[ID{Cluster: id.Cluster, Kind: "Namespace", Name: id.Namespace}] {
		maps.Copy(namespace.Labels, written.Real.GetLabels())
		namespace.Annotations = written.Real.GetAnnotations()
	}
	for _, source := range w.byName[id.withNamespace("")] {
		if spec := replication.Parse(source.Real.GetAnnotations()); replication.HasSpec(source.Real) && spec.Selects(namespace) {
			return source.key
		}
	}
	return id
}

// withRootVariables resolves the variables in the path and dependencies of a Kustomization at the top. What applies the root is
// not in the repository, so a variable gets the value on which all Kustomizations agree, or its default, or stays as it is.
func (w *snapshot) withRootVariables(object *kustomizev1.Kustomization, twin bool) *kustomizev1.Kustomization {
	resolve := func(text *string) {
		if !strings.Contains(*text, "${") {
			return
		}
		if resolved, err := envsubst.Eval(*text, func(name string) (string, bool) { return w.agreedValue(name, twin) }); err == nil {
			*text = resolved
		}
	}
	object = object.DeepCopy()
	resolve(&object.Spec.Path)
	for i := range object.Spec.DependsOn {
		resolve(&object.Spec.DependsOn[i].Name)
		resolve(&object.Spec.DependsOn[i].Namespace)
	}
	return object
}

func (w *snapshot) agreedValue(name string, twin bool) (value string, found bool) {
	for _, unit := range w.units {
		object := unit.Definition.Real
		if twin {
			object = unit.Definition.twin
		}
		if text, set, _ := unstructured.NestedString(object.Object, "spec", "postBuild", "substitute", name); set && !strings.Contains(text, "${") {
			if found && text != value {
				return "", false
			}
			value, found = text, true
		}
	}
	return value, found
}
