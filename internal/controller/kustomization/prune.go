package kustomization

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/fluxcd/pkg/apis/meta"
	"github.com/fluxcd/pkg/ssa"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"inlay.dev/inlay/internal/flux/apply"
)

func (p *pass) prune(ctx context.Context) error {
	// Health checks can take minutes, and need no files.
	defer func() { p.files = nil }()
	wanted := apply.InventoryOf(p.applied.Objects...)
	var stale []*unstructured.Unstructured
	var err error
	if p.object.Spec.Prune {
		if stale, err = apply.ReadInventory(p.object.Status.Inventory).Without(wanted); err != nil {
			return failed(meta.PruneFailedReason, err)
		}
	}
	if len(stale) > 0 {
		if err := p.mayDelete(ctx); err != nil {
			return err
		}
	}

	holds, moves := p.holds, p.newMoves(ctx, stale)
	pruned, err := p.applier.Prune(ctx, stale, wanted, func(live *unstructured.Unstructured) bool {
		return moves.keep(live) || holds.keep(live, p.leftByVariable(ctx, live) || moves.mayBeWanted(live))
	})
	p.announcePruned(ctx, pruned.Changes)
	moves.announce(ctx)
	wanted.Add(pruned.Remaining()...)
	p.object.Status.Inventory = wanted.Status()
	holds.store(ctx, pruned.Remaining())
	p.rememberNaming(pruned.Remaining())
	p.leaving = slices.Concat(pruned.Terminating, moves.objects)
	return failed(meta.PruneFailedReason, p.redact(err))
}

// mayDelete looks again at what can have changed during a long apply.
func (p *pass) mayDelete(ctx context.Context) error {
	if err := p.checkFluxLeases(ctx); err != nil {
		return err
	}
	going, err := p.crdIsGoing(ctx)
	if going {
		return failure{errors.New("nothing is pruned: the Kustomization CRD is being deleted"), meta.PruneFailedReason, byRetry}
	}
	return err
}

// announcePruned gives Flux's one notification, and an Event for each deletion that no limit drops.
func (p *pass) announcePruned(ctx context.Context, changes ssa.ChangeSet) {
	if len(changes.Entries) == 0 {
		return
	}
	p.logChanges(ctx, changes)
	p.events.notify(event{p.object, p.revisions(metadataPrefix), corev1.EventTypeNormal, meta.ProgressingReason, changes.String()})
	for _, change := range changes.Entries {
		if change.Action == ssa.DeletedAction {
			p.audit(ctx, change.String())
		}
	}
}

// followUp is what is left to do after a successful reconcile, and before the next.
type followUp struct {
	// leaving are the objects of the inventory that are terminating, or that another Kustomization is to take.
	leaving []*unstructured.Unstructured
	due     time.Time
}

// dropGone takes the objects that have gone or got another owner out of the inventory. It deletes nothing and notifies no one.
func (p *pass) dropGone(ctx context.Context, last followUp) (reconcile.Result, error) {
	if err := p.connectForDeletion(ctx); err != nil {
		return reconcile.Result{}, err
	}
	// An object that cannot be read stays, for the next reconcile to report.
	pruned, _ := p.applier.Prune(ctx, last.leaving, apply.InventoryOf(), func(*unstructured.Unstructured) bool { return true })
	p.leaving = pruned.Remaining()
	remaining, known := apply.InventoryOf(p.leaving...), apply.ReadInventory(p.object.Status.Inventory)
	known.Remove(slices.DeleteFunc(last.leaving, remaining.Has)...)
	p.object.Status.Inventory = known.Status()
	if err := p.writeStatus(ctx); err != nil {
		return reconcile.Result{}, err
	}
	return reconcile.Result{RequeueAfter: p.schedule(last.due)}, nil
}

// schedule gives the time until the next reconcile or, while objects are leaving, until the next look at them.
func (p *pass) schedule(due time.Time) time.Duration {
	next := max(time.Until(due), time.Millisecond)
	if len(p.leaving) == 0 {
		p.backoff.Forget(p.key)
		return next
	}
	p.memory.followUp = followUp{p.leaving, due}
	return min(next, p.backoff.When(p.key))
}

// connectForDeletion lets no mistake in the rest of the spec stand in the way.
func (p *pass) connectForDeletion(ctx context.Context) (err error) {
	bare := p.object.DeepCopy()
	bare.Spec.HealthCheckExprs, bare.Spec.Ignore = nil, nil
	if p.policy, err = apply.NewPolicy(bare, p.applyOptions()); err != nil {
		return fmt.Errorf("preparing to prune: %w", err)
	}
	return p.connect(ctx)
}
