package rollout

import (
	"context"
	"errors"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"inlay.dev/inlay/internal/kube"
	"inlay.dev/inlay/internal/kube/fingerprint"
)

// pass is one reconcile of a namespace.
type pass struct {
	*reconciler
	namespace string
	// objects are the marked ones, from the cache, by objectID.
	objects map[string]object
	key     fingerprint.Key
	// saved is the state as it is stored, and state what the pass has made of it.
	saved, state *namespaceState
}

type object struct {
	kind string
	*metav1.ObjectMeta
}

func (r *reconciler) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	objects, err := r.markedObjects(ctx, request.Namespace)
	if err != nil {
		return reconcile.Result{}, err
	}
	wait, baselines := r.activity.remainingWait(request.Namespace, r.sourcesAhead(ctx, objects))
	p := &pass{reconciler: r, namespace: request.Namespace, objects: objects}
	if err := p.open(ctx); err != nil {
		return reconcile.Result{}, err
	}
	// An object with no record does not wait: until it is saved, a crash would lose the next change.
	if err := p.recordNew(ctx, baselines); err != nil {
		return reconcile.Result{}, err
	}
	if wait > 0 {
		return reconcile.Result{RequeueAfter: wait}, nil
	}

	changes, err := p.findChanges(ctx)
	if err != nil {
		return reconcile.Result{}, err
	}
	expiry, err := p.dropOldRecords(ctx)
	if err == nil {
		err = p.restartFor(ctx, changes)
	}
	if err != nil {
		return reconcile.Result{}, err
	}
	return reconcile.Result{RequeueAfter: expiry}, nil
}

func (r *reconciler) markedObjects(ctx context.Context, namespace string) (map[string]object, error) {
	objects := map[string]object{}
	for _, kind := range kube.KeyValueKinds {
		listed, err := r.cluster.CachedMetadata(ctx, kind, client.InNamespace(namespace), client.MatchingFields{markIndex: marked})
		if err != nil {
			return nil, err
		}
		for i := range listed {
			objects[objectID(kind, listed[i].Name)] = object{kind, &listed[i].ObjectMeta}
		}
	}
	return objects, nil
}

func (p *pass) open(ctx context.Context) (err error) {
	if len(p.objects) > 0 {
		if p.key, err = p.recordStore.loadKey(ctx); err != nil {
			return err
		}
	}
	if p.saved, err = p.recordStore.load(ctx, p.namespace); err != nil {
		return err
	}
	p.state = p.saved.clone()
	return nil
}

func (p *pass) save(ctx context.Context) error {
	if err := p.recordStore.save(ctx, p.namespace, p.saved, p.state); err != nil {
		return err
	}
	p.saved, p.state = p.state, p.state.clone()
	return nil
}

// restartFor saves the changes together with the restarts that they cause, and then makes all that are queued.
func (p *pass) restartFor(ctx context.Context, changes []change) error {
	if len(changes)+len(p.state.Restarts) == 0 {
		p.reportPending()
		return p.save(ctx)
	}
	workloads, err := p.listWorkloads(ctx, changes)
	if err != nil {
		p.warnOfDelay(changes, err)
		return err
	}
	p.dropObsolete(workloads)
	for _, w := range workloads {
		p.queueRestart(ctx, w, changes, time.Now())
	}
	if err := p.save(ctx); err != nil {
		p.warnOfDelay(changes, err)
		return err
	}

	var failures []error
	for _, w := range workloads {
		failures = append(failures, p.applyRestart(ctx, w))
	}
	p.reportPending()
	return errors.Join(append(failures, p.save(ctx))...)
}

func (p *pass) reportPending() {
	if queued := len(p.state.Restarts); queued > 0 {
		p.pending.WithLabelValues(p.namespace).Set(float64(queued))
	} else {
		p.pending.DeleteLabelValues(p.namespace)
	}
}
