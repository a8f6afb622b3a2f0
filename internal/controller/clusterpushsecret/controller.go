// Package clusterpushsecret keeps a ClusterPushSecret's PushSecret in each namespace that it selects, and in no other.
package clusterpushsecret

import (
	"context"
	"fmt"

	"github.com/prometheus/client_golang/prometheus"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	pushv1 "inlay.dev/inlay/api/externalsecrets/v1alpha1"
	"inlay.dev/inlay/internal/kube"
	"inlay.dev/inlay/internal/secrets/children"
	"inlay.dev/inlay/internal/secrets/parents"
)

var kind = pushv1.GroupVersion.WithKind(pushv1.ClusterPushSecretKind).GroupKind()

type reconciler struct{ cluster *kube.Cluster }

// Add adds the controller to the cluster's manager.
func Add(ctx context.Context, cluster *kube.Cluster, concurrent int, registry prometheus.Registerer) error {
	r := &reconciler{cluster}
	return parents.Kind[*pushv1.ClusterPushSecret]{
		GroupKind: kind, Provision: r.reconcileChildren, Wakes: wakes,
		New:      func() *pushv1.ClusterPushSecret { return &pushv1.ClusterPushSecret{} },
		NewChild: func() client.Object { return &pushv1.PushSecret{} },
		Fields: func(parent *pushv1.ClusterPushSecret) parents.Fields {
			return parents.Fields{RefreshTime: parent.Spec.RefreshTime, ObservedGeneration: &parent.Status.ObservedGeneration, Conditions: &parent.Status.Conditions}
		},
		WriteStatus: func(ctx context.Context, parent, next *pushv1.ClusterPushSecret) error {
			// The lock keeps what a deleted child has meanwhile left in the status.
			return cluster.GetClient().Status().Patch(ctx, next, client.MergeFromWithOptions(parent, client.MergeFromWithOptimisticLock{}))
		},
	}.Add(ctx, cluster, concurrent, registry)
}

func wakes(change kube.Change) bool {
	parent, isParent := change.Object().(*pushv1.ClusterPushSecret)
	return isParent && len(parent.Status.Inherited) > 0
}

// reconcileChildren writes children, and then removes those that are left over. One namespace's failure holds up no other.
func (r *reconciler) reconcileChildren(ctx context.Context, parent, next *pushv1.ClusterPushSecret) error {
	selected, err := parents.Selected(ctx, r.cluster, &v1.ClusterExternalSecretSpec{NamespaceSelectors: parent.Spec.NamespaceSelectors})
	if err != nil {
		return err
	}
	status, outcomes := &next.Status, parents.Outcomes{}
	status.Inherited = nil
	for namespace := range selected {
		want, inherited := children.PushChild(parent, namespace), parent.Status.Inherited[namespace]
		var isPassedOn bool
		if isPassedOn, outcomes[namespace] = r.applyChild(ctx, parent, want, inherited); !isPassedOn && len(inherited) > 0 {
			if status.Inherited == nil {
				status.Inherited = map[string]pushv1.Inheritance{}
			}
			status.Inherited[namespace] = inherited
		}
	}
	removal := r.removeLeftovers(ctx, parent, outcomes, status)

	status.PushSecretName = parent.ChildName()
	if status.ProvisionedNamespaces, status.FailedNamespaces, err = outcomes.Lists(); err != nil {
		return err
	}
	if failed := status.FailedNamespaces; removal == nil && len(failed) > 0 {
		return fmt.Errorf("one or more namespaces failed, first %s: %s", failed[0].Namespace, failed[0].Reason)
	}
	return removal
}
