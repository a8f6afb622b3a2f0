package state

import (
	"time"

	datapiov1 "inlay.dev/inlay/api/datapio/v1"
	"inlay.dev/inlay/internal/rules"
)

// askAgainAfter lets a webhook change its mind about an object that stays as it is.
const askAgainAfter = 10 * time.Minute

// schedule hands an offender to the next round. The caller holds the lock.
func (l *ledger) schedule(found *finding) {
	action := l.rule.Action
	switch {
	case action.Delete:
		l.doomed[found] = found.version
	case l.rule.DryRun || action.Patch == nil && action.Webhook == nil:
		return
	default:
		l.due[found] = struct{}{}
	}
	l.work.raise()
}

// reprieve takes an offender off the doomed, which can bring the rest under the limit. The caller holds the lock.
func (l *ledger) reprieve(found *finding) {
	if _, doomed := l.doomed[found]; doomed {
		delete(l.doomed, found)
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
	if found := l.findings[object.key]; found != nil && found.uid == object.uid && found.verdict.Outcome == rules.Offends {
		change(found)
		l.changed.raise()
	}
}

// takeDue gives the offenders to patch or to ask about. Those that are backed off return by their timers.
func (l *ledger) takeDue() []judged {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	var taken []judged
	for found := range l.due {
		if !time.Now().Before(found.notBefore) {
			taken = append(taken, found.judged)
		}
	}
	// A cleared map would keep its size, and every later round would walk it.
	l.due = map[*finding]struct{}{}
	return taken
}

// takeDoomed gives the offenders to delete now, or none if more than allowed are doomed.
func (l *ledger) takeDoomed(allowed int) []judged {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if len(l.doomed) > allowed {
		return nil
	}
	var taken []judged
	for found, version := range l.doomed {
		if version == found.version && !time.Now().Before(found.notBefore) {
			taken = append(taken, found.judged)
			delete(l.doomed, found)
		}
	}
	return taken
}

// doom records that the webhook wants this version deleted.
func (l *ledger) doom(object judged) {
	l.update(object, func(found *finding) {
		l.doomed[found] = object.version
		// A delete that was refused stays in the status until one succeeds.
		if found.trouble != nil && found.trouble.reason == datapiov1.ReasonWebhookFailed {
			l.clearTrouble(found)
		}
		l.scheduleAfter(found, askAgainAfter)
	})
}

// spare records that the webhook leaves this version alone.
func (l *ledger) spare(object judged) {
	l.update(object, func(found *finding) {
		found.spared = found.version == object.version
		l.reprieve(found)
		l.clearTrouble(found)
		l.scheduleAfter(found, askAgainAfter)
	})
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
		if _, doomed := l.doomed[found]; doomed || l.rule.Action.Delete {
			// It still counts against the limit, but no version of it may go before it is scheduled again.
			l.doomed[found] = ""
		}
		l.scheduleAfter(found, delay)
	})
}

// pardon records that the webhook no longer wants an object deleted.
func (l *ledger) pardon(object judged) { l.update(object, l.reprieve) }
