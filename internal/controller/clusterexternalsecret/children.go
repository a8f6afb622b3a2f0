package clusterexternalsecret

import (
	"context"
	"fmt"
	"maps"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/internal/spread"
)

// provide makes a namespace's child as the parent says.
func (r *reconciler) provide(ctx context.Context, parent *v1.ClusterExternalSecret, namespace string) error {
	want := spread.Child(parent, namespace)
	child := &v1.ExternalSecret{}
	if err := r.cluster.GetCache().Get(ctx, client.ObjectKeyFromObject(want), child); apierrors.IsNotFound(err) {
		return r.cluster.GetClient().Create(ctx, want)
	} else if err != nil {
		return err
	}
	// By name, so that a parent which was restored from a backup finds its children.
	if !slices.Contains(parentsOf(child), parent.Name) {
		return fmt.Errorf("an ExternalSecret %s exists, and this ClusterExternalSecret does not control it", want.Name)
	}

	sameSpec := meanTheSame(&child.Spec, &want.Spec)
	if sameSpec && metav1.IsControlledBy(child, parent) && maps.Equal(child.Labels, want.Labels) && maps.Equal(child.Annotations, want.Annotations) {
		return nil
	}
	if !sameSpec {
		child.Spec = want.Spec
	}
	child.Labels, child.Annotations = want.Labels, want.Annotations
	*metav1.GetControllerOfNoCopy(child) = want.OwnerReferences[0]
	// The cache has at most a part of them. Given none, the server keeps its own.
	child.ManagedFields = nil
	return r.cluster.GetClient().Update(ctx, child)
}

// withdraw deletes a child, if it is provably this parent's.
func (r *reconciler) withdraw(ctx context.Context, parent *v1.ClusterExternalSecret, child *v1.ExternalSecret) error {
	if !metav1.IsControlledBy(child, parent) || child.DeletionTimestamp != nil {
		return nil
	}
	judged := client.Preconditions{UID: &child.UID, ResourceVersion: &child.ResourceVersion}
	return client.IgnoreNotFound(r.cluster.GetClient().Delete(ctx, child.DeepCopy(), judged))
}
