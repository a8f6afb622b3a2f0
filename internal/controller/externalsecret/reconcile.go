package externalsecret

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
)

// pass is one reconcile of one ExternalSecret.
type pass struct {
	*reconciler
	key   types.NamespacedName
	start time.Time
	// es is shared with the cache, and is never changed.
	es   *v1.ExternalSecret
	memo memo
	// status is the next one.
	status   v1.ExternalSecretStatus
	schedule schedule
	target   *target
	// again, if set, is when to look again although nothing has failed.
	again time.Time
	// generated holds the generators' output, and delivered means that it was written to the target.
	generated []generated
	delivered bool
}

func (r *reconciler) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	p, err := r.begin(ctx, request.NamespacedName)
	if err != nil {
		r.release(request.NamespacedName)
		r.needs.Set(request.NamespacedName)
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	if !r.cluster.InShard(p.es) {
		r.release(p.key)
		r.needs.Set(p.key)
		return reconcile.Result{}, nil
	}
	if !r.track(ctx, p.es) {
		r.release(p.key)
		return reconcile.Result{}, nil
	}
	if p.es.DeletionTimestamp != nil {
		return reconcile.Result{}, p.finalize(ctx)
	}
	if err := p.setFinalizer(ctx, needsFinalizer(p.es)); err != nil {
		return reconcile.Result{}, err
	}

	failure := p.run(ctx)
	r.memory.update(p.key, func(memo *memo) { memo.settings = nil })
	p.watchTarget(failure)
	return p.report(ctx, failure)
}

// run checks the ExternalSecret, and syncs it if that is due.
func (p *pass) run(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, syncTimeout)
	defer cancel()

	if err := p.admit(ctx); err != nil {
		return err
	}
	if err := p.followPolicy(ctx); err != nil {
		return err
	}
	since, err := p.due(ctx)
	if err == nil && !since.IsZero() {
		err = p.sync(ctx, since)
	}
	if err != nil {
		return err
	}
	return p.removePrevious(ctx)
}

func (p *pass) sync(ctx context.Context, due time.Time) error {
	p.status.SyncPending = true
	defer p.revokeUnused(ctx)
	inputs, err := p.fetch(ctx, due)
	if err != nil {
		return err
	}
	result, err := p.write(ctx, inputs)
	if err != nil {
		return err
	}
	p.recordTarget(inputs)
	p.recordSync(inputs, result)
	return nil
}

func (r *reconciler) begin(ctx context.Context, key types.NamespacedName) (*pass, error) {
	// The memo comes first: once the watch drops what we wrote from it, the cache has that too.
	written := r.memory.update(key, func(*memo) {}).written
	es := &v1.ExternalSecret{}
	if err := r.cluster.GetCache().Get(ctx, key, es, client.UnsafeDisableDeepCopy); err != nil {
		return nil, err
	}
	p := &pass{reconciler: r, key: key, start: time.Now(), es: es}
	p.memo = r.memory.update(key, func(memo *memo) { memo.overtake(es); memo.changed = false })
	if p.memo.notified != es.ResourceVersion || p.memo.woken.IsZero() {
		// The cache shows a change before the watch tells of it.
		p.memo.woken = p.start
	}
	if written != nil && isBehind(es, written) {
		// The answer to a write can show a user's change before the watch does, too.
		p.es, p.memo.woken = written, p.start
	}
	p.status = *p.es.Status.DeepCopy()
	if unwritten := p.memo.unwritten; unwritten != nil && unwritten.UID == p.es.UID {
		p.status = *unwritten.Status.DeepCopy()
	}
	return p, nil
}

// release drops what is kept for an ExternalSecret that is gone, or is another controller's.
func (r *reconciler) release(key types.NamespacedName) {
	r.contents.Set(key)
	r.watches.Release(key)
	r.memory.forget(key)
	r.metrics.Forget(key)
}
