package externalsecret

import (
	"context"
	"errors"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/internal/kube"
	"inlay.dev/inlay/internal/redact"
	"inlay.dev/inlay/internal/secrets/pipeline"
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
	if _, err := p.cluster.SetFinalizer(ctx, next, v1.FinalizerCleanup, wanted); err != nil {
		return client.IgnoreNotFound(err)
	}
	p.es = next
	p.memo.wrote(next)
	return nil
}

// finalize deletes the target if the policy says so, and lets the ExternalSecret go.
func (p *pass) finalize(ctx context.Context) error {
	// kubectl delete --cascade=orphan asks for the target to stay.
	if needsFinalizer(p.es) && !controllerutil.ContainsFinalizer(p.es, metav1.FinalizerOrphanDependents) {
		for _, ref := range append(p.earlierTargets(), p.es.TargetReference()) {
			// Without the right to delete, waiting would hold up a namespace's deletion. The garbage collector has that right.
			if err := p.changeIfControlled(ctx, ref, targets.PlanRemoval, "its ExternalSecret is deleted"); err != nil && !apierrors.IsForbidden(err) {
				return err
			}
		}
	}
	return p.setFinalizer(ctx, false)
}

// followPolicy lets go of the target when creationPolicy is no longer Owner, or it would still be collected with the ExternalSecret.
// It reads no store, so it holds under every refresh policy.
func (p *pass) followPolicy(ctx context.Context) error {
	now := p.es.Spec.Target.Creation()
	if p.status.CreationPolicy != v1.CreationOwner || now == v1.CreationOwner || p.status.Target == nil {
		return nil
	}
	if err := p.changeIfControlled(ctx, *p.status.Target, targets.PlanRelease, ""); err != nil {
		return err
	}
	p.status.CreationPolicy = now
	return nil
}

// recordTarget notes that the present target stands, so that an earlier one may go.
func (p *pass) recordTarget() {
	p.status.PreviousTargets = p.earlierTargets()
	p.status.Target, p.status.Binding = &p.target.ref, v1.Binding{}
	if p.target.ref.IsSecret() && p.es.Spec.Target.Creation() != v1.CreationNone {
		p.status.Binding.Name = p.target.ref.Name
	}
}

// earlierTargets are the objects, other than the present target, that the ExternalSecret may still control.
func (p *pass) earlierTargets() []v1.TargetReference {
	// External Secrets Operator records only the binding.
	last := v1.TargetReference{APIVersion: "v1", Kind: v1.SecretKind, Name: p.status.Binding.Name}
	if p.status.Target != nil {
		last = *p.status.Target
	}
	return slices.DeleteFunc(slices.Concat(p.status.PreviousTargets, []v1.TargetReference{last}), func(ref v1.TargetReference) bool {
		return ref.Name == "" || p.isTarget(ref)
	})
}

func (p *pass) isTarget(ref v1.TargetReference) bool {
	return kube.TargetObject(p.es.Namespace, ref) == targetObject(p.es)
}

// removePrevious deletes the owned targets that the spec no longer names. It is apart from the sync, so its retries read no store.
func (p *pass) removePrevious(ctx context.Context) error {
	for len(p.status.PreviousTargets) > 0 {
		if ref := p.status.PreviousTargets[0]; p.es.Spec.Target.Creation() == v1.CreationOwner && !p.isTarget(ref) {
			if err := p.changeIfControlled(ctx, ref, targets.PlanRemoval, "the target is now "+p.target.ref.String()); err != nil {
				return err
			}
		}
		p.status.PreviousTargets = p.status.PreviousTargets[1:]
	}
	return nil
}

// readEarlier gives nil for an object that is gone, or of a kind that is not allowed or no longer served.
func (p *pass) readEarlier(ctx context.Context, ref v1.TargetReference) (*unstructured.Unstructured, *target, error) {
	if p.options.Guard.Check(ref) != nil {
		return nil, nil, nil //nolint:nilerr // a kind that may not be written is not deleted either
	}
	target, err := p.locate(ctx, ref)
	if errors.Is(err, kube.ErrUnknownKind) || errors.Is(err, pipeline.ErrClusterScoped) {
		return nil, nil, nil
	} else if err != nil {
		return nil, nil, err
	}
	live, err := target.read(ctx)
	return live, target, err
}

type planner func(*v1.ExternalSecret, *unstructured.Unstructured) targets.Change

func (p *pass) changeIfControlled(ctx context.Context, ref v1.TargetReference, plan planner, whyDeleted string) error {
	live, target, err := p.readEarlier(ctx, ref)
	if err != nil {
		return err
	}
	change := plan(p.es, live)
	if change.Action == targets.Leave {
		return nil
	}
	if _, err := targets.Commit(ctx, target.client, change); err != nil {
		return fmt.Errorf("spec.target: giving up %s: %w", ref, redact.New(nil, live.Object).Error(err))
	}
	p.announce(ctx, change, ref, whyDeleted, nil)
	return nil
}
