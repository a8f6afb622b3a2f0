package externalsecret

import (
	"context"
	"errors"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/internal/kube"
	"inlay.dev/inlay/internal/redact"
	"inlay.dev/inlay/pkg/targets"
)

// needsFinalizer reports whether deleting the ExternalSecret has work for us. Other policies leave it all to the garbage collector,
// and their ExternalSecrets can be deleted while no controller runs.
func needsFinalizer(es *v1.ExternalSecret) bool {
	return es.Spec.Target.Creation() == v1.CreationOwner && es.Spec.Target.Deletion() == v1.DeletionDelete
}

func (p *pass) setFinalizer(ctx context.Context, wanted bool) error {
	if controllerutil.ContainsFinalizer(p.es, v1.FinalizerCleanup) == wanted {
		return nil
	}
	next := p.es.DeepCopy()
	if wanted {
		controllerutil.AddFinalizer(next, v1.FinalizerCleanup)
	} else {
		controllerutil.RemoveFinalizer(next, v1.FinalizerCleanup)
	}
	if err := p.cluster.GetClient().Patch(ctx, next, client.MergeFromWithOptions(p.es, client.MergeFromWithOptimisticLock{})); err != nil {
		return client.IgnoreNotFound(err)
	}
	p.es = next
	p.memory.wrote(next)
	return nil
}

// finalize deletes the target if the policy says so, and lets the ExternalSecret go.
func (p *pass) finalize(ctx context.Context) error {
	// kubectl delete --cascade=orphan asks for the target to stay.
	if needsFinalizer(p.es) && !controllerutil.ContainsFinalizer(p.es, metav1.FinalizerOrphanDependents) {
		for _, ref := range append(p.previousTargets(), p.es.TargetReference()) {
			// Without the right to delete, waiting would hold up a namespace's deletion. The garbage collector has that right.
			if err := p.removeIfControlled(ctx, ref); err != nil && !apierrors.IsForbidden(err) {
				return err
			}
		}
	}
	return p.setFinalizer(ctx, false)
}

// removePrevious deletes an owned target that the spec no longer names, once the new one stands.
func (p *pass) removePrevious(ctx context.Context, read inputs) error {
	if len(read.Data) == 0 && p.es.Spec.Target.Deletion() == v1.DeletionRetain {
		return nil
	}
	if p.es.Spec.Target.Creation() == v1.CreationOwner {
		for _, ref := range p.previousTargets() {
			if err := p.removeIfControlled(ctx, ref); err != nil {
				return err
			}
		}
	}
	p.status.Target, p.status.Binding = &p.target.ref, v1.Binding{}
	if p.target.ref.IsSecret() && p.es.Spec.Target.Creation() != v1.CreationNone {
		p.status.Binding.Name = p.target.ref.Name
	}
	return nil
}

// previousTargets holds the target of the last sync, if that is another object than the present one.
func (p *pass) previousTargets() []v1.TargetReference {
	// External Secrets Operator records only the binding.
	previous := v1.TargetReference{APIVersion: "v1", Kind: v1.SecretKind, Name: p.status.Binding.Name}
	if p.status.Target != nil {
		previous = *p.status.Target
	}
	if previous.Name == "" || objectOf(p.es.Namespace, previous) == targetObject(p.es) {
		return nil
	}
	return []v1.TargetReference{previous}
}

func (p *pass) removeIfControlled(ctx context.Context, ref v1.TargetReference) error {
	if p.options.Guard.check(ref) != nil {
		return nil //nolint:nilerr // a kind that may not be written is not deleted either
	}
	target, err := p.locate(ctx, ref)
	if errors.Is(err, kube.ErrUnknownKind) || errors.Is(err, errClusterScoped) {
		return nil
	} else if err != nil {
		return err
	}
	live, err := target.read(ctx)
	if err != nil {
		return err
	}
	change := targets.PlanRemoval(p.es, live)
	if change.Action != targets.Delete {
		return nil
	}
	if _, err := targets.Commit(ctx, target.client, change); err != nil {
		return fmt.Errorf("spec.target: deleting %s: %w", ref, redact.New(nil, live.Object).Error(err))
	}
	p.announce(change.Action, ref)
	return nil
}
