package clusterpushsecret

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	pushv1 "inlay.dev/inlay/api/externalsecrets/v1alpha1"
	"inlay.dev/inlay/internal/kube"
	"inlay.dev/inlay/internal/secrets/lastsync"
	"inlay.dev/inlay/internal/secrets/missing"
	"inlay.dev/inlay/internal/secrets/parents"
)

// applyChild creates or updates a child, with what the one before has left to it. It reports whether the child now has that.
// The annotations by which a user has told that child to do something stay.
func (r *reconciler) applyChild(ctx context.Context, parent *pushv1.ClusterPushSecret, want *pushv1.PushSecret, inherited pushv1.Inheritance) (isPassedOn bool, _ error) {
	child := &pushv1.PushSecret{}
	err := r.cluster.GetCache().Get(ctx, client.ObjectKeyFromObject(want), child)
	if child.DeletionTimestamp != nil {
		// This is still the one before.
		inherited = nil
	}
	for key, value := range inherited {
		metav1.SetMetaDataAnnotation(&want.ObjectMeta, key, value)
	}
	if apierrors.IsNotFound(err) {
		err = r.cluster.GetClient().Create(ctx, want)
	} else if err == nil {
		err = r.updateChild(ctx, parent, child, want)
	}
	return err == nil && inherited != nil, err
}

func (r *reconciler) updateChild(ctx context.Context, parent *pushv1.ClusterPushSecret, child, want *pushv1.PushSecret) error {
	// By name, so that a parent which was restored from a backup finds its children.
	if !slices.Contains(parents.Of(child, kind), parent.Name) {
		return errors.New("push secret already exists in namespace, and this ClusterPushSecret does not control it")
	}
	next := child.DeepCopy()
	if !equality.Semantic.DeepEqual(child.Spec.WithDefaults(), want.Spec.WithDefaults()) {
		next.Spec = want.Spec
	}
	next.Labels, next.Annotations = want.Labels, want.Annotations
	for key, value := range child.Annotations {
		if _, isSet := want.Annotations[key]; !isSet && (v1.IsCommand(key) || v1.IsForceSync(key) || pushv1.IsInherited(key)) {
			metav1.SetMetaDataAnnotation(&next.ObjectMeta, key, value)
		}
	}
	*metav1.GetControllerOfNoCopy(next) = want.OwnerReferences[0]
	if equality.Semantic.DeepEqual(child, next) {
		return nil
	}
	return r.cluster.GetClient().Update(ctx, next)
}

// removeLeftovers deletes the children of other names and namespaces. It holds a deselection that would delete the entries of many,
// or a value that was generated once, or that may come from a mistyped selector.
func (r *reconciler) removeLeftovers(ctx context.Context, parent *pushv1.ClusterPushSecret, outcomes parents.Outcomes, status *pushv1.ClusterPushSecretStatus) error {
	var all pushv1.PushSecretList
	if err := r.cluster.GetCache().List(ctx, &all, client.MatchingFields{parents.Index: parent.Name}); err != nil {
		return err
	}
	var leftovers []pushv1.PushSecret
	var losing []string
	var losesGenerated bool
	for _, child := range all.Items {
		failure, isSelected := outcomes[child.Namespace]
		if child.DeletionTimestamp != nil || !metav1.IsControlledBy(&child, parent) || isSelected && (failure != nil || child.Name == parent.ChildName()) {
			continue
		}
		if leftovers = append(leftovers, child); !isSelected && child.Spec.DeletionPolicy == pushv1.DeletionDelete && len(child.Status.SyncedPushSecrets) > 0 {
			losing = append(losing, child.Namespace)
			losesGenerated = losesGenerated || slices.ContainsFunc(child.Status.Entries, func(entry pushv1.Entry) bool { return entry.Once && entry.State == pushv1.StateWritten })
		}
	}
	slices.Sort(losing)
	id, confirm := lastsync.Hash(losing...), parent.Annotations[v1.AnnotationConfirm]
	isConfirmed := status.Hold != nil && status.Hold.ID == id && status.Confirmed.IsNew(confirm)
	if status.Hold, status.Confirmed = nil, status.Confirmed.With(confirm); !isConfirmed && len(losing) > 0 {
		namespaces, err := r.cluster.CachedMetadata(ctx, kube.NamespaceKind)
		if err != nil {
			return err
		}
		loss := fmt.Sprintf("the entries of %d namespaces that are no longer selected would be deleted from the stores", len(losing))
		path := unmatched(parent, namespaces)
		if path != "" {
			loss = path + " matches no namespace, and entries would be deleted from the stores"
		}
		if losesGenerated {
			loss += ", with values that were generated once"
		}
		if path != "" || losesGenerated || len(losing) > missing.Limit {
			status.Hold = &v1.Hold{ID: id}
			return parents.HeldError{Loss: loss, Namespaces: losing}
		}
	}
	for _, child := range leftovers {
		if err := r.cluster.GetClient().Delete(ctx, &child, client.Preconditions{UID: &child.UID}); client.IgnoreNotFound(err) != nil {
			outcomes[child.Namespace] = err
		} else if err == nil {
			r.cluster.Audit(ctx, parent, v1.EventDeleted, fmt.Sprintf("Deleted PushSecret %s/%s, because its name or namespace is no longer selected", child.Namespace, child.Name))
		}
	}
	return nil
}

// unmatched gives the path of a selector that matches no namespace, if there is one.
func unmatched(parent *pushv1.ClusterPushSecret, namespaces []metav1.PartialObjectMetadata) string {
	if len(parent.Spec.NamespaceSelectors) == 0 {
		return "spec.namespaceSelectors"
	}
	for i := range parent.Spec.NamespaceSelectors {
		selector, err := metav1.LabelSelectorAsSelector(&parent.Spec.NamespaceSelectors[i])
		if err != nil || !slices.ContainsFunc(namespaces, func(namespace metav1.PartialObjectMetadata) bool {
			return selector.Matches(labels.Set(namespace.Labels))
		}) {
			return fmt.Sprintf("spec.namespaceSelectors[%d]", i)
		}
	}
	return ""
}
