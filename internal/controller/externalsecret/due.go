package externalsecret

import (
	"context"
	"time"

	"golang.org/x/time/rate"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/pkg/targets"
)

// Another controller that keeps undoing a repair must not drive reads of the stores.
const (
	repairBurst    = 10
	repairInterval = 5 * time.Second
)

// due says since when a sync is due, or gives zero if none is. A read of a store that began after that time is fresh enough.
func (p *pass) due(ctx context.Context) (time.Time, error) {
	if synced := p.status.SyncedResourceVersion; synced == "" || p.schedule.onChange && synced != p.es.SyncVersion() {
		return p.memo.woken, nil
	}

	heldBack := false
	if p.schedule.interval > 0 {
		refresh := p.refreshSlot()
		heldBack = p.status.SyncPending
		p.again = p.schedule.nextRefresh(later(refresh.start(), p.start))
		if p.again.Equal(p.start) {
			return later(refresh.due, p.memo.woken), nil
		}
	}

	// A value that is about to stop working is replaced whatever the policy and the windows say.
	if renewal := p.status.RenewalTime; renewal != nil {
		if p.again = sooner(p.again, renewal.Time); !renewal.After(p.start) {
			return p.start, nil
		}
	}

	drifted, err := p.drifted(ctx)
	if err != nil {
		return time.Time{}, err
	}
	if drifted && p.mayRepair() {
		return p.start, nil
	}
	if !drifted && !heldBack && p.status.Conditions.Ready().Status != metav1.ConditionTrue {
		p.restoreReady()
	}
	return time.Time{}, nil
}

// restoreReady ends a failure that has been put right and left nothing to read. A read would give a generator's user a new password.
func (p *pass) restoreReady() {
	var state result
	if seen := p.memo.intact; seen != nil && seen.resourceVersion == "" && p.es.Spec.Target.Creation() == v1.CreationMerge {
		state.action = targets.Await
	}
	p.status.SyncPending = false
	p.setReady(state, nil)
}

// refreshSlot is that of the next periodic refresh, sync windows aside.
func (p *pass) refreshSlot() slot {
	last := p.status.RefreshTime
	switch {
	case last == nil || last.After(p.start.Add(p.schedule.interval)):
		// A time far ahead is another clock's, and must not put refreshes off.
		return slot{}
	case p.status.SyncPending:
		return slot{due: last.Time}
	case p.memo.contentChanged.After(p.memo.refreshed):
		return slot{due: p.memo.contentChanged}
	}
	return p.slotAfter(later(last.Time, p.memo.refreshed))
}

// drifted reports whether the target has changed since the last sync, and its policy has that repaired at once.
func (p *pass) drifted(ctx context.Context) (bool, error) {
	if !repairsAtOnce(p.es) {
		return false, nil
	}
	if seen := p.memo.intact; seen != nil && *seen == (intactTarget{p.status.Fingerprints.Target, p.watchedVersion(ctx)}) {
		return false, nil
	}
	live, err := p.target.read(ctx)
	if err != nil {
		return false, err
	}

	observed := targets.Observe(p.es, live)
	intact := p.status.Fingerprints.Target == p.fingerprint(observed.Fields)
	if !p.options.FingerprintKey.Made(p.status.Fingerprints.Target) {
		// The last sync was another controller's, or its key is lost.
		intact = observed.Marked
	}
	if intact {
		p.recordIntact(live, observed)
	}
	return !intact, nil
}

func (p *pass) recordIntact(live *unstructured.Unstructured, observed targets.Observation) {
	p.status.Fingerprints.Target = p.fingerprint(observed.Fields)
	seen := &intactTarget{fingerprint: p.status.Fingerprints.Target}
	if live != nil {
		seen.resourceVersion = live.GetResourceVersion()
	}
	p.memo.intact = seen
	p.memory.update(p.key, func(memo *memo) { memo.intact = seen })
}

func (p *pass) mayRepair() bool {
	repairs := p.memory.update(p.key, func(memo *memo) {
		if memo.repairs == nil {
			memo.repairs = rate.NewLimiter(rate.Every(repairInterval), repairBurst)
		}
	}).repairs
	if repairs.Allow() {
		return true
	}
	p.again = sooner(p.again, p.start.Add(repairInterval))
	return false
}

func (p *pass) fingerprint(parts ...[]byte) string {
	return p.options.FingerprintKey.Of(append([][]byte{[]byte(p.es.UID)}, parts...)...)
}
