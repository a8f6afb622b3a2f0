package externalsecret

import (
	"context"

	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/internal/secrets/suspension"
)

// suspensionOf gives nil unless the ExternalSecret or one of its stores is suspended.
func (r *reconciler) suspensionOf(ctx context.Context, es *v1.ExternalSecret) *v1.Condition {
	return suspension.Find(es, r.storesOf(ctx, es)...)
}

// followSuspension reports whether nothing may be read or written.
func (p *pass) followSuspension(ctx context.Context) bool {
	found := p.suspensionOf(ctx, p.es)
	if p.isSuspended = found != nil; p.isSuspended {
		p.setSuspended(found)
		p.decision = decision{action: wait}
	} else if p.status.Conditions.Of(v1.ConditionSuspended).Reason != v1.ReasonRolledBack {
		p.setSuspended(nil)
	}
	return p.isSuspended
}

func (p *pass) setSuspended(found *v1.Condition) {
	p.status.Conditions = suspension.Set(p.cluster.Events, p.es, p.status.Conditions, found)
}

// isStopped reports whether a user has asked for a suspension or a rollback since this reconcile began. What it read may be the very reason.
func (p *pass) isStopped(ctx context.Context) bool {
	now := &v1.ExternalSecret{}
	if p.cluster.GetCache().Get(ctx, p.key, now, client.UnsafeDisableDeepCopy) != nil {
		return false
	}
	return p.suspensionOf(ctx, now) != nil || now.Annotations[v1.AnnotationRollback] != p.es.Annotations[v1.AnnotationRollback]
}
