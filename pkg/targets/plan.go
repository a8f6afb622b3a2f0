package targets

import (
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/internal/kube/fingerprint"
	"inlay.dev/inlay/pkg/template"
)

// PlanInput is what Plan decides from.
type PlanInput struct {
	ExternalSecret *v1.ExternalSecret
	// Desired is nil when the stores gave no data at all.
	Desired *Desired
	// Live is nil when the target does not exist. That may be a guess: the create fails, and changes nothing, if it does.
	Live *unstructured.Unstructured
	// Schema describes the whole target object. It may be nil.
	Schema template.Schema
	// OtherWriters are the other ExternalSecrets that write to this target, and Predecessors the names of those that this one replaces.
	OtherWriters []*v1.ExternalSecret
	Predecessors []string

	// Record is what the ExternalSecret last rendered in Live. If it is nil, Live's field managers must tell.
	Record *Record
	// Key makes the next Record.
	Key fingerprint.Key
	// HeldUnder is the policy under which the ExternalSecret's status says that it holds Live.
	HeldUnder v1.CreationPolicy
	// Immutable means that the API server has refused the update because of an immutable field.
	Immutable bool
	Risks     Risks
}

// Plan decides by the policies what to write. It alone decides to adopt, empty, delete or recreate a target. It is pure.
// Its errors are refusals, which a change to the live object may end.
func Plan(s PlanInput) (Change, error) {
	target := &s.ExternalSecret.Spec.Target
	if s.Record == nil {
		s.Record = NewRecord(s.Key, s.ExternalSecret)
		if s.Live != nil {
			s.infer(s.Record, false)
		}
	}
	switch {
	case target.Creation() == v1.CreationNone, s.Desired == nil && target.Deletion() == v1.DeletionRetain:
		return Change{Action: Leave}, nil
	case s.Desired == nil && target.Deletion() == v1.DeletionDelete:
		return s.planDeletion()
	case s.Live == nil && target.Creation() == v1.CreationMerge:
		return Change{Action: Await}, nil
	case s.Live == nil:
		return s.planCreation()
	}
	if err := s.checkController(); err != nil {
		return Change{}, err
	}
	// A Secret keeps a type that no template names, so Render has not seen it.
	if secretType, _ := s.Live.Object["type"].(string); s.ExternalSecret.TargetReference().IsSecret() && secretType != "" {
		if err := checkCredential(secretType, s.Live.GetAnnotations()); err != nil {
			return Change{}, fmt.Errorf("spec.target: %s exists: %w", s.ExternalSecret.TargetReference(), err)
		}
	}
	return s.planUpdate()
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

func (s PlanInput) planDeletion() (Change, error) {
	es := s.ExternalSecret
	if policy := es.Spec.Target.Creation(); policy != v1.CreationOwner {
		return Change{}, fmt.Errorf("spec.target.deletionPolicy: the stores gave no data, but under creationPolicy %s the target is not this ExternalSecret's to delete", policy)
	}
	if s.Live != nil && !metav1.IsControlledBy(s.Live, es) {
		return Change{}, fmt.Errorf("spec.target.deletionPolicy: the stores gave no data, but %s is not this ExternalSecret's to delete", es.TargetReference())
	}
	change := PlanRemoval(es, s.Live)
	if change.Empties = change.Action == Delete; change.Empties {
		change.Keys = s.deletedKeys()
	}
	return s.holdIfSurprising(change, nil), nil
}

func (s PlanInput) planCreation() (Change, error) {
	es, desired := s.ExternalSecret, s.Desired
	if desired == nil {
		desired = withoutContent(es)
		if template := es.Spec.Target.Template; template != nil && template.Type != "" && es.TargetReference().IsSecret() {
			// A Secret's type cannot be changed when the data arrives.
			desired.Object.Object["type"] = template.Type
		}
	}
	s.Record = s.Record.emptied()
	base, body := blank(es), desired.Object
	fillsItems := es.Spec.Target.Creation().Merges() && len(desired.selected) > 0
	for _, item := range desired.selected {
		// A new object has no items of others, so it starts with those that the selectors name.
		if fillsItems && item.added {
			// Render has set the same path.
			_ = item.path.Set(base.Object, selectorFields(item.path[len(item.path)-1].Selector, placeAt(body.Object, item.path).value))
		}
	}
	edit := s.newEdit(base)
	next, ours, err := edit.run(desired)
	if fillsItems {
		setMarks(es, next)
		body = next
	}
	change := Change{Action: Create, ContentChanged: true, Keys: edit.keyChanges(), manager: es.FieldManager(), body: body, record: edit.recorder(ours, desired)}
	return s.holdIfSurprising(change, nil), err
}

// withoutContent is the target with none of the ExternalSecret's keys.
func withoutContent(es *v1.ExternalSecret) *Desired {
	object := blank(es)
	setMarks(es, object)
	return &Desired{Object: object}
}
