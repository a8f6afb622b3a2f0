package kustomization

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"time"

	"github.com/fluxcd/pkg/apis/meta"
	"github.com/fluxcd/pkg/ssa"
	apimeta "k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"inlay.dev/inlay/internal/apply"
	"inlay.dev/inlay/internal/inventory"
)

var quoted = regexp.MustCompile(`"[^"]*"`)

// apply stores each new object in the inventory before it writes it, so that a crash orphans nothing.
func (p *pass) apply(ctx context.Context) (err error) {
	if err := p.progress(ctx, "Detecting drift for revision %s with a timeout of %s", p.artifact.Revision, p.object.GetTimeout()); err != nil {
		return err
	}
	p.applier.Trusted = p.trusted()
	known := inventory.Read(p.object.Status.Inventory)
	var unrecorded error
	p.applied, err = p.applier.Apply(ctx, p.built.Objects, func(coming []*unstructured.Unstructured) error {
		if known.Add(coming...) {
			p.object.Status.Inventory = known.Status()
			unrecorded = p.writeStatus(ctx)
		}
		return unrecorded
	})
	p.lastApplies.Store(p.key, lastApply{p.object.UID, p.object.Generation, p.digest, p.applied.Settled})
	p.announce(ctx, p.applied.Changes)
	if unrecorded != nil {
		return unrecorded
	}
	return failed(meta.ReconciliationFailedReason, p.redact(err))
}

type lastApply struct {
	uid        types.UID
	generation int64
	digest     string
	settled    apply.Settled
}

// trusted speeds a new build on its way. A reconcile with nothing new is there to find drift, and tries every object.
func (p *pass) trusted() apply.Settled {
	stored, _ := p.lastApplies.Load(p.key)
	if last, _ := stored.(lastApply); last.uid == p.object.UID && last.generation == p.object.Generation && last.digest != p.digest {
		return last.settled
	}
	return nil
}

func (p *pass) prune(ctx context.Context) error {
	wanted := inventory.Of(p.applied.Objects...)
	var err error
	if p.object.Spec.Prune {
		stale, unreadable := inventory.Read(p.object.Status.Inventory).Without(wanted)
		if unreadable != nil {
			return failed(meta.PruneFailedReason, unreadable)
		}
		pruned, undeleted := p.applier.Prune(ctx, stale, wanted)
		p.announce(ctx, pruned.Changes)
		wanted.Add(pruned.Remaining...)
		p.terminating, err = len(pruned.Remaining) > 0, undeleted
	}
	p.object.Status.Inventory = wanted.Status()
	return failed(meta.PruneFailedReason, p.redact(err))
}

func (p *pass) checkHealth(ctx context.Context) error {
	spec, conditions := &p.object.Spec, &p.object.Status.Conditions
	if !spec.Wait && len(spec.HealthChecks) == 0 {
		apimeta.RemoveStatusCondition(conditions, meta.HealthyCondition)
		return nil
	}
	news := !apimeta.IsStatusConditionTrue(*conditions, meta.HealthyCondition) || len(p.applied.Changes.Entries) > 0 ||
		p.artifact.Revision != p.object.Status.LastAppliedRevision
	running := fmt.Sprintf("Running health checks for revision %s with a timeout of %s", p.artifact.Revision, p.patience())
	p.setCondition(meta.HealthyCondition, metav1.ConditionUnknown, meta.ProgressingReason, running)
	if err := p.progress(ctx, "%s", running); err != nil {
		return err
	}

	start := time.Now()
	err := p.applier.AwaitHealth(p.superseded, p.applied.Managed, p.patience())
	took := time.Since(start).Round(time.Millisecond)
	if err != nil && p.superseded.Err() != nil {
		return failure{errors.New("health checks canceled: there is something newer to apply"), meta.HealthCheckCanceledReason, bySuccessor}
	} else if err != nil {
		err = fmt.Errorf("health check failed after %s: %w", took, p.redact(err))
		p.setCondition(meta.HealthyCondition, metav1.ConditionFalse, meta.HealthCheckFailedReason, err.Error())
		return failed(meta.HealthCheckFailedReason, err)
	}
	passed := fmt.Sprintf("Health check passed in %s", took)
	p.setCondition(meta.HealthyCondition, metav1.ConditionTrue, meta.SucceededReason, passed)
	if news {
		p.inform(meta.ProgressingReason, passed)
	}
	return nil
}

// patience is how long to wait for other controllers. It is spec.timeout even below the 30 s that the controller's own work gets.
func (p *pass) patience() time.Duration {
	if timeout := p.object.Spec.Timeout; timeout != nil && timeout.Duration > 0 {
		return timeout.Duration
	}
	return p.object.GetTimeout()
}

// redact also looks at the names that the API server quotes: here, unlike in an ExternalSecret's target, a value can be part of a name.
func (p *pass) redact(err error) error {
	if err == nil {
		return nil
	}
	return errors.New(quoted.ReplaceAllStringFunc(p.built.Redact(err).Error(), p.built.Mask))
}

func (p *pass) announce(ctx context.Context, changes ssa.ChangeSet) {
	if len(changes.Entries) == 0 {
		return
	}
	for i := range changes.Entries {
		changes.Entries[i].Subject = p.built.Mask(changes.Entries[i].Subject)
	}
	var output any = changes.ToMap()
	if p.options.Gates.GroupChangeLog {
		output = changes.ToGroupedMap()
	}
	log.FromContext(ctx).Info("changed objects", "output", output, "revision", p.artifact.Revision)
	p.inform(meta.ProgressingReason, changes.String())
}
