package pushsecret

import (
	"context"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	pushv1 "inlay.dev/inlay/api/externalsecrets/v1alpha1"
	"inlay.dev/inlay/internal/kube"
	"inlay.dev/inlay/internal/secrets/children"
	"inlay.dev/inlay/internal/secrets/push"
)

// leaveToSuccessors takes from a deleted PushSecret the entries that another is about to take, and has not claimed yet.
func (p *pass) leaveToSuccessors(ctx context.Context) error {
	parent, err := p.selectingParent(ctx)
	if err != nil {
		return fmt.Errorf("its ClusterPushSecret cannot be read: %w", err)
	}
	if parent != nil {
		child := types.NamespacedName{Namespace: p.ps.Namespace, Name: parent.ChildName()}
		return p.handOver(ctx, p.status.Entries, child, parent, "ClusterPushSecret "+parent.Name+" still selects the namespace")
	}
	var all pushv1.PushSecretList
	if err := p.cluster.GetCache().List(ctx, &all, client.UnsafeDisableDeepCopy); err != nil {
		return err
	}
	// One that Inlay has pushed as it is has claimed all that it wants.
	unsettled := slices.DeleteFunc(slices.Clone(all.Items), func(other pushv1.PushSecret) bool {
		isSettled := push.IsPushed(&other) && other.Status.LastPush != nil && other.Status.Conditions.Ready().Status == metav1.ConditionTrue
		return other.DeletionTimestamp != nil || other.UID == p.ps.UID || isSettled
	})
	for _, entry := range p.status.Entries {
		if other, found := p.namedBy(ctx, entry, unsettled); found {
			if err := p.handOver(ctx, []pushv1.Entry{entry}, other, nil, "PushSecret "+other.String()+" names it too"); err != nil {
				return err
			}
		} else if entry.Restored {
			p.leave(entry, "since its source has not been seen since the PushSecret was restored")
		}
	}
	return nil
}

// selectingParent gives the ClusterPushSecret that will keep a PushSecret in this one's place, or nil.
// It asks the API server, since another controller may serve that kind. A controller for one namespace may not ask.
func (p *pass) selectingParent(ctx context.Context) (*pushv1.ClusterPushSecret, error) {
	owner := metav1.GetControllerOfNoCopy(p.ps)
	if owner == nil || owner.Kind != pushv1.ClusterPushSecretKind || p.cluster.Namespace != "" {
		return nil, nil
	}
	parent, namespace := &pushv1.ClusterPushSecret{}, kube.NamespaceMetadata()
	err := p.cluster.GetAPIReader().Get(ctx, client.ObjectKey{Name: owner.Name}, parent)
	if err == nil {
		err = p.cluster.GetCache().Get(ctx, client.ObjectKey{Name: p.ps.Namespace}, namespace)
	}
	if meta.IsNoMatchError(err) {
		return nil, nil
	} else if err != nil || parent.DeletionTimestamp != nil || namespace.GetDeletionTimestamp() != nil {
		return nil, client.IgnoreNotFound(err)
	}
	selects, err := children.Select(&v1.ClusterExternalSecretSpec{NamespaceSelectors: parent.Spec.NamespaceSelectors})
	if err != nil || !selects(p.ps.Namespace, namespace.GetLabels()) {
		return nil, err
	}
	return parent, nil
}

func (p *pass) namedBy(ctx context.Context, entry pushv1.Entry, others []pushv1.PushSecret) (_ types.NamespacedName, found bool) {
	ref := entry.Store.Reference(p.ps.Namespace)
	// Deleting the entry reports a store that has gone.
	store, err := p.cluster.Store(ctx, ref)
	for i := 0; err == nil && i < len(others); i++ {
		if other := &others[i]; entry.Store.Reference(other.Namespace) == ref && p.pipeline.NamesEntry(ctx, other, store, entry) {
			return client.ObjectKeyFromObject(other), true
		}
	}
	return p.key, false
}
