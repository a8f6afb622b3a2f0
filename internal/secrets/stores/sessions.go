package stores

import (
	"context"
	"errors"
	"sync"
	"time"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/pkg/providers"
)

const (
	// idleLifetime ends the session of a namespace that no longer uses its store. It outlasts the default refresh interval.
	idleLifetime = 3 * time.Hour
	closeTimeout = 5 * time.Second
)

var errPanicked = errors.New("the provider failed unexpectedly")

type sessionKey struct {
	store     v1.ObjectReference
	namespace string
}

// sessions holds open clients, and closes each once it is replaced and no call is using it.
type sessions struct {
	probeInterval time.Duration
	resumed       *Notifier

	mutex      sync.Mutex
	current    map[sessionKey]*session
	probeTurns map[v1.ObjectReference]chan struct{}
	closing    sync.WaitGroup
}

type session struct {
	owner   *sessions
	key     sessionKey
	version string

	// opened is closed once client or err is set.
	opened chan struct{}
	client providers.Client
	err    error
	// abandoned means that the caller who opened it had given up by then, so err may be that caller's own.
	abandoned  bool
	breaker    *breaker
	stopProbes context.CancelFunc

	// The owner's mutex guards these.
	users   int
	retired bool
	idle    *time.Timer
}

// acquire gives the session for key at version. Of many callers at once only one runs open.
func (s *sessions) acquire(ctx context.Context, key sessionKey, version string, open func() (providers.Client, error)) (*session, error) {
	found, isNew := s.join(key, version)
	if isNew {
		found.start(ctx, open)
	}
	select {
	case <-found.opened:
	case <-ctx.Done():
		found.release()
		return nil, context.Cause(ctx)
	}
	if found.err != nil {
		found.release()
		if found.abandoned && ctx.Err() == nil {
			return s.acquire(ctx, key, version, open)
		}
		return nil, found.err
	}
	return found, nil
}

func (s *sessions) join(key sessionKey, version string) (found *session, isNew bool) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	found = s.current[key]
	if isNew = found == nil || found.version != version; isNew {
		if found != nil {
			found.retireLocked()
		}
		found = &session{owner: s, key: key, version: version, opened: make(chan struct{})}
		found.idle = time.AfterFunc(idleLifetime, found.retire)
		if s.probeTurns[key.store] == nil {
			s.probeTurns[key.store] = make(chan struct{}, 1)
		}
		var lifetime context.Context
		lifetime, found.stopProbes = context.WithCancel(context.Background())
		found.breaker = newBreaker(lifetime, s.probeInterval, s.probeTurns[key.store], func() { s.resume(key) })
		s.current[key] = found
	}
	found.users++
	found.idle.Reset(idleLifetime)
	return found, isNew
}

func (s *sessions) retireIf(matches func(sessionKey) bool) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	for key, found := range s.current {
		if matches(key) {
			found.retireLocked()
			delete(s.probeTurns, key.store)
		}
	}
}

// resume wakes the users of a store that has answered one identity, and so is up for the others too.
func (s *sessions) resume(answered sessionKey) {
	s.mutex.Lock()
	for key, other := range s.current {
		if key.store == answered.store && key != answered {
			other.breaker.storeAnswered()
		}
	}
	s.mutex.Unlock()
	s.resumed.notify(answered.store)
}

// repeatable makes a read safe to run as a probe, after its caller has released the session.
func (s *session) repeatable(read readFunc) readFunc {
	return func(ctx context.Context) (err error) {
		if !s.reuse() {
			return ErrReplaced
		}
		defer s.release()
		defer func() {
			if recover() != nil {
				err = errPanicked
			}
		}()
		return read(ctx)
	}
}

func (s *session) start(ctx context.Context, open func() (providers.Client, error)) {
	s.err = errPanicked
	defer func() {
		if s.err != nil {
			s.abandoned = ctx.Err() != nil
			s.retire()
		}
		close(s.opened)
	}()
	s.client, s.err = open()
}

// reuse acquires the session again, unless it has been replaced.
func (s *session) reuse() bool {
	s.owner.mutex.Lock()
	defer s.owner.mutex.Unlock()
	if !s.retired {
		s.users++
	}
	return !s.retired
}

func (s *session) release() {
	s.owner.mutex.Lock()
	defer s.owner.mutex.Unlock()
	s.users--
	s.closeIfDone()
}

func (s *session) retire() {
	s.owner.mutex.Lock()
	defer s.owner.mutex.Unlock()
	s.retireLocked()
}

func (s *session) retireLocked() {
	if s.retired {
		return
	}
	s.retired = true
	s.idle.Stop()
	s.stopProbes()
	delete(s.owner.current, s.key)
	s.closeIfDone()
}

func (s *session) closeIfDone() {
	if !s.retired || s.users > 0 || s.err != nil {
		return
	}
	s.owner.closing.Go(func() {
		ctx, cancel := context.WithTimeout(context.Background(), closeTimeout)
		defer cancel()
		// A login that cannot be given up expires by itself.
		_ = s.client.Close(ctx)
	})
}
