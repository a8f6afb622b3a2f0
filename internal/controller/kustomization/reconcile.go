package kustomization

import (
	"context"
	"time"

	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"inlay.dev/inlay/internal/apply"
	"inlay.dev/inlay/internal/artifact"
	"inlay.dev/inlay/internal/build"
)

// pass is one reconcile of one Kustomization.
type pass struct {
	*reconciler
	key   types.NamespacedName
	start time.Time
	// raw is the Kustomization as it was read. In object, the status is the next one.
	raw    *unstructured.Unstructured
	object *kustomizev1.Kustomization
	// stored is the status that the API server has.
	stored *kustomizev1.KustomizationStatus
	// superseded ends once another reconcile has something newer to apply.
	superseded context.Context

	// What the stages leave for those after them.
	policy   *apply.Policy
	artifact artifact.Artifact
	applier  *apply.Applier
	files    *artifact.Tree
	built    build.Result
	digest   string
	applied  apply.Result
	// terminating says that a pruned object is still there.
	terminating bool
}

func (r *reconciler) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	superseded, end := r.running.begin(ctx, request.NamespacedName)
	defer end()
	p := &pass{reconciler: r, key: request.NamespacedName, start: time.Now(), superseded: superseded}
	if err := p.read(ctx); client.IgnoreNotFound(err) != nil {
		return reconcile.Result{}, err
	} else if err != nil || !r.options.Selector.Matches(labels.Set(p.object.Labels)) {
		r.release(p.key)
		return reconcile.Result{}, nil
	}
	r.inputs.Set(p.key, p.references()...)
	r.awaited.Set(p.key)

	if p.object.DeletionTimestamp != nil {
		return p.finalize(ctx)
	}
	if err := p.setFinalizer(ctx, true); err != nil || p.object.Spec.Suspend {
		return reconcile.Result{}, err
	}
	return p.report(ctx, p.run(ctx))
}

func (p *pass) run(ctx context.Context) error {
	for _, stage := range []func(context.Context) error{
		p.admit,
		p.findArtifact,
		p.checkDependencies,
		p.fetch,
		p.build,
		p.connect,
		p.apply,
		p.prune,
	} {
		if err := p.limited(ctx, stage); err != nil {
			return err
		}
	}
	return p.checkHealth(ctx)
}

func (p *pass) limited(ctx context.Context, stage func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, p.object.GetTimeout())
	defer cancel()
	return stage(ctx)
}

// read goes past the cache: an inventory that is out of date would forget objects.
func (p *pass) read(ctx context.Context) error {
	p.raw, p.object = empty(kustomizationKind), &kustomizev1.Kustomization{}
	if err := p.cluster.GetAPIReader().Get(ctx, p.key, p.raw); err != nil {
		return err
	}
	err := runtime.DefaultUnstructuredConverter.FromUnstructured(p.raw.Object, p.object)
	p.stored = p.object.Status.DeepCopy()
	return err
}

// release drops what is kept for a Kustomization that is gone, or is another controller's.
func (r *reconciler) release(key types.NamespacedName) {
	r.inputs.Set(key)
	r.awaited.Set(key)
	r.backoff.Forget(key)
	r.lastApplies.Delete(key)
}
