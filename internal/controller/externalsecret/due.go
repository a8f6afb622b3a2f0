package externalsecret

import (
	"time"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/internal/kube"
	"inlay.dev/inlay/internal/secrets/lastsync"
	"inlay.dev/inlay/internal/secrets/pipeline"
	"inlay.dev/inlay/internal/secrets/suspension"
)

// drift is how a target differs from what the last sync left.
type drift int

const (
	// noDrift also stands for a target that was not looked at.
	noDrift drift = iota
	// metadataOnly means that the target's own data is intact, and only labels, owners or the keys of others are wrong.
	metadataOnly
	// damaged means that only rendering can repair the target.
	damaged
)

// dueInput is all that decides whether a sync is due.
type dueInput struct {
	now      time.Time
	schedule pipeline.Schedule
	// slotAfter gives the time of the periodic refresh that follows a sync.
	slotAfter func(synced time.Time) time.Time
	status    *v1.ExternalSecretStatus
	edits     lastsync.Edits
	// requested means that a user has asked for something that every refresh policy obeys.
	requested bool

	signals  signals
	attempts attempts

	drift                      drift
	syncVersion, targetVersion string
}

type action int

const (
	// rest means that there is nothing to do.
	rest action = iota
	// wait means that something is to be done, but not yet.
	wait
	// repairInPlace repairs the target from what it holds.
	repairInPlace
	// read syncs it from the stores.
	read
)

// decision is what a reconcile does.
type decision struct {
	action action
	// since is the time after which a store's read must have begun to be fresh enough.
	since time.Time
	// refresh means that the refresh policy asks for new generated values, and rerender for new salted ones too.
	refresh, rerender bool
	// storesOnly means that only a notification, or a refresh left pending, calls for the read. It must run no generator.
	storesOnly bool
	// repair means that only drift calls for the action.
	repair bool
	// conflict means that someone else's write to the target is why a failed sync is tried again or, with wait, that it has had to be slowed down.
	conflict bool
	// again, if set, is when to decide again.
	again time.Time
}

// decide says what is due. It is pure.
func decide(in dueInput) decision {
	d := wanted(in)
	if d.action != repairInPlace && d.action != read {
		return d
	}
	failed := in.attempts.failure
	isFixed := failed.syncVersion != in.syncVersion || !later(in.signals.dependencyChanged, in.signals.storeChanged).Before(failed.began)
	until := in.attempts.repairs.Until(in.now)
	switch {
	case failed.count == 0 && d.repair && !until.IsZero():
		return decision{action: wait, repair: true, conflict: true, again: kube.Sooner(d.again, until)}
	case failed.count == 0 || isFixed || !in.now.Before(failed.retryAt):
		return d
	case failed.targetVersion == in.targetVersion:
		return decision{action: wait, again: failed.retryAt}
	case !until.IsZero():
		return decision{action: wait, conflict: true, again: kube.Sooner(failed.retryAt, until)}
	}
	d.conflict = true
	return d
}

// wanted is the decision, backoffs aside.
func wanted(in dueInput) decision {
	d := decision{action: read, since: lastCause(in.signals, in.attempts)}
	if in.status.SyncedResourceVersion == "" {
		return d
	}
	isDue := in.requested
	if in.schedule.OnChange && in.edits.Any {
		// Whoever forces a held sync wants another look, and has not approved the loss.
		held := in.status.Hold != nil && in.status.Hold.Regenerates
		isDue, d.rerender = true, in.edits.Content || in.edits.Forced && !held
		d.refresh = d.rerender
	}

	pending := false
	if in.schedule.Interval > 0 {
		next := in.refreshSlot()
		d.again = in.schedule.NextRefresh(later(next, in.now))
		if d.again.Equal(in.now) {
			isDue, d.refresh, d.since = true, true, later(d.since, next)
		} else if pending = in.status.SyncPending || in.attempts.contents.changed; pending {
			d.again = in.schedule.NextRefresh(in.now)
			d.storesOnly = !isDue && d.again.Equal(in.now) && in.isOnlyNotified()
			isDue = isDue || d.again.Equal(in.now)
		}
	}

	// A value that is about to stop working is replaced whatever the policy and the windows say.
	if renewal := in.status.RenewalTime; renewal != nil {
		if d.again = kube.Sooner(d.again, renewal.Time); !renewal.After(in.now) {
			isDue, d.since, d.storesOnly = true, in.now, false
		}
	}

	switch {
	case isDue:
		d.again = time.Time{}
	case in.drift == damaged:
		d.repair, d.since = true, in.now
	case in.drift == metadataOnly:
		return decision{action: repairInPlace, repair: true, again: d.again}
	case pending && in.status.SyncPending:
		return decision{action: wait, again: d.again}
	default:
		return decision{action: rest, again: d.again}
	}
	return d
}

// isOnlyNotified rules out the other causes of a pending refresh. The status does not name the cause, and this must hold after a restart too.
func (in dueInput) isOnlyNotified() bool {
	awaitsApproval := in.status.Hold != nil && in.status.Hold.Regenerates
	return in.drift != damaged && !awaitsApproval && !suspension.IsResumed(in.status.Conditions) && !in.attempts.contents.changed
}

// refreshSlot is the time of the next periodic refresh, sync windows aside.
func (in dueInput) refreshSlot() time.Time {
	last := in.status.RefreshTime
	if last == nil || last.After(in.now.Add(in.schedule.Interval)) {
		// A time far ahead is another clock's, and must not put refreshes off.
		return time.Time{}
	}
	return in.slotAfter(later(last.Time, in.attempts.refreshed))
}
