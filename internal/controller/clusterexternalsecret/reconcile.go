package clusterexternalsecret

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/internal/secrets/parents"
)

// reconcileChildren writes and removes children. One namespace's failure holds up no other.
func (r *reconciler) reconcileChildren(ctx context.Context, parent, next *v1.ClusterExternalSecret) error {
	status := &next.Status
	selected, err := parents.Selected(ctx, r.cluster, &parent.Spec)
	if err != nil {
		return err
	}
	var children v1.ExternalSecretList
	if err := r.cluster.GetCache().List(ctx, &children, client.MatchingFields{parents.Index: parent.Name}, client.UnsafeDisableDeepCopy); err != nil {
		return err
	}

	outcomes, earlier := parents.Outcomes{}, map[string][]*v1.ExternalSecret{}
	for _, name := range predecessors(parent) {
		var theirs v1.ExternalSecretList
		if err := r.cluster.GetCache().List(ctx, &theirs, client.MatchingFields{parents.Index: name}, client.UnsafeDisableDeepCopy); err != nil {
			return err
		}
		for i, child := range theirs.Items {
			if child.Name != parent.ChildName() && child.DeletionTimestamp == nil {
				earlier[child.Namespace] = append(earlier[child.Namespace], &theirs.Items[i])
			}
		}
	}
	status.HeldNamespaces = nil
	for i, child := range children.Items {
		switch {
		case !selected[child.Namespace]:
			if err := r.deselect(ctx, parent, &children.Items[i], status); err != nil {
				outcomes[child.Namespace] = err
			}
		case child.Name != parent.ChildName() && child.DeletionTimestamp == nil && metav1.IsControlledBy(&child, parent):
			earlier[child.Namespace] = append(earlier[child.Namespace], &children.Items[i])
		}
	}
	for namespace := range selected {
		outcomes[namespace] = r.reconcileChild(ctx, parent, namespace, earlier[namespace])
	}

	status.ExternalSecretName = parent.ChildName()
	if status.ProvisionedNamespaces, status.FailedNamespaces, err = outcomes.Lists(); err != nil {
		return err
	}
	status.PassedAnnotations = map[string]string{}
	for _, key := range passedAnnotations {
		if value := cmp.Or(parent.Annotations[key], parent.Status.PassedAnnotations[key]); value != "" {
			status.PassedAnnotations[key] = value
		}
	}
	if slices.Sort(status.HeldNamespaces); len(status.HeldNamespaces) > 0 {
		status.HeldNamespaces = slices.Compact(status.HeldNamespaces)
		return parents.HeldError{Loss: "generated values would be lost in namespaces that are no longer selected", Namespaces: status.HeldNamespaces}
	}
	if failed := status.FailedNamespaces; len(failed) > 0 {
		return fmt.Errorf("%d of %d namespaces failed, first %s: %s", len(failed), len(outcomes), failed[0].Namespace, failed[0].Reason)
	}
	return nil
}

// predecessors names the ClusterExternalSecrets whose ExternalSecrets this one takes over.
func predecessors(parent *v1.ClusterExternalSecret) []string {
	return slices.DeleteFunc((&v1.ExternalSecret{ObjectMeta: parent.ObjectMeta}).Predecessors(), func(name string) bool { return name == parent.Name })
}
