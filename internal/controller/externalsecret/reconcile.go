package externalsecret

import (
	"context"
	"errors"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/internal/kube"
	"inlay.dev/inlay/internal/secrets/lastsync"
	"inlay.dev/inlay/internal/secrets/pipeline"
	"inlay.dev/inlay/internal/secrets/suspension"
)

// errChangedMeanwhile starts a reconcile over, without counting as a failure.
var errChangedMeanwhile = errors.New("an object changed during the sync")

// errDeleted cancels the sync of an ExternalSecret that has been deleted.
var errDeleted = errors.New("the ExternalSecret is deleted")

// pass is one reconcile of one ExternalSecret.
type pass struct {
	*reconciler
	key   types.NamespacedName
	start time.Time
	// es is shared with the cache, and is never changed.
	es          *v1.ExternalSecret
	syncVersion string
	memo        *memo
	signals     signals
	attempts    attempts
	// status is the next one. It is written if it differs from stored.
	status, stored v1.ExternalSecretStatus

	isSuspended bool
	// rollback, if set, is the revision whose versions are read.
	rollback *v1.Revision

	schedule     pipeline.Schedule
	target       *target
	history      history
	predecessors []*v1.ExternalSecret
	edits        lastsync.Edits
	description  *v1.LastSync
	// live is nil until the target has been looked at.
	live     *inspection
	decision decision

	// sources are the generators of a sync, and delivered means that their values were written to the target.
	sources   []*generatedSource
	delivered bool
	pushers   []pusher
	// refused means that Plan has refused the target as it is.
	refused bool
}

func (r *reconciler) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	// This comes before the cache is read, so that no deletion falls between the two.
	untilDeleted, stop := r.memory.of(request.NamespacedName).untilDeleted(ctx)
	defer stop()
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
	contents, served := r.track(ctx, p.es)
	if !served {
		r.release(p.key)
		return reconcile.Result{}, nil
	}
	if p.es.DeletionTimestamp != nil {
		return reconcile.Result{}, p.finalize(ctx)
	}
	if err := p.setFinalizer(ctx, needsFinalizer(p.es) || p.keepsOperatorsFinalizer()); err != nil {
		return reconcile.Result{}, err
	}

	defer func() { p.memo.end(p.attempts) }()
	p.compareContents(ctx, contents)
	failure := p.run(untilDeleted)
	if failure != nil && isDeleted(untilDeleted) && !p.delivered {
		failure = errChangedMeanwhile
	}
	p.watchTarget(failure)
	return p.report(ctx, failure)
}

func isDeleted(ctx context.Context) bool { return errors.Is(context.Cause(ctx), errDeleted) }

// run checks the ExternalSecret, and does what is due.
func (p *pass) run(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, syncTimeout)
	defer cancel()

	if p.standsBack(ctx) || p.followSuspension(ctx) {
		return nil
	}
	p.completeStatus(ctx)
	// A refresh that succeeds in this reconcile clears it before it is written.
	p.status.SyncPending = p.status.SyncPending || p.signals.storeChanged.After(p.attempts.heeded)
	if err := p.admit(ctx); err != nil {
		return err
	}
	if err := p.followRollback(); err != nil {
		return err
	}
	if err := p.followPolicy(ctx); err != nil {
		return err
	}
	if err := p.recall(ctx); err != nil {
		return err
	}
	drift, err := p.findDrift(ctx)
	if err != nil {
		return err
	}
	if drift == noDrift {
		if drift, err = p.checkKept(ctx); err != nil {
			return err
		}
	}
	if err := p.learnEnds(ctx); err != nil {
		return err
	}
	p.setRenewalTime()
	// A store is mostly mended during a suspension, so its end calls for a refresh.
	p.status.SyncPending = p.status.SyncPending || p.schedule.Interval > 0 && suspension.IsResumed(p.status.Conditions)
	p.decision = decide(dueInput{
		now: p.start, schedule: p.schedule, slotAfter: p.slotAfter, status: &p.status, edits: p.edits,
		requested: p.regenerates() || p.startsKeeping() || p.startsRollback(),
		signals:   p.signals, attempts: p.attempts, drift: drift, syncVersion: p.syncVersion, targetVersion: p.live.version(),
	})
	if err := p.act(ctx); err != nil && p.startsRollback() {
		return rollbackError{err}
	} else if err != nil || p.decision.action == wait {
		return err
	}
	p.recordRollback()
	if err := p.removePrevious(ctx); err != nil {
		return err
	}
	return p.finish()
}

func (p *pass) act(ctx context.Context) error {
	switch {
	case p.decision.conflict && p.decision.action == wait:
		p.putOff()
	case p.decision.conflict:
		p.countRetry(ctx)
	}
	if action := p.decision.action; action == read || action == repairInPlace {
		if err := p.checkNotReplaced(ctx); err != nil {
			return err
		}
	}
	switch p.decision.action {
	case read:
		return p.sync(ctx)
	case repairInPlace:
		return p.repairInPlace(ctx)
	case rest:
		p.attempts.repairs.Settled()
	}
	return nil
}

func (p *pass) sync(ctx context.Context) error {
	p.status.SyncPending, p.sources = true, generatedSources(p.es)
	defer p.revokeUnused(ctx)
	if err := p.findPushers(ctx); err != nil {
		return err
	}
	inputs, err := p.fetch(ctx)
	if err != nil {
		return err
	}
	if p.isAsLastSynced(ctx, inputs) {
		p.recordUnchanged(inputs)
		return nil
	}
	result, err := p.write(ctx, inputs)
	if errors.Is(err, errNeedsGenerator) {
		p.leaveToPeriodicRefresh()
		return nil
	} else if err != nil {
		return err
	}
	if p.decision.repair && p.attempts.failure.count == 0 {
		p.countRepair(ctx, result.change)
	}
	p.recordSync(inputs, result)
	return nil
}

func (r *reconciler) begin(ctx context.Context, key types.NamespacedName) (*pass, error) {
	memo := r.memory.of(key)
	written, cached := memo.lastWritten(), &v1.ExternalSecret{}
	if err := r.cluster.GetCache().Get(ctx, key, cached, client.UnsafeDisableDeepCopy); err != nil {
		return nil, err
	}
	p := &pass{reconciler: r, key: key, start: time.Now(), es: cached, memo: memo}
	if written != nil && kube.IsBehind(cached, written) {
		p.es = written
	}
	p.signals, p.attempts = memo.begin(cached, p.es, p.start)
	p.syncVersion, p.stored, p.status = p.es.SyncVersion(), p.es.Status, *p.es.Status.DeepCopy()
	if unwritten := p.attempts.unwritten; unwritten != nil {
		p.status = *unwritten.DeepCopy()
	}
	return p, nil
}

// release drops what is kept for an ExternalSecret that is gone, or is another controller's.
func (r *reconciler) release(key types.NamespacedName) {
	r.kept.Set(key)
	r.watches.Release(key)
	r.memory.forget(key)
	r.metrics.Forget(key)
}
