package externalsecret

import (
	"context"

	corev1 "k8s.io/api/core/v1"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/internal/secrets/values"
)

func keptReference(es *v1.ExternalSecret, ref v1.GeneratorRef) v1.ObjectReference {
	return v1.ObjectReference{Kind: v1.SecretKind, Namespace: es.Namespace, Name: keptName(es, ref)}
}

// checkKept has a kept Secret that is gone made again while the target still has its values.
// That takes a sync, so where the refresh policy allows no read of a store, it only warns.
func (p *pass) checkKept(ctx context.Context) (drift, error) {
	gone, err := p.missingKept(ctx)
	if err == nil && gone != "" && p.live == nil {
		err = p.inspectTarget(ctx)
	}
	switch {
	case err != nil || gone == "" || !p.live.intact:
		p.attempts.warnedOfKept = false
	case p.schedule.Interval > 0:
		p.status.SyncPending = true
	case len(values.StoreRefs(&p.es.Spec)) == 0 && !p.edits.Any:
		return damaged, nil
	case !p.attempts.warnedOfKept:
		p.attempts.warnedOfKept = true
		p.cluster.Events.Eventf(p.es, corev1.EventTypeWarning, v1.EventKeptSecretMissing,
			"Secret %s is gone, so only the target has its generated values; the next sync makes it again", gone)
	}
	return noDrift, err
}

// missingKept names one that the last sync has left.
func (p *pass) missingKept(ctx context.Context) (string, error) {
	if p.history.of != p.es || !p.history.wroteTarget() {
		return "", nil
	}
	for _, source := range generatedSources(p.es) {
		before := p.history.generated(source.name)
		if !source.ref.Keep || before == nil || !before.Kept || p.cluster.Version(ctx, keptReference(p.es, source.ref)) != "" {
			continue
		}
		// The cache may be behind its creation.
		if kept, err := p.keptBy(ctx, p.es, source.ref); err != nil || kept.secret.UID == "" {
			return keptName(p.es, source.ref), err
		}
	}
	return "", nil
}
