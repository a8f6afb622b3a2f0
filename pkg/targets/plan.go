package targets

import (
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
)

// Action is what a Change does to a target.
type Action int

// The actions.
const (
	// Leave writes nothing.
	Leave Action = iota
	// Await writes nothing, because the policy merges into a target that does not exist yet.
	Await
	Create
	Update
	Delete
)

// Change is a planned write.
type Change struct {
	Action Action

	manager string
	// live is the object that was judged. No write reaches another one of its name.
	live *unstructured.Unstructured
	// body is the whole next object or, if applied, only the ExternalSecret's fields.
	body    *unstructured.Unstructured
	applied bool
	// unread means that nothing has shown the name to be free.
	unread bool
	// replacement, if set, may be created in place of live.
	replacement *Change
	// frozen means that live's content must be replaced, never rewritten.
	frozen bool
}

// Preview is the target as the change would leave it, before the API server's defaults. It is nil where there would be none.
func (c Change) Preview(live *unstructured.Unstructured) *unstructured.Unstructured {
	switch {
	case c.Action == Leave:
		return live.DeepCopy()
	case c.Action != Update || !c.applied:
		return c.body.DeepCopy()
	}
	next := live.DeepCopy()
	theirs := managedBy(live, func(entry metav1.ManagedFieldsEntry) bool { return entry.Manager != c.manager })
	prune(next.Object, c.body.Object, ownedBy(live, c.manager), theirs)
	overlay(next.Object, c.body.DeepCopy().Object, true)
	return next
}

// Situation is what Plan decides from.
type Situation struct {
	ExternalSecret *v1.ExternalSecret
	// Desired is nil when the stores gave no data at all.
	Desired *Desired
	// Live is nil when the target does not exist.
	Live *unstructured.Unstructured
	// Unread means that a nil Live is only a guess. The create then fails, and changes nothing, if the target exists.
	Unread bool
	// Rivals are the other ExternalSecrets that write to this target.
	Rivals []*v1.ExternalSecret
}

// Plan decides by the policies what to write. It is pure.
func Plan(situation Situation) (Change, error) {
	es, live, desired := situation.ExternalSecret, situation.Live, situation.Desired
	target := &es.Spec.Target
	if target.Creation() == v1.CreationNone || desired == nil && target.Deletion() == v1.DeletionRetain {
		return Change{Action: Leave}, nil
	}
	if desired == nil && target.Deletion() == v1.DeletionDelete {
		return planEmptied(es, live)
	}
	if live == nil && target.Creation() == v1.CreationMerge {
		return Change{Action: Await}, nil
	}
	if live == nil {
		if desired == nil {
			desired = withoutContent(es, nil)
		}
		change := creation(es, desired)
		change.unread = situation.Unread
		return change, nil
	}
	if err := checkController(es, live); err != nil {
		return Change{}, err
	}
	// A Secret keeps a type that no template names, so Render has not seen it.
	if secretType, _ := live.Object["type"].(string); es.TargetReference().IsSecret() && secretType != "" {
		if err := checkCredential(secretType, live.GetAnnotations()); err != nil {
			return Change{}, fmt.Errorf("spec.target: %s exists: %w", es.TargetReference(), err)
		}
	}
	return planUpdate(situation)
}

// PlanRemoval deletes live if the ExternalSecret controls it, and leaves anything else alone.
func PlanRemoval(es *v1.ExternalSecret, live *unstructured.Unstructured) Change {
	if live == nil || !metav1.IsControlledBy(live, es) || live.GetDeletionTimestamp() != nil {
		return Change{Action: Leave}
	}
	return Change{Action: Delete, live: live}
}

// PlanRelease takes the ExternalSecret's ownership off live, so that it is no longer collected, and changes nothing else.
func PlanRelease(es *v1.ExternalSecret, live *unstructured.Unstructured) Change {
	if live == nil || !metav1.IsControlledBy(live, es) {
		return Change{Action: Leave}
	}
	next := live.DeepCopy()
	next.SetOwnerReferences(slices.DeleteFunc(next.GetOwnerReferences(), func(owner metav1.OwnerReference) bool { return owner.UID == es.UID }))
	delete(mapAt(next.Object, "metadata", "labels"), v1.LabelCreatedBy)
	return Change{Action: Update, manager: es.FieldManager(), live: live, body: next}
}

func planEmptied(es *v1.ExternalSecret, live *unstructured.Unstructured) (Change, error) {
	if policy := es.Spec.Target.Creation(); policy != v1.CreationOwner {
		return Change{}, fmt.Errorf("spec.target.deletionPolicy: the stores gave no data, but under creationPolicy %s the target is not this ExternalSecret's to delete", policy)
	}
	if live != nil && !metav1.IsControlledBy(live, es) {
		return Change{}, fmt.Errorf("spec.target.deletionPolicy: the stores gave no data, but %s is not this ExternalSecret's to delete", es.TargetReference())
	}
	return PlanRemoval(es, live), nil
}

func creation(es *v1.ExternalSecret, desired *Desired) Change {
	return Change{Action: Create, manager: es.FieldManager(), body: desired.Object, applied: !isKeyValue(desired.Object)}
}

// checkController refuses a target that belongs to another ExternalSecret or, if this one is to own it, to any other controller.
func checkController(es *v1.ExternalSecret, live *unstructured.Unstructured) error {
	controller := metav1.GetControllerOf(live)
	if controller == nil || refersTo(*controller, es) {
		return nil
	}
	if isExternalSecret(*controller) || es.Spec.Target.Creation() == v1.CreationOwner {
		return fmt.Errorf("spec.target: %s is controlled by %s %s", es.TargetReference(), controller.Kind, controller.Name)
	}
	return nil
}

// refersTo compares by name, so that an ExternalSecret which was restored or made again finds its target.
func refersTo(owner metav1.OwnerReference, es *v1.ExternalSecret) bool {
	return isExternalSecret(owner) && owner.Name == es.Name
}

func isExternalSecret(owner metav1.OwnerReference) bool {
	return owner.Kind == v1.ExternalSecretKind && strings.HasPrefix(owner.APIVersion, v1.GroupVersion.Group+"/")
}

// withoutContent is the target with none of the ExternalSecret's keys. What it set in live's metadata stays.
func withoutContent(es *v1.ExternalSecret, live *unstructured.Unstructured) *Desired {
	object := blank(es)
	if live != nil {
		ours := unstructured.Unstructured{Object: ownedBy(live, es.FieldManager()).pick(live.Object)}
		object.SetLabels(ours.GetLabels())
		object.SetAnnotations(ours.GetAnnotations())
		object.SetFinalizers(ours.GetFinalizers())
	} else if template := es.Spec.Target.Template; template != nil && template.Type != "" && es.TargetReference().IsSecret() {
		// A Secret's type cannot be changed when the data arrives.
		object.Object["type"] = template.Type
	}
	mark(es, object)
	return &Desired{Object: object}
}
