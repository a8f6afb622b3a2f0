package state

import (
	"context"
	"time"

	datapiov1 "inlay.dev/inlay/api/datapio/v1"
)

// askAgainAfter lets a webhook change its mind about an object that stays as it is.
const askAgainAfter = 10 * time.Minute

func (l *results) answered(object objectVersion, change func(*finding)) {
	l.update(object, func(found *finding) {
		if found.version == object.version {
			delete(l.unanswered, found)
		}
		change(found)
		l.scheduleAfter(found, askAgainAfter)
	})
}

// queueDelete records that the webhook wants this version deleted.
func (l *results) queueDelete(object objectVersion) {
	l.answered(object, func(found *finding) {
		l.pendingDelete[found] = object.version
		delete(l.kept, found)
		l.work.raise()
		// A delete that was refused stays in the status until one succeeds.
		if found.callFailed() {
			l.clearError(found)
		}
	})
}

// leaveAlone records that the webhook leaves this version alone.
func (l *results) leaveAlone(object objectVersion) {
	l.answered(object, func(found *finding) {
		found.leftAlone = found.version == object.version
		l.keep(found)
		l.clearError(found)
	})
}

// markForPatch records that the webhook wants this version patched.
func (l *results) markForPatch(object objectVersion) { l.answered(object, l.keep) }

// keep needs the lock.
func (l *results) keep(found *finding) {
	l.kept[found], found.confirmed = struct{}{}, false
	l.cancelDelete(found)
}

func (f *finding) callFailed() bool {
	return f.lastError != nil && f.lastError.reason == datapiov1.ReasonWebhookFailed
}

// awaitAnswers holds the deletes back while the answers that are missing now could decide whether the rule is held.
// Later offenders are not waited for, or a steady flow of them would stop all deletes.
func (l *results) awaitAnswers(ctx context.Context, recent int) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	mayBeHeld := func() bool {
		known := l.deletion(recent)
		most := known
		most.Count += len(l.unanswered)
		return known.Count > 0 && !l.rule.PassesLimit(known) && (l.rule.PassesLimit(most) || most.TakesAll())
	}
	if !mayBeHeld() {
		return
	}
	l.awaited = map[*finding]struct{}{}
	for found := range l.unanswered {
		if time.Now().Before(found.notBefore) {
			if !found.callFailed() {
				continue
			}
			// The webhook answers again, so these need not wait for their backoffs.
			found.notBefore = time.Time{}
			found.stopRetry()
			l.due.Add(found.key)
		}
		l.awaited[found] = struct{}{}
	}
	for len(l.awaited) > 0 && mayBeHeld() && ctx.Err() == nil {
		l.mutex.Unlock()
		select {
		case <-l.asked:
		case <-ctx.Done():
		}
		l.mutex.Lock()
	}
	l.awaited = nil
}

// stopAwaiting needs the lock.
func (l *results) stopAwaiting(found *finding) {
	delete(l.awaited, found)
	l.asked.raise()
}
