// Package diff compares what a cluster gets from two states of a repository.
package diff

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/internal/kube/leaves"
	"inlay.dev/inlay/internal/offline/mask"
	"inlay.dev/inlay/internal/offline/repo"
)

// Action is what happens to an object.
type Action string

// The actions.
const (
	Added   Action = "added"
	Changed Action = "changed"
	Removed Action = "removed"
)

// Change is what happens to one object. It holds no secret.
type Change struct {
	Action Action
	ID     repo.ID
	// Owner is the Kustomization or ResourceSet that applies it. Writer is the ExternalSecret, for a target.
	Owner, Writer string
	// Object is set unless it is Changed, and Fields if it is.
	Object map[string]any
	Fields []Field
	// Kept says why a Removed object stays in the cluster. It is empty for one that is pruned.
	Kept string
	// Replaces is the former name of a generated object, whose hash has changed.
	Replaces string
	// MovedFrom is its former Owner. Recreated says that this one may prune it before the new one applies it.
	MovedFrom string
	Recreated bool
}

type side struct {
	objects []*repo.Object
	byID    map[repo.ID][]*repo.Object
	units   map[repo.ID]*repo.Unit
}

func newSide(units []*repo.Unit, objects []*repo.Object) side {
	s := side{objects: objects, byID: map[repo.ID][]*repo.Object{}, units: map[repo.ID]*repo.Unit{}}
	for _, unit := range units {
		s.units[unit.Definition.Key()] = unit
	}
	for _, object := range objects {
		s.byID[object.Key()] = append(s.byID[object.Key()], object)
	}
	return s
}

// Compare gives the changes from base to head, by owner. Where head does not build, the cluster keeps what it has, so there are none.
func Compare(base, head []*repo.Unit) []Change {
	changes, _ := CompareAll(base, head)
	return changes
}

// CompareAll also gives the changes that Compare leaves out: those of a chart's objects that differ only in version labels and checksums.
func CompareAll(base, head []*repo.Unit) (changes, minor []Change) {
	old := repo.Objects(base)
	for _, unit := range base {
		// These are the best guess at what the cluster got before the fault came in.
		old = append(old, unit.Partial()...)
	}
	after := newSide(head, repo.Objects(head))
	earlier, gone := pair(newSide(base, old), after)
	for _, object := range after.objects {
		if earlier[object] == nil {
			changes = append(changes, whole(Added, object))
		} else if change, differs := after.changed(earlier[object], object); differs {
			changes = append(changes, change)
		} else if object.Owner.IsRelease() {
			if change.Fields = compareFields(content(earlier[object]), content(object)); len(change.Fields) > 0 {
				minor = append(minor, change)
			}
		}
	}
	for _, object := range gone {
		change := whole(Removed, object)
		change.Kept = cmp.Or(after.otherOwner(object), after.keeps(object))
		changes = append(changes, change)
	}
	slices.SortStableFunc(changes, func(a, b Change) int { return strings.Compare(a.Owner, b.Owner) })
	return changes, minor
}

// Pruned gives the objects of base that going to head deletes from the cluster.
func Pruned(base, head []*repo.Unit) []*repo.Object {
	after := newSide(head, repo.Objects(head))
	_, gone := pair(newSide(base, repo.Objects(base)), after)
	return slices.DeleteFunc(gone, func(object *repo.Object) bool { return after.otherOwner(object) != "" || after.keeps(object) != "" })
}

func whole(action Action, object *repo.Object) Change {
	change := Change{Action: action, ID: object.ID(), Owner: object.Owner.ID.String(), Object: object.Shown.Object}
	if object.ExternalSecret != nil {
		change.Writer = object.ExternalSecret.ID().String()
	}
	return change
}

// content leaves out a target's hash, which only repeats that the data changed.
func content(object *repo.Object) map[string]any {
	fields := object.Comparable()
	if object.ExternalSecret == nil {
		return fields
	}
	// runtime.DeepCopyJSON would refuse a mask.Hidden.
	fields = leaves.Replace(fields, func(hidden mask.Hidden) any { return hidden }).(map[string]any)
	unstructured.RemoveNestedField(fields, "metadata", "annotations", v1.AnnotationDataHash)
	return fields
}

// knowsOf reports whether this side could tell that an object of the other is gone.
func (s side) knowsOf(object *repo.Object) bool {
	if writer := object.ExternalSecret; writer != nil {
		for _, now := range s.byID[writer.Key()] {
			if slices.ContainsFunc(now.Owner.Findings, func(finding repo.Finding) bool { return finding.Subject == now.ID().String() }) {
				return false
			}
		}
	}
	for owner := object.Owner; owner != nil; owner = owner.Parent {
		if now := s.units[owner.Definition.Key()]; now != nil {
			return now.State == repo.Built || now.State == repo.Partial
		}
	}
	// Its Kustomization may be lost in a root that failed.
	return !slices.ContainsFunc(slices.Collect(maps.Values(s.units)), func(unit *repo.Unit) bool { return unit.Parent == nil && unit.State == repo.Failed })
}

// keeps says why an object of the other side, which this one lacks, is not deleted.
func (s side) keeps(object *repo.Object) string {
	if writer := object.ExternalSecret; writer != nil {
		if policy := text(writer, "spec", "target", "creationPolicy"); policy != "" && policy != string(v1.CreationOwner) {
			return "its creationPolicy is " + policy
		}
		if len(s.byID[writer.Key()]) == 0 && s.keeps(writer) != "" {
			return "its ExternalSecret stays"
		}
		return ""
	}

	if reason := object.KeptByHelm(); reason != "" {
		return reason
	}
	owner, group := object.Owner, object.Owner.ID.Group
	for _, mark := range [][2]string{{"prune", "disabled"}, {"reconcile", "disabled"}, {"ssa", "Ignore"}} {
		for _, field := range []string{"labels", "annotations"} {
			if strings.EqualFold(text(object, "metadata", field, group+"/"+mark[0]), mark[1]) {
				return "it is marked " + group + "/" + mark[0] + ": " + mark[1]
			}
		}
	}
	if now := s.units[owner.Definition.Key()]; now != nil {
		return withoutPruning(now)
	}
	if definition := owner.Definition; definition.Owner != nil && definition.Owner != owner && s.keeps(definition) != "" {
		return "its " + owner.ID.Kind + " stays"
	}
	switch policy := text(owner.Definition, "spec", "deletionPolicy"); {
	case policy == "Orphan":
		return "its Kustomization's deletionPolicy is Orphan"
	case policy == "" || policy == "MirrorPrune" || owner.Suspended:
		return withoutPruning(owner)
	}
	return ""
}

func withoutPruning(unit *repo.Unit) string {
	switch prune, _, _ := unstructured.NestedBool(unit.Definition.Real.Object, "spec", "prune"); {
	case unit.Suspended:
		return "its Kustomization is suspended"
	case unit.ID.Kind == "Kustomization" && !prune:
		return "its Kustomization does not prune"
	}
	return ""
}

func text(object *repo.Object, fields ...string) string {
	value, _, _ := unstructured.NestedString(object.Shown.Object, fields...)
	return value
}
