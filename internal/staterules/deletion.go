package staterules

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/utils/ptr"
)

const (
	defaultMaxDeletions = 25
	// manyObjects is the number from which "every object offends" more likely shows a mistake in the rule.
	manyObjects = 10
)

// dataKinds take other objects or stored data with them.
var dataKinds = []schema.GroupKind{
	{Kind: "Namespace"},
	{Kind: "PersistentVolumeClaim"},
	{Kind: "PersistentVolume"},
	{Group: "apiextensions.k8s.io", Kind: "CustomResourceDefinition"},
}

// Deletion counts the objects that a rule is about to delete, and those around them.
type Deletion struct {
	Count int
	// Recent were deleted in the last ten minutes.
	Recent int
	// Kept comply, or were kept by the webhook.
	Kept int
}

// HoldCause says why a deletion must wait for a person, and is empty if it need not.
func (r *Rule) HoldCause(d Deletion) string {
	switch {
	case d.Count == 0:
	case r.maxDeletions == nil && slices.Contains(dataKinds, r.Kind.GroupKind()):
		return fmt.Sprintf("the rule would delete a %s, and sets no spec.maxDeletions", r.Kind.Kind)
	case r.PassesLimit(d):
		return fmt.Sprintf("the rule would delete %d after %d in the last ten minutes, and spec.maxDeletions is %d", d.Count, d.Recent, r.limit())
	case d.TakesAll():
		return fmt.Sprintf("the rule would delete %d objects, and none complies", d.Count)
	}
	return ""
}

// PassesLimit reports whether a deletion is more than spec.maxDeletions allows.
func (r *Rule) PassesLimit(d Deletion) bool { return d.Count+d.Recent > r.limit() }

// TakesAll reports whether many objects would go, and none is known to be right.
func (d Deletion) TakesAll() bool { return d.Count >= manyObjects && d.Kept == 0 }

func (r *Rule) limit() int { return int(ptr.Deref(r.maxDeletions, defaultMaxDeletions)) }
