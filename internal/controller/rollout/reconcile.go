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
	// objects are the tracked ones, from the cache, by objectID.
	objects map[string]object
	key     fingerprint.Key
	// saved is the state as it is stored, and state what the pass has made of it.
	saved, state *namespaceState
}

// object is the metadata of a Secret or ConfigMap.
type object struct {
	kind string
	metav1.Object
}

func (o object) id() string { return objectID(o.kind, o.GetName()) }

func (r *reconciler) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	if err := r.subscribers.await(ctx); err != nil {
		return reconcile.Result{}, err
	}
	objects, err := r.trackedObjects(ctx, request.Namespace)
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

func (r *reconciler) trackedObjects(ctx context.Context, namespace string) (map[string]object, error) {
	among := []client.ListOption{client.InNamespace(namespace)}
	if !r.subscribers.anyIn(namespace, (*summary).isActive) {
		among = append(among, client.MatchingFields{markIndex: marked})
	}
	objects := map[string]object{}
	for _, kind := range kube.KeyValueKinds {
		listed, err := r.cluster.CachedMetadata(ctx, kind, among...)
		if err != nil {
			return nil, err
		}
		for i := range listed {
			if o := (object{kind, &listed[i].ObjectMeta}); r.isTracked(o) {
				objects[o.id()] = o
			}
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
