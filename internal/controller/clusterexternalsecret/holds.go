package clusterexternalsecret

import (
	"context"
	"slices"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/api/generators/v1alpha1"
	"inlay.dev/inlay/internal/secrets/lastsync"
)

// deselect deletes the child of a namespace that is no longer selected, unless that is held.
func (r *reconciler) deselect(ctx context.Context, parent *v1.ClusterExternalSecret, child *v1.ExternalSecret, status *v1.ClusterExternalSecretStatus) error {
	if child.DeletionTimestamp == nil && holdsOnlyCopy(child) {
		confirm := parent.Annotations[v1.AnnotationConfirm]
		status.Confirmed = status.Confirmed.With(confirm)
		if !slices.Contains(parent.Status.HeldNamespaces, child.Namespace) || !parent.Status.Confirmed.IsNew(confirm) {
			status.HeldNamespaces = append(status.HeldNamespaces, child.Namespace)
			return nil
		}
	}
	return r.deleteChild(ctx, parent, child, "its namespace is no longer selected")
}

// holdsOnlyCopy reports whether deleting an ExternalSecret takes along a generated value that nothing would otherwise replace.
func holdsOnlyCopy(child *v1.ExternalSecret) bool {
	spec := child.Spec.WithDefaults()
	interval, _ := spec.RefreshInterval.Or(0)
	refreshes := interval > 0 && spec.RefreshPolicy != v1.RefreshCreatedOnce && spec.RefreshPolicy != v1.RefreshOnChange && !spec.Target.KeepsContent()
	isLeased := child.Status.RenewalTime != nil
	return lastsync.HasTarget(child) && slices.ContainsFunc(spec.DataFrom, func(entry v1.DataFrom) bool {
		if entry.SourceRef == nil || entry.SourceRef.GeneratorRef == nil {
			return false
		}
		generator := entry.SourceRef.GeneratorRef
		return !isReplaceable(generator.Kind, isLeased) && (generator.Keep || !refreshes && spec.Target.Creation() == v1.CreationOwner)
	})
}

// isReplaceable reports whether a kind's values are no loss: they are written in its settings, or end anyway.
func isReplaceable(kind string, isLeased bool) bool {
	switch kind {
	case v1alpha1.FakeKind, v1alpha1.ACRAccessTokenKind, v1alpha1.ECRAuthorizationTokenKind, v1alpha1.GCRAccessTokenKind, v1alpha1.GithubAccessTokenKind, v1alpha1.STSSessionTokenKind:
		return true
	case v1alpha1.VaultDynamicSecretKind, v1alpha1.WebhookKind:
		return isLeased
	}
	return false
}
