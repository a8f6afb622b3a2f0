package state

import (
	"time"

	"inlay.dev/inlay/internal/staterules"
)

// schedule hands an offender to the rule's action. The caller holds the lock.
func (l *ledger) schedule(found *finding) {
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
func (l *ledger) cancelDelete(found *finding) {
	if _, pendingDelete := l.pendingDelete[found]; pendingDelete {
		delete(l.pendingDelete, found)
		l.work.raise()
	}
}

// scheduleAfter needs the lock.
func (l *ledger) scheduleAfter(found *finding, delay time.Duration) {
	found.stopRetry()
	object := found.judged
	found.retry = time.AfterFunc(delay, func() { l.update(object, l.schedule) })
}

func (f *finding) stopRetry() {
	if f.retry != nil {
		f.retry.Stop()
	}
}

// update changes an object's finding, if the object is still an offender.
func (l *ledger) update(object judged, change func(*finding)) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if found := l.findings[object.key]; found != nil && found.uid == object.uid && found.verdict.Outcome == staterules.Offends {
		change(found)
		l.changed.raise()
	}
}

// serve fixes the offenders that are due until the ledger is closed. Of several callers, no two have one object at once.
func (l *ledger) serve(remediate func(judged)) {
	for {
		object, closed := l.due.Get()
		if closed {
			return
		}
		l.mutex.Lock()
		if found := l.findings[object]; found != nil {
			// One that is backed off returns by its timer.
			if target := found.judged; found.verdict.Outcome == staterules.Offends && !time.Now().Before(found.notBefore) {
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
func (l *ledger) deletion(recent int) staterules.Deletion {
	deletion := staterules.Deletion{Recent: recent, Kept: len(l.complying) + len(l.kept)}
	for found := range l.pendingDelete {
		if !found.confirmed {
			deletion.Count++
		}
	}
	return deletion
}

// takeConfirmed gives the offenders to delete now by a person's approval.
func (l *ledger) takeConfirmed() []judged {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	return l.take(true)
}

// takePendingDeletes gives the other offenders to delete now, or else the hold that they cause.
func (l *ledger) takePendingDeletes(recent int) ([]judged, *hold) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	deletion := l.deletion(recent)
	if cause := l.rule.HoldCause(deletion); cause != "" {
		return nil, &hold{cause: cause, overLimit: l.rule.PassesLimit(deletion)}
	}
	return l.take(false), nil
}

func (l *ledger) take(confirmed bool) (taken []judged) {
	for found, version := range l.pendingDelete {
		if found.confirmed == confirmed && version == found.version && !time.Now().Before(found.notBefore) {
			taken = append(taken, found.judged)
			delete(l.pendingDelete, found)
		}
	}
	return taken
}

func (l *ledger) clearTrouble(found *finding) {
	l.troubled.Delete(found)
	found.trouble, found.failures = nil, 0
}

// lookAgain follows an action that found its object changed. The watch will usually be quicker.
func (l *ledger) lookAgain(object judged) {
	l.update(object, func(found *finding) { l.scheduleAfter(found, firstRetry) })
}

// backOff shows a failure, and holds the next action back: for longer with each failure, and with each of strikes.
func (l *ledger) backOff(object judged, trouble *failure, strikes int) {
	l.update(object, func(found *finding) {
		delay := backoff(found.failures+strikes, longestActionRetry)
		found.trouble, found.failures, found.notBefore = trouble, found.failures+1, time.Now().Add(delay)
		l.troubled.ReplaceOrInsert(found)
		if _, pendingDelete := l.pendingDelete[found]; pendingDelete || l.rule.Action.Delete {
			// It still counts against the limit, but no version of it may go before it is scheduled again.
			l.pendingDelete[found] = ""
		}
		l.scheduleAfter(found, delay)
	})
}
