package targets

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/internal/kube/tracking"
)

// checkController refuses a target that belongs to another ExternalSecret or, if this one is to own it, to any other controller.
func (s PlanInput) checkController() error {
	es, controller := s.ExternalSecret, metav1.GetControllerOf(s.Live)
	if controller == nil || s.isOurs(*controller) {
		return nil
	}
	if isExternalSecret(*controller) {
		return fmt.Errorf("spec.target: %s is controlled by %s %s; if this one is its new name, annotate it with %s: %[3]s",
			es.TargetReference(), controller.Kind, controller.Name, v1.AnnotationReplaces)
	}
	if es.Spec.Target.Creation() == v1.CreationOwner {
		return fmt.Errorf("spec.target: %s is controlled by %s %s", es.TargetReference(), controller.Kind, controller.Name)
	}
	return nil
}

// isOurs compares by name, so that an ExternalSecret which was restored or made again finds its target.
func (s PlanInput) isOurs(owner metav1.OwnerReference) bool {
	return isExternalSecret(owner) && (owner.Name == s.ExternalSecret.Name || slices.Contains(s.Predecessors, owner.Name))
}

func isExternalSecret(owner metav1.OwnerReference) bool {
	return owner.Kind == v1.ExternalSecretKind && strings.HasPrefix(owner.APIVersion, v1.GroupVersion.Group+"/")
}

// adopts reports whether writing the live object would take it over. The label that all targets have proves nothing, since Merge sets it too.
func (s PlanInput) adopts() bool {
	es := s.ExternalSecret
	policy := es.Spec.Target.Creation()
	owned := slices.ContainsFunc(s.Live.GetOwnerReferences(), s.isOurs) || s.Live.GetLabels()[v1.LabelCreatedBy] == es.OwnerHash()
	held := s.HeldUnder == v1.CreationOwner || s.HeldUnder == policy
	return !policy.Merges() && !owned && !held
}

// checkAdoption refuses to take over an object that would lose what others wrote, now or when the ExternalSecret is deleted.
func (e *edit) checkAdoption() error {
	es := e.ExternalSecret
	if es.Annotations[v1.AnnotationAdopt] == "true" {
		return nil
	}
	var cause string
	if tool := e.tracker(); tool != "" && es.Spec.Target.Creation() == v1.CreationOwner {
		cause = tool + " tracks it"
	} else if len(e.foreign) > 0 {
		cause = "others wrote " + List(e.namesOf(e.foreign)) + " there, which this ExternalSecret does not render"
	} else {
		return nil
	}
	return fmt.Errorf(`spec.target.creationPolicy: %s does not take over %s, because %s; use Merge to write into it, or annotate the ExternalSecret with %s: "true" to take it over`,
		es.Spec.Target.Creation(), es.TargetReference(), cause, v1.AnnotationAdopt)
}

// tracker names the deployment tool that has marked the live object as its own, if one has.
func (e *edit) tracker() string {
	es := e.ExternalSecret
	ours := map[string]map[string]string{"labels": es.Labels, "annotations": es.Annotations}
	for _, kind := range []string{"annotations", "labels"} {
		entries := e.live.child("metadata").child(kind)
		for _, key := range slices.Sorted(maps.Keys(entries.fields())) {
			// An equal value is no proof of a copy: one Kustomization often applies both objects.
			entry := entries.child(key)
			isCopy := func(manager manager) bool {
				return manager.isExternalSecret() || manager.wroteMarks() && ours[kind][key] == entry.value
			}
			claims := e.owners.claims(entry.path)
			copied := len(claims) > 0 && !slices.ContainsFunc(claims, func(claim claim) bool { return !isCopy(claim.manager) })
			if tool := tracking.Tool(key); tool != "" && !copied {
				return tool
			}
		}
	}
	return ""
}

// nextOwners are the other owners, and the ExternalSecret if it is to own the target.
func (s PlanInput) nextOwners(desired *Desired) []metav1.OwnerReference {
	owners := s.Live.GetOwnerReferences()
	if s.ExternalSecret.Spec.Target.Creation() == v1.CreationOwner && metav1.IsControlledBy(s.Live, s.ExternalSecret) {
		return owners
	}
	return slices.Concat(slices.DeleteFunc(owners, s.isOurs), desired.Object.GetOwnerReferences())
}
