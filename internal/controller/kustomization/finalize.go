package kustomization

import (
	"context"
	"fmt"
	"time"

	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"
	"github.com/fluxcd/pkg/apis/meta"
	"github.com/fluxcd/pkg/ssa/utils"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/internal/apply"
	"inlay.dev/inlay/internal/inventory"
	"inlay.dev/inlay/internal/redact"
)

// terminationPoll is the time between two looks at the objects that a deleted Kustomization waits for.
const terminationPoll = time.Second

func (p *pass) finalize(ctx context.Context) (reconcile.Result, error) {
	if !controllerutil.ContainsFinalizer(p.object, kustomizev1.KustomizationFinalizer) {
		return reconcile.Result{}, nil
	}
	if p.deletesObjects() {
		p.artifact.Revision = p.object.Status.LastAppliedRevision
		if err := p.limited(ctx, p.deleteObjects); err != nil {
			return p.report(ctx, failure{err, meta.PruneFailedReason, byBackoff})
		}
	}
	if p.terminating {
		// Coming back holds no worker, and the deadline survives a restart.
		return reconcile.Result{RequeueAfter: terminationPoll}, p.writeStatus(ctx)
	}
	return reconcile.Result{}, client.IgnoreNotFound(p.setFinalizer(ctx, false))
}

// deletesObjects is false for a suspended Kustomization, as in Flux: people suspend one in order to delete it alone.
func (p *pass) deletesObjects() bool {
	if p.object.Spec.Suspend || p.object.Status.Inventory == nil || len(p.object.Status.Inventory.Entries) == 0 {
		return false
	}
	switch p.object.GetDeletionPolicy() {
	case kustomizev1.DeletionPolicyMirrorPrune:
		return p.object.Spec.Prune
	case kustomizev1.DeletionPolicyDelete, kustomizev1.DeletionPolicyWaitForTermination:
		return true
	}
	return false
}

func (p *pass) deleteObjects(ctx context.Context) error {
	objects, err := inventory.Read(p.object.Status.Inventory).Without(inventory.Of())
	if err != nil {
		return err
	}
	// A mistake in the rest of the spec must not stand in the way.
	if p.policy, err = apply.NewPolicy(&kustomizev1.Kustomization{ObjectMeta: p.object.ObjectMeta}, p.applyOptions()); err != nil {
		return err
	}
	if err := p.connect(ctx); err != nil {
		return err
	}
	pruned, err := p.applier.Prune(ctx, objects, inventory.Of())
	p.announce(ctx, pruned.Changes)
	p.object.Status.Inventory = inventory.Of(pruned.Remaining...).Status()
	left := utils.FmtUnstructuredList(pruned.Remaining)

	switch {
	case err != nil && p.lostServiceAccount(ctx):
		// To insist would keep the namespace from ever being deleted.
		p.giveUp(ctx, fmt.Errorf("ServiceAccount %s no longer exists, so these objects stay:\n%s", p.serviceAccount(), left))
	case err != nil:
		// Nothing was built, so no value is at hand to search for; a webhook can still quote one.
		return redact.New(nil).Error(err)
	case len(pruned.Remaining) == 0 || p.object.GetDeletionPolicy() != kustomizev1.DeletionPolicyWaitForTermination:
	case time.Since(p.object.DeletionTimestamp.Time) > p.patience():
		p.giveUp(ctx, fmt.Errorf("these objects are still terminating after %s:\n%s", p.patience(), left))
	default:
		p.terminating = true
		p.setCondition(meta.ReadyCondition, metav1.ConditionUnknown, meta.ProgressingReason, "Waiting for the termination of:\n"+left)
	}
	return nil
}

func (p *pass) lostServiceAccount(ctx context.Context) bool {
	if p.object.Spec.KubeConfig != nil || p.serviceAccount() == "" {
		return false
	}
	_, err := p.cluster.Object(ctx, p.local(v1.ServiceAccountKind, p.serviceAccount()))
	return apierrors.IsNotFound(err)
}

func (p *pass) giveUp(ctx context.Context, cause error) {
	log.FromContext(ctx).Error(cause, "letting the Kustomization go")
	p.warn(meta.PruneFailedReason, cause.Error())
}

func (p *pass) setFinalizer(ctx context.Context, wanted bool) error {
	change := controllerutil.RemoveFinalizer
	if wanted {
		change = controllerutil.AddFinalizer
	}
	changed := p.raw.DeepCopy()
	if !change(changed, kustomizev1.KustomizationFinalizer) {
		return nil
	}
	return p.cluster.GetClient().Patch(ctx, changed, client.MergeFromWithOptions(p.raw, client.MergeFromWithOptimisticLock{}), statusManager)
}
