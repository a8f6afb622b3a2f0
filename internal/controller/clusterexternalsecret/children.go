package clusterexternalsecret

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/internal/secrets/children"
	"inlay.dev/inlay/internal/secrets/lastsync"
	"inlay.dev/inlay/internal/secrets/parents"
)

// passedAnnotations go to the children only when they change on the parent. A child's own later value must not be turned back,
// since that would count as a new request.
var passedAnnotations = []string{v1.AnnotationConfirm, v1.AnnotationRegenerate}

// reconcileChild makes a namespace's child as the parent says. The children of earlier names go once it has taken over from them.
func (r *reconciler) reconcileChild(ctx context.Context, parent *v1.ClusterExternalSecret, namespace string, earlier []*v1.ExternalSecret) error {
	want := children.Child(parent, namespace)
	for _, key := range passedAnnotations {
		if value := parent.Annotations[key]; value != "" && value != parent.Status.PassedAnnotations[key] {
			metav1.SetMetaDataAnnotation(&want.ObjectMeta, key, value)
		}
	}
	var names []string
	for _, old := range earlier {
		names = append(names, old.Name)
		// After a rename and back, each would wait for the other.
		if slices.Contains(old.Predecessors(), want.Name) {
			next := old.DeepCopy()
			delete(next.Annotations, v1.AnnotationReplaces)
			if err := r.update(ctx, next); err != nil {
				return err
			}
		}
	}
	if slices.Sort(names); len(names) > 0 {
		metav1.SetMetaDataAnnotation(&want.ObjectMeta, v1.AnnotationReplaces, strings.Join(names, ","))
	}

	child, err := r.applyChild(ctx, parent, want)
	if err != nil || len(earlier) == 0 {
		return err
	}
	ready := child.Status.Conditions.Ready()
	hasTakenOver := child.Status.Replaced == want.Annotations[v1.AnnotationReplaces] && ready.Status == metav1.ConditionTrue
	if !hasTakenOver && slices.ContainsFunc(earlier, lastsync.HasTarget) {
		return fmt.Errorf("ExternalSecret %s stays until %s has its target; that one says: %q", strings.Join(names, ", "), child.Name, ready.Message)
	}
	for _, old := range earlier {
		if err := r.deleteChild(ctx, parent, old, child.Name+" has taken its place"); err != nil {
			return err
		}
	}
	return nil
}

// applyChild creates or updates a child, and gives it. The labels and annotations of others stay.
func (r *reconciler) applyChild(ctx context.Context, parent *v1.ClusterExternalSecret, want *v1.ExternalSecret) (*v1.ExternalSecret, error) {
	key := client.ObjectKeyFromObject(want)
	child, err := r.cluster.ExternalSecret(ctx, key)
	if client.IgnoreNotFound(err) != nil {
		return nil, err
	} else if err != nil {
		return want, r.cluster.GetClient().Create(ctx, want, client.FieldOwner(fieldManager))
	}
	// By name, so that a parent which was restored from a backup finds its children.
	if !slices.ContainsFunc(parents.Of(child, kind), func(name string) bool { return name == parent.Name || slices.Contains(predecessors(parent), name) }) {
		return nil, fmt.Errorf("an ExternalSecret %s exists, and this ClusterExternalSecret does not control it", want.Name)
	}

	// The cache lacks the field managers, which tell what the parent no longer names from what others have added.
	applied := r.applied.has(key, parent)
	mayHaveDropped := !applied && (parent.Status.ObservedGeneration != parent.Generation || parent.Status.Conditions.Ready().Status != metav1.ConditionTrue)
	if equality.Semantic.DeepEqual(child, updated(child, want)) && (!mayHaveDropped || !hasMoreMetadata(child, want)) {
		r.applied.markApplied(key, parent)
		return child, nil
	}
	if until := r.applied.postpone(key, parent, time.Now()); !until.IsZero() {
		return nil, fmt.Errorf("%s; the next repair is at %s", r.applied.subject(key), until.UTC().Format(time.RFC3339))
	}
	child = &v1.ExternalSecret{}
	if err := r.cluster.GetAPIReader().Get(ctx, key, child); err != nil {
		return nil, err
	}
	next := updated(child, want)
	dropOwnMetadata(next, want)
	if equality.Semantic.DeepEqual(child, next) {
		r.applied.markApplied(key, parent)
		return child, nil
	}
	subject := fmt.Sprintf("the field manager %q changes ExternalSecret %s", lastWriter(child), key)
	if err := r.update(ctx, next); err != nil {
		return nil, err
	}
	isRepair := applied && sameCommands(child, next)
	if r.applied.markApplied(key, parent); isRepair && r.applied.repaired(key, time.Now(), subject) {
		r.cluster.Events.Event(parent, corev1.EventTypeWarning, v1.EventWriteConflict, subject+", and each repair undoes that; make it leave the spec, and the labels and annotations of externalSecretMetadata, alone")
	}
	return next, nil
}

// updated is child with all that want has.
func updated(child, want *v1.ExternalSecret) *v1.ExternalSecret {
	next := child.DeepCopy()
	// External Secrets Operator wrote defaults into its children, and to rewrite one would make it sync.
	if !equality.Semantic.DeepEqual(child.Spec, want.Spec) && !equality.Semantic.DeepEqual(child.Spec.WithDefaults(), want.Spec.WithDefaults()) {
		next.Spec = want.Spec
	}
	delete(next.Annotations, v1.AnnotationReplaces)
	for key, value := range want.Labels {
		metav1.SetMetaDataLabel(&next.ObjectMeta, key, value)
	}
	for key, value := range want.Annotations {
		metav1.SetMetaDataAnnotation(&next.ObjectMeta, key, value)
	}
	if !metav1.IsControlledBy(child, &metav1.ObjectMeta{UID: want.OwnerReferences[0].UID}) {
		*metav1.GetControllerOfNoCopy(next) = want.OwnerReferences[0]
	}
	return next
}

// sameCommands is false for an update that passes a request on, which undoes nobody's write.
func sameCommands(before, after *v1.ExternalSecret) bool {
	keys := append([]string{v1.AnnotationForceSync, v1.AnnotationReplaces}, passedAnnotations...)
	return !slices.ContainsFunc(keys, func(key string) bool { return before.Annotations[key] != after.Annotations[key] })
}

func (r *reconciler) update(ctx context.Context, child *v1.ExternalSecret) error {
	// Given none, the server keeps its own.
	child.ManagedFields = nil
	return r.cluster.GetClient().Update(ctx, child, client.FieldOwner(fieldManager))
}

// deleteChild deletes a child, if it is provably this parent's.
func (r *reconciler) deleteChild(ctx context.Context, parent *v1.ClusterExternalSecret, child *v1.ExternalSecret, cause string) error {
	if !metav1.IsControlledBy(child, parent) || child.DeletionTimestamp != nil {
		return nil
	}
	judged := client.Preconditions{UID: &child.UID, ResourceVersion: &child.ResourceVersion}
	if err := r.cluster.GetClient().Delete(ctx, child.DeepCopy(), judged); err != nil {
		return client.IgnoreNotFound(err)
	}
	r.cluster.Audit(ctx, parent, v1.EventDeleted, fmt.Sprintf("Deleted ExternalSecret %s/%s, because %s", child.Namespace, child.Name, cause))
	return nil
}
