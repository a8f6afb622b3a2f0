package kustomization

import (
	"context"
	"errors"
	"time"

	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"inlay.dev/inlay/internal/flux/apply"
	"inlay.dev/inlay/internal/flux/artifact"
	"inlay.dev/inlay/internal/flux/build"
	"inlay.dev/inlay/internal/flux/held"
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
	memory *memory
	newer  newer
	// buildsOnly marks a pass that only builds, for another Kustomization's prune.
	buildsOnly    bool
	leasesChecked time.Time
	// stage is the message of the Reconciling condition.
	stage string

	// What the stages leave for those after them.
	policy         *apply.Policy
	artifact       artifact.Artifact
	applier        *apply.Applier
	files          *artifact.Tree
	variableValues map[string]string
	built          build.Result
	digest         string
	applied        apply.Result
	holds          *holds
	// leaving are the objects that are terminating, or that another Kustomization is to take.
	leaving []*unstructured.Unstructured
}

// memory is what one reconcile of a Kustomization leaves for the next. Without it they are slower or more cautious, and no less right.
type memory struct {
	uid      types.UID
	applied  lastApply
	followUp followUp
	// namings has an entry for each object that holds data, by its inventory ID.
	namings         map[string]naming
	standbyReported time.Time
}

func (r *reconciler) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	signals, woken, end := r.running.begin(ctx, request.NamespacedName)
	defer end()
	p := &pass{reconciler: r, key: request.NamespacedName, start: time.Now(), newer: signals}
	if err := p.read(ctx); client.IgnoreNotFound(err) != nil {
		// The retry must not pass for a timer's.
		r.running.wake(p.key, endsNoWait)
		return reconcile.Result{}, err
	} else if err != nil || !r.options.Selector.Matches(labels.Set(p.object.Labels)) {
		r.release(p.key)
		return reconcile.Result{}, nil
	}
	p.recall()
	result, err := p.serve(ctx, woken)
	if cause, is := errors.AsType[servedByFluxError](err); is {
		return p.standBy(ctx, cause), nil
	}
	return result, err
}

func (p *pass) serve(ctx context.Context, woken bool) (reconcile.Result, error) {
	last := p.memory.followUp
	p.memory.followUp = followUp{}
	if err := p.checkFluxLeases(ctx); err != nil {
		return reconcile.Result{}, err
	}
	p.memory.standbyReported = time.Time{}
	if !woken && p.start.Before(last.due) {
		return p.dropGone(ctx, last)
	}
	defer p.metrics.flux.RecordDuration(subject(p.key), p.start)
	p.inputs.Set(p.key, p.references()...)
	p.awaited.Set(p.key)

	if p.object.DeletionTimestamp != nil {
		return p.finalize(ctx)
	}
	if err := p.setFinalizer(ctx, true); err != nil {
		return reconcile.Result{}, err
	}
	if p.object.Spec.Suspend {
		return reconcile.Result{}, p.reportSuspension(ctx)
	}
	return p.report(ctx, p.run(ctx))
}

// run gives a stage no deadline of its own, as in Flux: what is slow but moves must finish. Each request and each wait has one.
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
		p.checkHealth,
	} {
		if err := stage(ctx); err != nil {
			return err
		}
	}
	return nil
}

// timeout is spec.timeout or, by default, somewhat less than the interval.
func (p *pass) timeout() time.Duration {
	if given := p.object.Spec.Timeout; given != nil {
		return max(given.Duration, p.options.MinTimeout)
	}
	return p.object.GetTimeout()
}

func (p *pass) recall() {
	stored, _ := p.memories.LoadOrStore(p.key, &memory{})
	if p.memory = stored.(*memory); p.memory.uid != p.object.UID {
		*p.memory = memory{uid: p.object.UID}
		p.metrics.setHeld(p.key, len(held.Stored(&p.object.Status).Objects))
	}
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
	r.readings.forget(key)
	r.memories.Delete(key)
	r.metrics.forget(key)
}
