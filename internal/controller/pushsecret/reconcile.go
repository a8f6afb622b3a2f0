package pushsecret

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	pushv1 "inlay.dev/inlay/api/externalsecrets/v1alpha1"
	"inlay.dev/inlay/internal/budget"
	"inlay.dev/inlay/internal/kube"
	"inlay.dev/inlay/internal/kube/fairqueue"
	"inlay.dev/inlay/internal/secrets/suspension"
)

// pushTimeout bounds one reconcile, however many requests its stores need.
const pushTimeout = 5 * time.Minute

// pass is one reconcile of one PushSecret.
type pass struct {
	*reconciler
	key   types.NamespacedName
	start time.Time
	// ps is shared with the cache, and is never changed. status is its next one.
	ps     *pushv1.PushSecret
	status pushv1.PushSecretStatus
	memo   *memo

	isSuspended bool
	stores      storeSet
	interval    time.Duration
	// sourceNames are the Secrets that the selector finds.
	sourceNames []string
	// hasSearched means that a push has looked for those, pushed that the stores have all that the spec asks for, and wrote that one was written.
	hasSearched, pushed, wrote bool
	// once means that the spec generates values which nothing would replace by itself.
	once bool
	// givesUp means that a person has confirmed the loss of such values.
	givesUp bool
	// unmatched is the path of an expression that matches no key.
	unmatched string
	// note is a warning for a push that succeeds, such as why nothing is pushed.
	note string
	// identities are the services' own, by place.
	identities map[string]string
	// again, if set, is when something else than the interval needs another reconcile.
	again time.Time
}

func (r *reconciler) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	p, err := r.begin(ctx, request.NamespacedName)
	if err != nil || !r.cluster.InShard(p.ps) {
		r.needs.Set(request.NamespacedName)
		r.release(ctx, request.NamespacedName)
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	p.findStores(ctx)
	defer p.stores.release()
	if !p.isServed(ctx) {
		r.release(ctx, p.key)
		return reconcile.Result{}, nil
	}
	deletes, isDeleted := p.ps.Spec.DeletionPolicy == pushv1.DeletionDelete, p.ps.DeletionTimestamp != nil
	if !isDeleted || !deletes {
		if err := p.setFinalizer(ctx, deletes); err != nil {
			return reconcile.Result{}, err
		}
	}
	suspended := suspension.Find(p.ps, p.stores.own...)
	p.status.Conditions = suspension.Set(r.cluster.Events, p.ps, p.status.Conditions, suspended)
	if p.isSuspended = suspended != nil; p.isSuspended && !isDeleted {
		return p.report(ctx, nil)
	}
	work := p.run
	if isDeleted {
		if !controllerutil.ContainsFinalizer(p.ps, pushv1.FinalizerPush) {
			return reconcile.Result{}, nil
		}
		work = p.finalize
	}
	failure := fairqueue.Wait(ctx, func(ctx context.Context) error {
		ctx, cancel := context.WithTimeout(ctx, pushTimeout)
		defer cancel()
		return work(budget.Start(ctx))
	})
	if isDeleted && failure == nil && len(p.status.Entries) == 0 {
		return reconcile.Result{}, p.setFinalizer(ctx, false)
	}
	return p.report(ctx, failure)
}

// run pushes if that is due, and then deletes what is no longer pushed.
func (p *pass) run(ctx context.Context) (err error) {
	p.readListed(ctx)
	if p.interval, err = p.pipeline.AdmitPush(p.ps); err != nil {
		return err
	}
	if err := p.stores.check(p.ps); err != nil {
		return err
	}
	due, err := p.findDue(ctx)
	if err == nil && due.action != rest {
		err = p.push(ctx, due)
	}
	if err != nil {
		return err
	}
	p.recordPush(due)
	p.inherit()
	return p.cleanUp(ctx)
}

func (r *reconciler) begin(ctx context.Context, key types.NamespacedName) (*pass, error) {
	p := &pass{reconciler: r, key: key, start: time.Now(), ps: &pushv1.PushSecret{}, identities: map[string]string{}}
	if err := r.cluster.GetCache().Get(ctx, key, p.ps, client.UnsafeDisableDeepCopy); err != nil {
		return nil, err
	}
	if uid := r.memory.of(key).uid; uid != "" && uid != p.ps.UID {
		r.release(ctx, key)
	}
	p.memo = r.memory.of(key)
	if p.memo.uid = p.ps.UID; p.memo.written != nil && kube.IsBehind(p.ps, p.memo.written) {
		p.ps = p.memo.written
	} else {
		p.memo.written = nil
	}
	p.status = *p.ps.Status.DeepCopy()
	p.recallRefresh()
	return p, nil
}

// release drops what is kept for a PushSecret that is gone, or is another controller's.
func (r *reconciler) release(ctx context.Context, key types.NamespacedName) {
	r.memory.of(key).dropGenerated(ctx)
	r.memory.forget(key)
	r.claims.giveUp(key)
	r.metrics.Forget(key)
}

func (p *pass) setFinalizer(ctx context.Context, wanted bool) error {
	next := p.ps.DeepCopy()
	if changed, err := p.cluster.SetFinalizer(ctx, next, pushv1.FinalizerPush, wanted); err != nil || !changed {
		return client.IgnoreNotFound(err)
	}
	p.ps, p.memo.written = next, next
	return nil
}
