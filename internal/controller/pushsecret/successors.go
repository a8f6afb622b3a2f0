package pushsecret

import (
	"context"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	pushv1 "inlay.dev/inlay/api/externalsecrets/v1alpha1"
	"inlay.dev/inlay/internal/kube"
	"inlay.dev/inlay/internal/secrets/children"
	"inlay.dev/inlay/internal/secrets/push"
)

// leaveToSuccessors takes from a deleted PushSecret the entries that another is about to take, and has not claimed yet.
func (p *pass) leaveToSuccessors(ctx context.Context) error {
	if err := p.leaveToParents(ctx); err != nil {
		return err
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
		if i := slices.IndexFunc(unsettled, func(other pushv1.PushSecret) bool { return p.names(ctx, &other, entry) }); i >= 0 {
			other := client.ObjectKeyFromObject(&unsettled[i])
			if err := p.handOver(ctx, []pushv1.Entry{entry}, other, nil, "PushSecret "+other.String()+" names it too"); err != nil {
				return err
			}
		} else if entry.Restored {
			p.leave(entry, "since its source has not been seen since the PushSecret was restored")
		}
	}
	return nil
}

// leaveToParents hands over all entries if the PushSecret's own parent will make another, and otherwise those that the child of any would name.
func (p *pass) leaveToParents(ctx context.Context) error {
	parents, err := p.selectingParents(ctx)
	if err != nil {
		return fmt.Errorf("the ClusterPushSecrets cannot be read: %w", err)
	}
	for i := range parents {
		parent, entries := &parents[i], slices.Clone(p.status.Entries)
		child := children.PushChild(parent, p.ps.Namespace)
		if owner := metav1.GetControllerOfNoCopy(p.ps); owner == nil || owner.Kind != pushv1.ClusterPushSecretKind || owner.Name != parent.Name {
			entries = slices.DeleteFunc(entries, func(entry pushv1.Entry) bool { return !p.names(ctx, child, entry) })
		}
		if err := p.handOver(ctx, entries, client.ObjectKeyFromObject(child), parent, "ClusterPushSecret "+parent.Name+" still selects the namespace"); err != nil {
			return err
		}
	}
	return nil
}

// selectingParents gives the ClusterPushSecrets that keep a PushSecret in this one's namespace.
// It asks the API server, since another controller may serve that kind. A controller for one namespace may not ask.
func (p *pass) selectingParents(ctx context.Context) ([]pushv1.ClusterPushSecret, error) {
	if p.cluster.Namespace != "" {
		return nil, nil
	}
	all, namespace := &pushv1.ClusterPushSecretList{}, kube.NamespaceMetadata()
	err := p.cluster.GetAPIReader().List(ctx, all)
	if err == nil {
		err = p.cluster.GetCache().Get(ctx, client.ObjectKey{Name: p.ps.Namespace}, namespace)
	}
	if meta.IsNoMatchError(err) {
		return nil, nil
	} else if err != nil || namespace.GetDeletionTimestamp() != nil {
		return nil, client.IgnoreNotFound(err)
	}
	return slices.DeleteFunc(all.Items, func(parent pushv1.ClusterPushSecret) bool {
		// An invalid selector may be meant to select it.
		selects, err := children.Select(&v1.ClusterExternalSecretSpec{NamespaceSelectors: parent.Spec.NamespaceSelectors})
		return parent.DeletionTimestamp != nil || err == nil && !selects(p.ps.Namespace, namespace.GetLabels())
	}), nil
}

// names reports whether another PushSecret's spec would write an entry. A store that does not exist may be a slip for the entry's.
func (p *pass) names(ctx context.Context, other *pushv1.PushSecret, entry pushv1.Entry) bool {
	ref := entry.Store.Reference(p.ps.Namespace)
	// Deleting the entry reports a store that has gone.
	store, err := p.cluster.Store(ctx, ref)
	if err != nil || entry.Store.Reference(other.Namespace) != ref {
		return false
	}
	if other.Namespace == p.ps.Namespace && slices.ContainsFunc(other.Spec.SecretStoreRefs, func(named pushv1.StoreRef) bool {
		_, err := p.cluster.Store(ctx, named.Reference(other.Namespace))
		return named.Name != "" && err != nil
	}) {
		other = other.DeepCopy()
		other.Spec.SecretStoreRefs = []pushv1.StoreRef{{Kind: ref.Kind, Name: ref.Name}}
	}
	return p.pipeline.NamesEntry(ctx, other, store, entry)
}
