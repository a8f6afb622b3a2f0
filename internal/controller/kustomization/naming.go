package kustomization

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"strings"

	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"
	eventv1 "github.com/fluxcd/pkg/apis/event/v1"
	"github.com/fluxcd/pkg/apis/meta"
	apimeta "k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"inlay.dev/inlay/internal/flux/apply"
)

var variableReference = regexp.MustCompile(`\$\{#?([_a-zA-Z]\w*)`)

// naming is what an object's name and namespace took from outside the source and the spec.
type naming struct {
	from   []kustomizev1.SubstituteReference
	values map[string]string
}

// pattern is an object's name as its manifest has it, with variables.
type pattern struct {
	kind    schema.GroupKind
	written types.NamespacedName
}

func (p pattern) matches(live *unstructured.Unstructured) bool {
	return p.kind == live.GroupVersionKind().GroupKind() && couldGive(p.written.Name, live.GetName()) &&
		(live.GetNamespace() == "" || couldGive(p.written.Namespace, live.GetNamespace()))
}

// leftByVariable reports whether a stale object that holds data may have left the build because a variable changed.
// A new revision alone does not rule that out: both can come between two reconciles.
func (p *pass) leftByVariable(ctx context.Context, live *unstructured.Unstructured) bool {
	if !holdsData(live) {
		return false
	}
	if p.onlyVariablesChanged(ctx) {
		return true
	}
	if earlier, known := p.memory.namings[apply.InventoryID(live)]; known && !p.variablesChanged(earlier) {
		return false
	}
	for i, built := range p.built.Objects {
		written := p.built.Names[i]
		if len(p.namingOf(written).values) > 0 && (pattern{built.GroupVersionKind().GroupKind(), written}).matches(live) {
			return true
		}
	}
	return false
}

// changedByVariable reports whether a text of a manifest may have given before, and now gives something else only because a variable changed.
func (p *pass) changedByVariable(ctx context.Context, written, before string) bool {
	return variableReference.MatchString(written) && couldGive(written, before) &&
		(len(p.namingOf(types.NamespacedName{Name: written}).values) > 0 || p.onlyVariablesChanged(ctx))
}

// onlyVariablesChanged reports whether the revision is that of the last success, and the spec too, but for what a parent's variables did to it.
func (p *pass) onlyVariablesChanged(ctx context.Context) bool {
	if status := &p.object.Status; status.LastAppliedRevision != p.artifact.Revision || status.ObservedGeneration == p.object.Generation {
		return status.LastAppliedRevision == p.artifact.Revision
	}
	// The cache could show the parent's status from before it wrote the spec.
	var parent kustomizev1.Kustomization
	if key := appliedBy(p.object); key.Name == "" || p.cluster.GetAPIReader().Get(ctx, key, &parent) != nil || parent.Spec.PostBuild == nil {
		return false
	}
	status := &parent.Status
	if status.LastAttemptedRevision != status.LastAppliedRevision || len(status.History) == 0 {
		return false
	}
	before := slices.IndexFunc(status.History, func(entry meta.Snapshot) bool { return entry.Digest != status.History[0].Digest })
	return apimeta.IsStatusConditionTrue(status.Conditions, meta.ReconcilingCondition) ||
		before > 0 && status.History[before].Metadata[eventv1.MetaRevisionKey] == status.LastAppliedRevision
}

// variablesChanged is false for a value from other objects that the spec now names, since then the user has asked for the change.
// If those do not have the variable, a name is more likely mistyped.
func (p *pass) variablesChanged(earlier naming) bool {
	sameObjects := slices.Equal(earlier.from, p.postBuild().SubstituteFrom)
	for name, value := range earlier.values {
		if now, isSet := p.variableValues[name]; now != value && (sameObjects || !isSet) {
			return true
		}
	}
	return false
}

func (p *pass) namingOf(written types.NamespacedName) naming {
	found := naming{from: p.postBuild().SubstituteFrom, values: map[string]string{}}
	for _, name := range p.variablesOutsideSpec(written) {
		if len(found.from) > 0 {
			found.values[name] = p.variableValues[name]
		}
	}
	return found
}

func (p *pass) variablesOutsideSpec(written types.NamespacedName) (names []string) {
	for _, match := range variableReference.FindAllStringSubmatch(written.String(), -1) {
		if _, inSpec := p.postBuild().Substitute[match[1]]; !inSpec {
			names = append(names, match[1])
		}
	}
	return names
}

func (p *pass) postBuild() *kustomizev1.PostBuild {
	return cmp.Or(p.object.Spec.PostBuild, &kustomizev1.PostBuild{})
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

// rememberNaming lets a later prune tell a commit's doing from a variable's. After a restart, it holds whatever is uncertain.
func (p *pass) rememberNaming(remaining []*unstructured.Unstructured) {
	namings := map[string]naming{}
	for _, object := range remaining {
		if earlier, known := p.memory.namings[apply.InventoryID(object)]; known {
			namings[apply.InventoryID(object)] = earlier
		}
	}
	for i, object := range p.built.Objects {
		if mayHoldData(object) {
			namings[apply.InventoryID(object)] = p.namingOf(p.built.Names[i])
		}
	}
	p.memory.namings = namings
}
