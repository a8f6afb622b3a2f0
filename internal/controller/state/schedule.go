package state

import (
	"time"

	"inlay.dev/inlay/internal/staterules"
)

// schedule hands an offender to the rule's action. The caller holds the lock.
func (l *results) schedule(found *finding) {
	switch action := l.rule.Action; {
	case action.Delete:
		l.pendingDelete[found] = found.version
		l.work.raise()
	case l.rule.DryRun:
	case action.Webhook != nil:
		l.unanswered[found] = struct{}{}
		l.due.Add(found.key)
	case action.Patch != nil:
		l.due.Add(found.key)
	}
}

// cancelDelete takes an offender off the pending deletes, which can bring the rest under the limit. The caller holds the lock.
func (l *results) cancelDelete(found *finding) {
	if _, pendingDelete := l.pendingDelete[found]; pendingDelete {
		delete(l.pendingDelete, found)
		l.work.raise()
	}
}

// scheduleAfter needs the lock.
func (l *results) scheduleAfter(found *finding, delay time.Duration) {
	found.stopRetry()
	object := found.objectVersion
	found.retry = time.AfterFunc(delay, func() { l.update(object, l.schedule) })
}

func (f *finding) stopRetry() {
	if f.retry != nil {
		f.retry.Stop()
	}
}

// update changes an object's finding, if the object is still an offender.
func (l *results) update(object objectVersion, change func(*finding)) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if found := l.findings[object.key]; found != nil && found.uid == object.uid && found.verdict.Outcome == staterules.Offends {
		change(found)
		l.changed.raise()
	}
}

// serve fixes the offenders that are due until the results are closed. Of several callers, no two have one object at once.
func (l *results) serve(remediate func(objectVersion)) {
	for {
		object, closed := l.due.Get()
		if closed {
			return
		}
		l.mutex.Lock()
		if found := l.findings[object]; found != nil {
			// One that is backed off returns by its timer.
			if target := found.objectVersion; found.verdict.Outcome == staterules.Offends && !time.Now().Before(found.notBefore) {
				l.mutex.Unlock()
				remediate(target)
				l.mutex.Lock()
			}
			l.stopAwaiting(found)
		}
		l.mutex.Unlock()
		l.due.Done(object)
	}
}

// deletion describes the deletes that no person has approved. The caller holds the lock.
func (l *results) deletion(recent int) staterules.Deletion {
	deletion := staterules.Deletion{Recent: recent, Kept: len(l.complying) + len(l.kept)}
	for found := range l.pendingDelete {
		if !found.confirmed {
			deletion.Count++
		}
	}
	return deletion
}

// takeConfirmed gives the offenders to delete now by a person's approval.
func (l *results) takeConfirmed() []objectVersion {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	return l.take(true)
}

// takePendingDeletes gives the other offenders to delete now, or else the hold that they cause.
func (l *results) takePendingDeletes(recent int) ([]objectVersion, *hold) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	deletion := l.deletion(recent)
	if cause := l.rule.HoldCause(deletion); cause != "" {
		return nil, &hold{cause: cause, overLimit: l.rule.PassesLimit(deletion)}
	}
	return l.take(false), nil
}

func (l *results) take(confirmed bool) (taken []objectVersion) {
	for found, version := range l.pendingDelete {
		if found.confirmed == confirmed && version == found.version && !time.Now().Before(found.notBefore) {
			taken = append(taken, found.objectVersion)
			delete(l.pendingDelete, found)
		}
	}
	return taken
}

func (l *results) clearError(found *finding) {
	l.failing.Delete(found)
	found.lastError, found.failures = nil, 0
}

// lookAgain follows an action that found its object changed. The watch will usually be quicker.
func (l *results) lookAgain(object objectVersion) {
	l.update(object, func(found *finding) { l.scheduleAfter(found, firstRetry) })
}

// backOff shows a failure, and holds the next action back: for longer with each failure, and with each of strikes.
func (l *results) backOff(object objectVersion, lastError *failure, strikes int) {
	l.update(object, func(found *finding) {
		delay := backoff(found.failures+strikes, longestActionRetry)
		found.lastError, found.failures, found.notBefore = lastError, found.failures+1, time.Now().Add(delay)
		l.failing.ReplaceOrInsert(found)
		if _, pendingDelete := l.pendingDelete[found]; pendingDelete || l.rule.Action.Delete {
			// It still counts against the limit, but no version of it may go before it is scheduled again.
			l.pendingDelete[found] = ""
		}
		l.scheduleAfter(found, delay)
	})
}
