package repo

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path"
	"reflect"
	"slices"
	"strings"

	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	kjson "sigs.k8s.io/json"

	"inlay.dev/inlay/internal/flux/build"
	"inlay.dev/inlay/internal/offline/placeholder"
	"inlay.dev/inlay/internal/offline/repo/resourceset"
	"inlay.dev/inlay/internal/offline/repo/tree"
)

// plan is all that a Unit's build depends on.
type plan struct {
	// A plan with a fault, or a reason to skip, is not run.
	fault *fault
	skip  string
	// waits says that something is absent which another build may yet bring.
	waits bool

	files        *tree.Tree
	actual, twin *kustomizev1.Kustomization
	variables    variables
	// inputs are a ResourceSet and the providers of its namespace.
	inputs    []*Object
	artifacts resourceset.Artifacts
	release   *releasePlan
}

func (p *plan) sameBuild(other *plan) bool {
	return p.release.same(other.release) && p.skip == other.skip && p.files == other.files && slices.EqualFunc(p.inputs, other.inputs, (*Object).equal) && p.variables.equal(other.variables) &&
		(p.fault == nil) == (other.fault == nil) && (p.fault == nil || *p.fault == *other.fault) &&
		reflect.DeepEqual(p.actual, other.actual) && reflect.DeepEqual(p.twin, other.twin) && reflect.DeepEqual(p.artifacts, other.artifacts)
}

// definition is a Kustomization as its parent built it.
type definition struct {
	of           *Object
	actual, twin *kustomizev1.Kustomization
	err          error
	// unknown lists the paths of fields that the API lacks.
	unknown []string
	// cluster is where its objects go.
	cluster, shownCluster string
}

func (w *snapshot) plan(ctx context.Context, unit *Unit) *plan {
	if strings.Contains(unit.key.Name+unit.key.Namespace, "${") {
		if unit.Definition.Owner == w.root {
			return &plan{skip: "its name has a variable, which whatever applies the root may set"}
		}
		return &plan{fault: &fault{message: "metadata.name: it has a variable, and its parent substitutes none"}}
	}
	if unit.IsRelease() {
		return w.planRelease(ctx, unit)
	}
	if !unit.isKustomization() {
		providers := w.groups[ID{unit.key.Cluster, resourceset.Group, resourceset.ProviderKind, unit.key.Namespace, ""}]
		_, takesInputs, _ := unstructured.NestedFieldNoCopy(unit.Definition.Real.Object, "spec", "inputsFrom")
		if !takesInputs {
			providers = nil
		}
		providers = slices.SortedFunc(slices.Values(providers), func(a, b *Object) int { return a.key.Compare(b.key) })
		return &plan{inputs: append([]*Object{unit.Definition}, providers...), artifacts: w.artifactsFor(unit.key.Cluster, providers), waits: takesInputs}
	}

	if unit.parsed == nil || unit.parsed.of != unit.Definition {
		unit.parsed = parseDefinition(unit.Definition)
	}
	if err := unit.parsed.err; err != nil {
		return &plan{fault: &fault{message: err.Error()}}
	}
	next := &plan{actual: unit.parsed.actual, twin: unit.parsed.twin}
	if unit.Definition.Owner == w.root {
		next.actual, next.twin = w.withRootVariables(next.actual, false), w.withRootVariables(next.twin, true)
	}
	next.variables = w.variables(ctx, unit, next.actual.Spec.PostBuild, next.twin.Spec.PostBuild)
	from := source{files: w.scan.files}
	if unit != w.root {
		from = w.source(sourceOf(next.actual, unit.key.Cluster), 0)
	}
	next.files, next.fault, next.waits = from.files, from.fault, next.variables.waits || from.files == nil
	switch shown := sourceOf(next.twin, ""); {
	case from.fault != nil:
	case from.files == nil:
		next.skip = fmt.Sprintf("no folder stands for %s; map it with --source", cmp.Or(from.lacks, path.Join(shown.Kind, shown.Path())))
	case placeholder.In(strings.Join(append([]string{next.actual.Spec.Path}, next.actual.Spec.Components...), " ")):
		next.skip = "its path or components depend on a value that is not at hand"
	case from.otherRef && !from.files.IsFolder(build.Folder(next.actual.Spec.Path)):
		next.skip = fmt.Sprintf("%s follows another branch or tag, which has other folders; map it with --source", shown)
	}
	return next
}

func sourceOf(object *kustomizev1.Kustomization, cluster string) ID {
	ref := object.Spec.SourceRef
	return ID{cluster, sourceGroup, ref.Kind, cmp.Or(ref.Namespace, object.Namespace), ref.Name}
}

func parseDefinition(object *Object) *definition {
	parsed := &definition{of: object, cluster: object.key.Cluster, shownCluster: object.ID().Cluster}
	parsed.actual, parsed.unknown, parsed.err = parseKustomization(object.Real, object.key.Namespace)
	if parsed.twin = parsed.actual; object.hasSecrets() {
		// What does not parse is missing from the twin, and so is masked.
		parsed.twin, _, _ = parseKustomization(object.twin, object.shownNamespace())
	}
	if ref := parsed.actual.Spec.SourceRef; parsed.err == nil && (ref.Kind == "" || ref.Name == "") {
		parsed.err = errors.New("spec.sourceRef: kind and name must be set")
	}
	parsed.cluster = cmp.Or(remoteCluster(parsed.actual), parsed.cluster)
	parsed.shownCluster = cmp.Or(remoteCluster(parsed.twin), parsed.shownCluster)
	return parsed
}

func remoteCluster(object *kustomizev1.Kustomization) string {
	switch config := object.Spec.KubeConfig; {
	case config != nil && config.SecretRef != nil:
		return object.Namespace + "/" + config.SecretRef.Name
	case config != nil && config.ConfigMapRef != nil:
		return object.Namespace + "/" + config.ConfigMapRef.Name
	}
	return ""
}

// unbuilt lists the fields that are no text and that no build reads, in which a placeholder would not parse.
var unbuilt = []string{"interval", "retryInterval", "timeout", "prune", "suspend", "force", "wait"}

// parseKustomization keeps only what a build reads of the metadata, so that other changes to it cost none.
func parseKustomization(object *unstructured.Unstructured, namespace string) (parsed *kustomizev1.Kustomization, unknown []string, err error) {
	parsed = &kustomizev1.Kustomization{}
	parsed.Name, parsed.Namespace = object.GetName(), cmp.Or(object.GetNamespace(), namespace)
	parsed.Annotations = object.GetAnnotations()
	spec, _ := object.Object["spec"].(map[string]any)
	for _, field := range slices.Sorted(maps.Keys(spec)) {
		if text, _ := spec[field].(string); slices.Contains(unbuilt, field) && (placeholder.In(text) || strings.Contains(text, "${")) {
			continue
		}
		// What came from JSON has a JSON form.
		encoded, _ := json.Marshal(map[string]any{field: spec[field]})
		unknownFields, fault := kjson.UnmarshalStrict(encoded, &parsed.Spec, kjson.DisallowUnknownFields)
		if fault != nil && err == nil {
			err = errors.New("spec." + describeFault(field, fault))
		}
		for _, unknownField := range unknownFields {
			if placed, ok := errors.AsType[kjson.FieldError](unknownField); ok {
				unknown = append(unknown, "spec."+placed.FieldPath())
			}
		}
	}
	return parsed, unknown, err
}

// describeFault words a decoder's complaint for the author of the YAML. That of a duration would quote its text.
func describeFault(field string, err error) string {
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		found, _, _ := strings.Cut(mismatch.Value, " ")
		return fmt.Sprintf("%s: has a %s where a %s belongs", cmp.Or(mismatch.Field, field), found, mismatch.Type.Kind())
	}
	return field + ": is not valid"
}
