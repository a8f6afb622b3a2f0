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
// At the end of each pause one read goes through, and the next pause is twice as long.
type pause struct {
	mutex   sync.Mutex
	refusal error
	// Only key is held back until another is refused too: a service that answers 401 for one key must not stop the rest.
	key      string
	everyKey bool
	length   time.Duration
	until    time.Time
}

// admit gives the last refusal in place of a read that must not be sent.
func (p *pause) admit(key string, now time.Time) error {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if p.refusal == nil || !p.everyKey && key != p.key {
		return nil
	}
	if now.Before(p.until) {
		return p.refusal
	}
	p.length = min(2*p.length, longestPause)
	p.until = now.Add(p.length)
	return nil
}

// record notes the outcome of a read, and reports whether that ends a pause of the whole store.
func (p *pause) record(key string, err error, now time.Time) (ended bool) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	refusal, refused := errors.AsType[providers.CredentialError](err)
	switch {
	case isAnswer(err):
		ended, p.refusal, p.everyKey = p.everyKey, nil, false
	case refused && p.refusal == nil:
		p.refusal, p.key, p.length, p.until = refusal, key, firstPause, now.Add(firstPause)
	case refused:
		p.refusal, p.everyKey = refusal, p.everyKey || key != p.key
	}
	return ended
}

// isAnswer reports whether the outcome of a read shows that the store works.
func isAnswer(err error) bool { return err == nil || errors.Is(err, providers.ErrNotFound) }
