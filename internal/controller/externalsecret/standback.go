package externalsecret

import (
	"cmp"
	"context"
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/internal/kube"
)

// operatorSlack is how late a refresh by External Secrets Operator may be before that counts as stopped.
const operatorSlack = time.Minute

// sighting is a sync by External Secrets Operator of an ExternalSecret that Inlay serves.
type sighting struct {
	at          time.Time
	syncVersion string
}

// sightingIn tells that controller by its status, which has none of Inlay's fields. On a Secret the two have one field manager.
func sightingIn(change kube.Change) (_ sighting, found bool) {
	before, _ := change.Before.(*v1.ExternalSecret)
	after, _ := change.After.(*v1.ExternalSecret)
	if change.SpecChanged() || before.Status.ObservedGeneration == 0 || after.Status.ObservedGeneration != 0 || len(after.Status.Conditions) == 0 {
		return sighting{}, false
	}
	return sighting{time.Now(), after.SyncVersion()}, true
}

// isOperators is true until External Secrets Operator has missed a refresh, or the ExternalSecret is edited.
func (p *pass) isOperators() (_ bool, until time.Time) {
	seen := p.signals.operator
	interval, _ := p.es.Spec.Interval()
	interval = cmp.Or(interval, time.Hour)
	until = seen.at.Add(interval + min(interval+5*time.Second, operatorSlack))
	return seen.syncVersion == p.syncVersion && p.start.Before(until), until
}

// keepsOperatorsFinalizer reports whether that controller would put its finalizer back. It sets it on the ExternalSecrets of every class.
func (p *pass) keepsOperatorsFinalizer() bool {
	isOperators, _ := p.isOperators()
	return (isOperators || p.options.Class.Required) && controllerutil.ContainsFinalizer(p.es, v1.FinalizerCleanup)
}

// standsBack leaves the target to that controller, since two writers would replace each other's generated values.
func (p *pass) standsBack(ctx context.Context) bool {
	isOperators, until := p.isOperators()
	if !isOperators {
		return false
	}
	message := fmt.Sprintf("External Secrets Operator writes %s too, so Inlay stands back; stop it, or give the store a class with spec.controller, and then set force-sync", p.es.TargetReference())
	if p.status.Conditions.Ready().Message != message {
		p.warnOfConflict(ctx, message)
	}
	p.status.Conditions = p.status.Conditions.WithReady(metav1.ConditionFalse, v1.ReasonOtherController, message)
	p.decision = decision{action: wait, again: until}
	return true
}
