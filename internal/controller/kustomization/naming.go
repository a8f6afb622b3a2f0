package kustomization

import (
	"regexp"
	"slices"
	"strings"

	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"inlay.dev/inlay/internal/flux/apply"
	"inlay.dev/inlay/internal/kube"
)

// dataKinds are those whose deletion takes data with it.
var dataKinds = []schema.GroupKind{{Kind: "Namespace"}, {Kind: "PersistentVolumeClaim"}, {Kind: "PersistentVolume"}, kube.CRDKind.GroupKind()}

var variableReference = regexp.MustCompile(`\$\{#?([_a-zA-Z]\w*)`)

// naming is what an object's name and namespace took from outside the source and the spec.
type naming struct {
	from   []kustomizev1.SubstituteReference
	values map[string]string
}

func holdsData(object *unstructured.Unstructured) bool {
	return slices.Contains(dataKinds, object.GroupVersionKind().GroupKind())
}

// leftByVariable reports whether a stale object that holds data may have left the build because a variable changed.
// A new revision alone does not rule that out: both can come between two reconciles.
func (p *pass) leftByVariable(live *unstructured.Unstructured) bool {
	if !holdsData(live) {
		return false
	}
	if status := &p.object.Status; status.LastAppliedRevision == p.artifact.Revision && status.ObservedGeneration == p.object.Generation {
		return true
	}
	if earlier, known := p.memory.namings[apply.InventoryID(live)]; known && !p.variablesChanged(earlier) {
		return false
	}
	for i, built := range p.built.Objects {
		written := p.built.Names[i]
		if built.GroupVersionKind().GroupKind() == live.GroupVersionKind().GroupKind() && len(p.namingOf(written).values) > 0 &&
			couldGive(written.Name, live.GetName()) && (live.GetNamespace() == "" || couldGive(written.Namespace, live.GetNamespace())) {
			return true
		}
	}
	return false
}

// variablesChanged is false once the spec names other objects, since then the user has asked for the change.
func (p *pass) variablesChanged(earlier naming) bool {
	if !slices.Equal(earlier.from, p.postBuild().SubstituteFrom) {
		return false
	}
	for name, value := range earlier.values {
		if p.variableValues[name] != value {
			return true
		}
	}
	return false
}

func (p *pass) namingOf(written types.NamespacedName) naming {
	postBuild := p.postBuild()
	found := naming{from: postBuild.SubstituteFrom, values: map[string]string{}}
	for _, match := range variableReference.FindAllStringSubmatch(written.String(), -1) {
		if _, inSpec := postBuild.Substitute[match[1]]; !inSpec && len(found.from) > 0 {
			found.values[match[1]] = p.variableValues[match[1]]
		}
	}
	return found
}

func (p *pass) postBuild() kustomizev1.PostBuild {
	if p.object.Spec.PostBuild == nil {
		return kustomizev1.PostBuild{}
	}
	return *p.object.Spec.PostBuild
}

// couldGive reports whether some values of its variables turn a text of a manifest into result.
func couldGive(written, result string) bool {
	prefix, rest, hasVariable := strings.Cut(written, "${")
	if !hasVariable {
		return written == result
	}
	tail, hasPrefix := strings.CutPrefix(result, prefix)
	return hasPrefix && strings.HasSuffix(tail, rest[strings.LastIndex(rest, "}")+1:])
}

// rememberNaming lets a later prune tell a commit's doing from a variable's. After a restart, it holds in case of doubt.
func (p *pass) rememberNaming(remaining []*unstructured.Unstructured) {
	namings := map[string]naming{}
	for _, object := range remaining {
		if earlier, known := p.memory.namings[apply.InventoryID(object)]; known {
			namings[apply.InventoryID(object)] = earlier
		}
	}
	for i, object := range p.built.Objects {
		if holdsData(object) {
			namings[apply.InventoryID(object)] = p.namingOf(p.built.Names[i])
		}
	}
	p.memory.namings = namings
}
