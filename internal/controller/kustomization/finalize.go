package kustomization

import (
	"context"
	"fmt"
	"slices"
	"time"

	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"
	"github.com/fluxcd/pkg/apis/meta"
	"github.com/fluxcd/pkg/ssa/utils"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/internal/flux/apply"
	"inlay.dev/inlay/internal/flux/artifact"
)

// terminationPoll is the time between two looks at the objects that a deleted Kustomization waits for.
const terminationPoll = time.Second

func (p *pass) finalize(ctx context.Context) (reconcile.Result, error) {
	if !controllerutil.ContainsFinalizer(p.object, kustomizev1.KustomizationFinalizer) {
		return reconcile.Result{}, nil
	}
	if deletesObjects(p.object) {
		p.artifact.Revision = p.object.Status.LastAppliedRevision
		if err := p.deleteObjects(ctx); err != nil {
			return p.report(ctx, failure{err, meta.PruneFailedReason, byBackoff})
		}
	}
	if len(p.leaving) > 0 {
		// Coming back holds no worker, and the deadline survives a restart.
		return reconcile.Result{RequeueAfter: terminationPoll}, p.writeStatus(ctx)
	}
	return reconcile.Result{}, client.IgnoreNotFound(p.setFinalizer(ctx, false))
}

// deletesObjects is false for a suspended Kustomization, as in Flux: people suspend one in order to delete it alone.
func deletesObjects(object *kustomizev1.Kustomization) bool {
	if object.Spec.Suspend || object.Status.Inventory == nil || len(object.Status.Inventory.Entries) == 0 {
		return false
	}
	switch object.GetDeletionPolicy() {
	case kustomizev1.DeletionPolicyMirrorPrune:
		return object.Spec.Prune
	case kustomizev1.DeletionPolicyDelete, kustomizev1.DeletionPolicyWaitForTermination:
		return true
	}
	return false
}

func (p *pass) deleteObjects(ctx context.Context) error {
	objects, err := apply.ReadInventory(p.object.Status.Inventory).Without(apply.InventoryOf())
	if err != nil {
		return err
	}
	if cause, err := p.reasonToOrphan(ctx); err != nil {
		return err
	} else if cause != "" {
		p.giveUp(ctx, fmt.Errorf("%s, so these objects stay:\n%s", cause, utils.FmtUnstructuredList(objects)))
		return nil
	}
	if err := p.connectForDeletion(ctx); err != nil {
		return err
	}
	// A renamed Kustomization's objects are wanted at the source's present revision. With the source gone, no one wants any.
	hasArtifact := p.findArtifact(ctx) == nil
	holds, moves := p.newHolds(), p.newMoves(ctx, objects)
	pruned, err := p.applier.Prune(ctx, objects, apply.InventoryOf(), func(live *unstructured.Unstructured) bool {
		return (hasArtifact && moves.keep(live)) || holds.keep(live, hasArtifact && moves.mayBeWanted(live))
	})
	p.artifact = artifact.Artifact{Revision: p.object.Status.LastAppliedRevision}
	p.announcePruned(ctx, pruned.Changes)
	moves.announce(ctx)
	if len(holds.waiting) > 0 {
		p.giveUp(ctx, fmt.Errorf("these objects were held, and stay:\n%s", utils.FmtUnstructuredList(holds.waiting)))
	}
	p.object.Status.Inventory = apply.InventoryOf(slices.Concat(pruned.Terminating, pruned.Failed)...).Status()

	switch left := utils.FmtUnstructuredList(pruned.Terminating); {
	case err != nil:
		return p.redact(err)
	case len(pruned.Terminating) == 0 || p.object.GetDeletionPolicy() != kustomizev1.DeletionPolicyWaitForTermination:
	case time.Since(p.object.DeletionTimestamp.Time) > p.timeout():
		p.giveUp(ctx, fmt.Errorf("these objects are still terminating after %s:\n%s", p.timeout(), left))
	default:
		p.leaving = pruned.Terminating
		p.setCondition(meta.ReadyCondition, metav1.ConditionUnknown, meta.ProgressingReason, "Waiting for the termination of:\n"+left)
	}
	return nil
}

// reasonToOrphan is empty if the objects are to be deleted.
func (p *pass) reasonToOrphan(ctx context.Context) (string, error) {
	if going, err := p.crdIsGoing(ctx); going || err != nil {
		return "the Kustomization CRD is being deleted", err
	}
	if p.serviceAccount() == "" {
		return "", nil
	}
	// Its bindings may outlast it, but to delete a tenant's ServiceAccount first is how Flux's users keep the tenant's objects.
	_, err := p.cluster.Object(ctx, p.local(v1.ServiceAccountKind, p.serviceAccount()))
	if apierrors.IsNotFound(err) {
		return fmt.Sprintf("ServiceAccount %s no longer exists", p.serviceAccount()), nil
	}
	return "", err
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
