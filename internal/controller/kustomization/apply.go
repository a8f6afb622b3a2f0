package kustomization

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/fluxcd/pkg/apis/meta"
	"github.com/fluxcd/pkg/ssa"
	"github.com/fluxcd/pkg/ssa/utils"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"inlay.dev/inlay/internal/flux/apply"
)

// apply stores each object in the inventory before it creates it, so that a crash orphans nothing.
// One that others made gets there only once all have been applied: reverting a commit that failed must not delete it.
func (p *pass) apply(ctx context.Context) (err error) {
	if err := p.progress(ctx, "Detecting drift for revision %s with a timeout of %s", p.artifact.Revision, p.timeout()); err != nil {
		return err
	}
	p.applier.Trusted, p.applier.Superseded = p.trusted(), p.newer.revision.Done()
	if p.onlyVariablesChanged(ctx) {
		p.applier.Protected = holdsData
	}
	p.holds = p.newHolds()
	p.applier.Postponed = func(live, object *unstructured.Unstructured) bool { return p.holds.keepPlacement(ctx, live, object) }
	known := apply.ReadInventory(p.object.Status.Inventory)
	var unrecorded error
	// Apply sorts its argument, and the build's names follow the build's order.
	p.applied, err = p.applier.Apply(ctx, slices.Clone(p.built.Objects), func(created, foreign []*unstructured.Unstructured) error {
		if added, removed := known.Add(created...), known.Remove(foreign...); added || removed {
			p.object.Status.Inventory = known.Status()
			unrecorded = p.writeStatus(ctx)
		}
		return unrecorded
	})
	p.memory.applied = lastApply{p.object.Generation, p.digest, p.applied.Unchanged}
	for _, object := range p.applied.Deleted {
		p.audit(ctx, p.built.Mask(utils.FmtUnstructured(object))+" deleted, to be created again with another immutable field")
	}
	p.logChanges(ctx, p.applied.Changes)
	changes := p.applied.Changes.String()

	switch {
	case err != nil && unrecorded == nil && !errors.Is(err, apply.ErrSuperseded):
		// As in Flux, one notification has the failure and what was applied before it.
		if err = p.redact(err); changes != "" {
			err = fmt.Errorf("%w\n%s", err, changes)
		}
		return failed(meta.ReconciliationFailedReason, err)
	case changes != "":
		p.inform(meta.ProgressingReason, changes)
	}
	if errors.Is(err, apply.ErrSuperseded) {
		return failure{err, meta.ProgressingReason, bySuccessor}
	}
	return err
}

type lastApply struct {
	generation int64
	digest     string
	unchanged  apply.Unchanged
}

// trusted speeds a new build on its way. A reconcile with nothing new is there to find drift, and tries every object.
func (p *pass) trusted() apply.Unchanged {
	if last := p.memory.applied; last.generation == p.object.Generation && last.digest != p.digest {
		return last.unchanged
	}
	return nil
}

func (p *pass) redact(err error) error {
	refusal, _ := errors.AsType[apply.ObjectError](err)
	return p.built.Redact(err, refusal.Live...)
}

// logChanges first takes the secret variables out of the names in changes.
func (p *pass) logChanges(ctx context.Context, changes ssa.ChangeSet) {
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
}
