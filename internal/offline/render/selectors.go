package render

import (
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"

	datapiov1 "inlay.dev/inlay/api/datapio/v1"
	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	pushv1 "inlay.dev/inlay/api/externalsecrets/v1alpha1"
	"inlay.dev/inlay/internal/kube/leaves"
)

// selection is a place in a spec that selects more once the API server has dropped its nulls.
type selection struct {
	// path has dots between its steps, and * for each item of a list.
	path string
	// terms are the fields that narrow the selection. With none of them, it takes everything.
	terms []string
	// required says that the place itself narrows, so that it must not be null.
	required bool
}

var (
	labelTerms = []string{"matchLabels", "matchExpressions"}
	findTerms  = []string{"name", "path", "tags"}

	selections = map[schema.GroupKind][]selection{
		{Group: v1.GroupVersion.Group, Kind: v1.ClusterSecretStoreKind}: {
			{path: "conditions", required: true},
			{path: "conditions.*.namespaceSelector", terms: labelTerms},
			{path: "conditions.*.namespaceRegexes.*", required: true},
		},
		{Group: v1.GroupVersion.Group, Kind: v1.ClusterExternalSecretKind}: {
			{path: "namespaceSelector", terms: labelTerms},
			{path: "namespaceSelectors.*", terms: labelTerms, required: true},
			{path: "externalSecretSpec.dataFrom.*.find", terms: findTerms},
		},
		{Group: v1.GroupVersion.Group, Kind: v1.ExternalSecretKind}: {
			{path: "dataFrom.*.find", terms: findTerms},
		},
		{Group: v1.GroupVersion.Group, Kind: pushv1.PushSecretKind}: {
			{path: "selector.secret.selector", terms: labelTerms},
			{path: "secretStoreRefs.*.labelSelector", terms: labelTerms},
			{path: "dataTo.*.match", terms: []string{"regexp"}},
		},
		{Group: v1.GroupVersion.Group, Kind: pushv1.ClusterPushSecretKind}: {
			{path: "namespaceSelectors.*", terms: labelTerms, required: true},
			{path: "pushSecretSpec.selector.secret.selector", terms: labelTerms},
			{path: "pushSecretSpec.secretStoreRefs.*.labelSelector", terms: labelTerms},
			{path: "pushSecretSpec.dataTo.*.match", terms: []string{"regexp"}},
		},
		{Group: datapiov1.GroupVersion.Group, Kind: datapiov1.StateReconcilerKind}: {
			{path: "observe.labelSelector", terms: labelTerms, required: true},
			{path: "observe.namespaces", required: true},
		},
	}
)

// CheckSelectors refuses a null that widens a selection, as an unset Helm value or variable leaves it. Only a file still shows one.
func CheckSelectors(object *unstructured.Unstructured) error {
	return describeFaults(nullSelectors(object.GroupVersionKind().GroupKind(), object.Object["spec"]))
}

// CheckBuiltSelectors also finds the nulls that kustomize has turned into empty text, as it does with {tier: }.
// source gives the spec as its file has it, and is called only if that matters.
func CheckBuiltSelectors(built *unstructured.Unstructured, source func() any) error {
	kind := built.GroupVersionKind().GroupKind()
	if selections[kind] == nil {
		return nil
	}
	faults := nullSelectors(kind, built.Object["spec"])
	if suspects := nullSelectors(kind, leaves.Replace(built.Object["spec"], emptyAsNull)); len(suspects) > 0 {
		for _, written := range nullSelectors(kind, source()) {
			if slices.ContainsFunc(suspects, func(suspect *field.Error) bool { return suspect.Field == written.Field }) {
				faults = append(faults, written)
			}
		}
	}
	return describeFaults(faults)
}

func emptyAsNull(text string) any {
	if text == "" {
		return nil
	}
	return text
}

func nullSelectors(kind schema.GroupKind, spec any) (faults field.ErrorList) {
	for _, place := range selections[kind] {
		visit(spec, field.NewPath("spec"), strings.Split(place.path, "."), func(path *field.Path, node any) {
			for _, null := range place.nulls(path, node) {
				faults = append(faults, field.Forbidden(null, "has no value, which can select more than was meant; give it one, or remove it"))
			}
		})
	}
	return faults
}

// nulls gives those inside a term, and the terms that are null if no other is left.
func (s selection) nulls(path *field.Path, node any) (inside []*field.Path) {
	if node == nil && s.required {
		return []*field.Path{path}
	}
	fields, _ := node.(map[string]any)
	var blank []*field.Path
	narrowed := false
	for _, name := range s.terms {
		switch term, written := fields[name]; {
		case written && term == nil:
			blank = append(blank, path.Child(name))
		case written:
			narrowed = narrowed || !isEmpty(term)
			inside = append(inside, nullsIn(path.Child(name), term)...)
		}
	}
	if narrowed {
		return inside
	}
	return blank
}

func nullsIn(path *field.Path, node any) (paths []*field.Path) {
	switch node := node.(type) {
	case nil:
		return []*field.Path{path}
	case []any:
		for i, item := range node {
			paths = append(paths, nullsIn(path.Index(i), item)...)
		}
	case map[string]any:
		for _, name := range slices.Sorted(maps.Keys(node)) {
			// These two operators take no values.
			if name != "values" || node["operator"] != "Exists" && node["operator"] != "DoesNotExist" {
				paths = append(paths, nullsIn(member(path, name), node[name])...)
			}
		}
	}
	return paths
}

func member(path *field.Path, name string) *field.Path {
	if strings.Contains(name, ".") {
		return path.Key(name)
	}
	return path.Child(name)
}

func isEmpty(node any) bool {
	switch node := node.(type) {
	case map[string]any:
		return len(node) == 0
	case []any:
		return len(node) == 0
	}
	return node == ""
}

// visit calls found for each node that is written at the end of steps, null or not.
func visit(node any, path *field.Path, steps []string, found func(*field.Path, any)) {
	if len(steps) == 0 {
		found(path, node)
		return
	}
	switch node := node.(type) {
	case []any:
		for i := 0; steps[0] == "*" && i < len(node); i++ {
			visit(node[i], path.Index(i), steps[1:], found)
		}
	case map[string]any:
		if child, written := node[steps[0]]; written {
			visit(child, path.Child(steps[0]), steps[1:], found)
		}
	}
}
