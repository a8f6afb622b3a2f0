package kustomization

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"
	eventv1 "github.com/fluxcd/pkg/apis/event/v1"
	"github.com/fluxcd/pkg/apis/meta"
	"github.com/fluxcd/pkg/runtime/jitter"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apimeta "k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"inlay.dev/inlay/internal/flux/held"
	"inlay.dev/inlay/internal/kube"
)

// statusManager is Flux's. A Kustomization that applies another leaves that manager's finalizer alone.
const statusManager = client.FieldOwner("gotk-kustomize-controller")

// progress tells users what is under way.
func (p *pass) progress(ctx context.Context, format string, args ...any) error {
	p.object.Status.LastAttemptedRevision = p.artifact.Revision
	apimeta.RemoveStatusCondition(&p.object.Status.Conditions, meta.StalledCondition)
	p.stage = fmt.Sprintf(format, args...)
	p.setCondition(meta.ReconcilingCondition, metav1.ConditionTrue, meta.ProgressingReason, p.stage)
	p.setCondition(meta.ReadyCondition, metav1.ConditionUnknown, meta.ProgressingReason, "Reconciliation in progress")
	return p.writeStatus(ctx)
}

// report stores the outcome, and says when to come back.
func (p *pass) report(ctx context.Context, err error) (reconcile.Result, error) {
	if ctx.Err() != nil {
		return reconcile.Result{}, nil //nolint:nilerr // The controller is stopping, which is no fault of the Kustomization.
	}
	// This very reconcile may have scaled kustomize-controller up.
	if cause, is := errors.AsType[servedByFluxError](errors.Join(err, p.checkFluxLeases(ctx))); is {
		return reconcile.Result{}, cause
	}
	p.acknowledgeRequest()
	var next time.Duration
	if err == nil {
		next = p.succeed(ctx)
	} else {
		next = p.fail(ctx, classify(err))
	}
	if err := p.writeStatus(ctx); err != nil {
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	return reconcile.Result{RequeueAfter: next}, nil
}

// reportSuspension keeps a Ready Kustomization current, so that its dependants and a parent that waits for it go on.
func (p *pass) reportSuspension(ctx context.Context) error {
	p.acknowledgeRequest()
	if status := &p.object.Status; apimeta.IsStatusConditionTrue(status.Conditions, meta.ReadyCondition) {
		status.ObservedGeneration = p.object.Generation
	}
	return client.IgnoreNotFound(p.writeStatus(ctx))
}

func (p *pass) acknowledgeRequest() {
	if request, requested := meta.ReconcileAnnotationValue(p.object.Annotations); requested {
		p.object.Status.LastHandledReconcileAt = request
	}
}

func (p *pass) succeed(ctx context.Context) time.Duration {
	status := &p.object.Status
	status.ObservedGeneration = p.object.Generation
	status.LastAppliedRevision, status.LastAppliedOriginRevision = p.artifact.Revision, p.artifact.OriginRevision()
	apimeta.RemoveStatusCondition(&status.Conditions, meta.ReconcilingCondition)
	p.setCondition(meta.ReadyCondition, metav1.ConditionTrue, meta.ReconciliationSucceededReason, "Applied revision: "+p.artifact.Revision)
	p.remember(meta.ReconciliationSucceededReason)

	message := fmt.Sprintf("Reconciliation finished in %s, next run in %s", time.Since(p.start), p.object.Spec.Interval.Duration)
	log.FromContext(ctx).Info(message, "revision", p.artifact.Revision)
	p.informOfSuccess(message)

	p.backoff.Forget(p.key)
	return p.schedule(time.Now().Add(jitter.Percent(float64(p.options.JitterPercent)/100, nil)(p.object.GetRequeueAfter())))
}

func (p *pass) fail(ctx context.Context, f failure) time.Duration {
	status, message := &p.object.Status, f.Error()
	if f.remedy == bySuccessor {
		p.setCondition(meta.ReadyCondition, metav1.ConditionUnknown, f.reason, message)
		if f.reason == meta.HealthCheckCanceledReason {
			p.cluster.Events.Event(p.object, corev1.EventTypeNormal, f.reason, message)
		}
		return 0
	}
	changed := p.setCondition(meta.ReadyCondition, metav1.ConditionFalse, f.reason, message)
	p.remember(f.reason)
	if !slices.Contains([]remedy{bySource, bySourceBackoff, byDependency}, f.remedy) {
		log.FromContext(ctx).Error(f, "reconciliation failed", "reason", f.reason, "revision", p.artifact.Revision)
		p.warn(f.reason, message)
	} else if changed {
		log.FromContext(ctx).Info(message, "reason", f.reason)
	}
	if changed && f.remedy == byDependency {
		// Users' Alerts exclude this Event by Flux's words.
		p.inform(f.reason, fmt.Sprintf("Dependencies do not meet ready condition, retrying in %s", p.options.RequeueDependency))
	}

	if f.remedy == byEdit {
		// With other flags, this same generation could still be served.
		if f.reason != meta.FeatureGateDisabledReason && f.reason != accessDeniedReason {
			status.ObservedGeneration = p.object.Generation
		}
		apimeta.RemoveStatusCondition(&status.Conditions, meta.ReconcilingCondition)
		p.setCondition(meta.StalledCondition, metav1.ConditionTrue, f.reason, message)
		return 0
	}
	apimeta.RemoveStatusCondition(&status.Conditions, meta.StalledCondition)
	p.setCondition(meta.ReconcilingCondition, metav1.ConditionTrue, meta.ProgressingWithRetryReason, cmp.Or(p.stage, message))
	switch retry := p.object.GetRetryInterval(); f.remedy {
	case byDependency:
		return p.options.RequeueDependency
	case byBackoff:
		return min(cmp.Or(retry, p.options.MaxRetryDelay), p.backoff.When(p.key))
	case bySourceBackoff:
		return min(p.options.RequeueDependency, p.backoff.When(p.key))
	default:
		return retry
	}
}

// remember adds to the history, which knows a reconcile by what it built.
func (p *pass) remember(outcome string) {
	if p.digest == "" {
		return
	}
	history, metadata := &p.object.Status.History, p.revisions("")
	if len(*history) > 0 && (*history)[0].Metadata[held.Key] != "" {
		metadata[held.Key] = (*history)[0].Metadata[held.Key]
		delete((*history)[0].Metadata, held.Key)
	}
	history.Upsert(p.digest, time.Now(), time.Since(p.start), outcome, metadata)
}

// revisions is the metadata of a history entry or, with a prefix, of an Event.
func (p *pass) revisions(prefix string) map[string]string {
	metadata := map[string]string{}
	for key, revision := range map[string]string{eventv1.MetaRevisionKey: p.artifact.Revision, eventv1.MetaOriginRevisionKey: p.artifact.OriginRevision()} {
		if revision != "" {
			metadata[prefix+key] = revision
		}
	}
	return metadata
}

func (p *pass) setCondition(kind string, status metav1.ConditionStatus, reason, message string) (changed bool) {
	return apimeta.SetStatusCondition(&p.object.Status.Conditions, metav1.Condition{
		Type: kind, Status: status, Reason: reason, Message: shorten(message), ObservedGeneration: p.object.Generation,
	})
}

func shorten(message string) string {
	if len(message) > kustomizev1.MaxConditionMessageLength {
		message = message[:kustomizev1.MaxConditionMessageLength] + "…"
	}
	return strings.ToValidUTF8(message, "")
}

func (p *pass) writeStatus(ctx context.Context) error {
	if equality.Semantic.DeepEqual(p.stored, &p.object.Status) {
		return nil
	}
	// The answer may hold a newer spec than the one that this reconcile serves.
	answer := &kustomizev1.Kustomization{ObjectMeta: metav1.ObjectMeta{Namespace: p.key.Namespace, Name: p.key.Name, UID: p.object.UID}}
	if err := kube.WriteStatus(ctx, client.WithFieldOwner(p.cluster.GetClient(), string(statusManager)), answer, p.object.Status); err != nil {
		return fmt.Errorf("writing the status: %w", err)
	}
	p.stored = p.object.Status.DeepCopy()
	return nil
}
