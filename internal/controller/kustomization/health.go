package kustomization

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/fluxcd/pkg/apis/meta"
	apimeta "k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"inlay.dev/inlay/internal/flux/apply"
)

func (p *pass) checkHealth(ctx context.Context) error {
	spec, conditions := &p.object.Spec, &p.object.Status.Conditions
	if (spec.Wait && len(p.applied.Managed) == 0) || (!spec.Wait && len(spec.HealthChecks) == 0) {
		apimeta.RemoveStatusCondition(conditions, meta.HealthyCondition)
		return nil
	}
	notifies := !apimeta.IsStatusConditionTrue(*conditions, meta.HealthyCondition) ||
		(len(p.applied.Changes.Entries) > 0 && p.artifact.Revision != p.object.Status.LastAppliedRevision)
	running := fmt.Sprintf("Running health checks for revision %s with a timeout of %s", p.artifact.Revision, p.timeout())
	p.setCondition(meta.HealthyCondition, metav1.ConditionUnknown, meta.ProgressingReason, running)
	if err := p.progress(ctx, "%s", running); err != nil {
		return err
	}

	start := time.Now()
	err := p.applier.AwaitHealth(ctx, p.applied.Managed, p.newer.health.Done())
	took := time.Since(start).Round(time.Millisecond)
	if errors.Is(err, apply.ErrSuperseded) {
		//nolint:staticcheck // Users' Alerts match Flux's words.
		return failure{fmt.Errorf("Health checks canceled: %w", err), meta.HealthCheckCanceledReason, bySuccessor}
	} else if err != nil {
		err = fmt.Errorf("health check failed after %s: %w", took, p.redact(err))
		p.setCondition(meta.HealthyCondition, metav1.ConditionFalse, meta.HealthCheckFailedReason, err.Error())
		return failed(meta.HealthCheckFailedReason, err)
	}
	passed := fmt.Sprintf("Health check passed in %s", took)
	p.setCondition(meta.HealthyCondition, metav1.ConditionTrue, meta.SucceededReason, passed)
	if notifies {
		p.inform(meta.ProgressingReason, passed)
	}
	return nil
}
