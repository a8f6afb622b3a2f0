package stores

import (
	"errors"
	"sync"

	"inlay.dev/inlay/internal/remote/storehttp"
	"inlay.dev/inlay/pkg/providers"
)

// readKey is what a call asks the store for.
type readKey struct{ method, key string }

// healthCheck can pass while every read fails, so its success does not count as an answer.
var healthCheck = readKey{method: "Check"}

// breaker holds back a key whose read found the store down or its credential refused, and every key once two have in a row.
// One of these reads is repeated as a probe, and the first answer lets all through again.
type breaker struct {
	mutex sync.Mutex
	// open is the error for every key, and held has that of single ones.
	open error
	held map[readKey]error
	// Only a key that was not failing before counts towards opening, so keys that always fail cannot keep stopping the others.
	failing  map[readKey]bool
	failures int
	prober
}

// admit gives an error in place of a read that must not be sent.
func (b *breaker) admit(key readKey, repeat readFunc) error {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	if b.open == nil && b.held[key] == nil {
		return nil
	}
	b.failing[key] = true
	b.enqueue(key, repeat)
	if b.open != nil {
		return b.open
	}
	return b.held[key]
}

// record notes the outcome of a read or a probe. It reports a failure that says nothing about the store.
func (b *breaker) record(key readKey, repeat readFunc, err error) (inconclusive bool) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	if outage := storehttp.Outage(err); outage != nil {
		if !b.failing[key] {
			b.failures++
		}
		if b.failures >= 2 {
			b.open = outage
			b.probeLastAnswered()
		}
		b.failing[key], b.held[key] = true, err
		_, b.refused = errors.AsType[providers.CredentialError](err)
		b.enqueue(key, repeat)
		return false
	}
	answered, wasWaiting := isAnswer(err) && key != healthCheck, b.waiting[key] != nil
	if answered && repeat != nil && key.method == "Get" {
		b.lastKey, b.lastRead = key, repeat
	}
	delete(b.failing, key)
	delete(b.held, key)
	delete(b.waiting, key)
	if answered && (wasWaiting || b.open != nil) || wasWaiting && len(b.waiting) == 0 {
		b.reset()
		go b.resumed()
	} else if answered {
		b.failures = 0
		clear(b.held)
	}
	return !answered
}

// reset lets every read through, and ends the probes.
func (b *breaker) reset() {
	b.open, b.failures = nil, 0
	clear(b.held)
	b.stopProbes()
}

// isAnswer reports whether the outcome of a read shows that the store works.
func isAnswer(err error) bool { return err == nil || errors.Is(err, providers.ErrNotFound) }
