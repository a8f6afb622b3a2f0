package stores

import (
	"errors"
	"sync"
	"time"

	"inlay.dev/inlay/pkg/providers"
)

const (
	firstPause   = time.Second
	longestPause = time.Minute
)

// pause holds back the reads of a session whose credential is refused, so that its users' retries cannot use up a quota.
// Now and then one read goes through, to learn whether that is still so.
type pause struct {
	mutex   sync.Mutex
	refusal error
	// refused tells, of each key that has failed during the pause, whether it was last for the credential.
	refused map[string]bool
	// Only key is held back until another is refused too: a service that answers 401 for one key must not stop the rest.
	key      string
	everyKey bool
	// Keys that were refused take turns apart from the untried ones, which they could otherwise keep waiting for ever.
	repeats, untried turns
	// excused means that a health check has ended a pause, and that no read has borne it out yet.
	excused bool
}

// turns lets one read through at the end of each wait, and makes the next wait twice as long.
type turns struct {
	wait time.Duration
	next time.Time
}

func (t *turns) take(now time.Time) bool {
	if now.Before(t.next) {
		return false
	}
	t.wait = min(2*t.wait, longestPause)
	t.next = now.Add(t.wait)
	return true
}

// admit gives the last refusal in place of a read that must not be sent.
func (p *pause) admit(key string, now time.Time) error {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	// A key that fails for a reason of its own says nothing of the credential, and must not use up the turns.
	if refused, tried := p.refused[key]; refused && !p.repeats.take(now) || !tried && p.everyKey && !p.untried.take(now) {
		return p.refusal
	}
	return nil
}

// record notes the outcome of a read, and reports whether that ends a pause of the whole store.
func (p *pause) record(key string, err error, now time.Time) (ended bool) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if isAnswer(err) {
		p.excused = false
		return p.end()
	}
	refusal, refused := errors.AsType[providers.CredentialError](err)
	switch {
	case p.refusal == nil && !refused:
		return false
	case p.refusal == nil:
		first := turns{wait: firstPause, next: now.Add(firstPause)}
		p.refusal, p.key, p.refused, p.repeats, p.untried = refusal, key, map[string]bool{}, first, first
	case refused:
		p.refusal, p.everyKey = refusal, p.everyKey || key != p.key
	}
	p.refused[key] = refused
	return false
}

// recordCheck is record for a health check. One that passes on a token which the service no longer takes is believed only once:
// each time would wake all the store's users, whose failures ask for the next check.
func (p *pause) recordCheck(err error) (ended bool) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if err != nil {
		p.excused = false
		return false
	}
	if p.refusal == nil || p.excused {
		return false
	}
	p.excused = true
	return p.end()
}

func (p *pause) end() (wasOfEveryKey bool) {
	wasOfEveryKey, p.refusal, p.refused, p.everyKey = p.everyKey, nil, nil, false
	return wasOfEveryKey
}

// isAnswer reports whether the outcome of a read shows that the store works.
func isAnswer(err error) bool { return err == nil || errors.Is(err, providers.ErrNotFound) }
