package vault

import (
	"context"
	"errors"
	"fmt"
	"time"

	"golang.org/x/sync/semaphore"
)

// refusalPause is how long a refused login stands for all that would follow it.
const refusalPause = 2 * time.Second

var (
	errClosed  = errors.New("the store is closed")
	lookupSelf = request{path: "auth/token/lookup-self", inAuthNamespace: true}
)

// session sends requests with a token. It logs in when it has none that works, once for all who wait.
type session struct {
	*connection
	login  loginMethod
	static staticToken
	store  string

	// lock guards the rest, and is held during a login. Unlike a mutex it lets a waiter give up.
	lock    *semaphore.Weighted
	current *token
	// replaced was about to expire. It is not revoked then, because requests may still be using it.
	replaced *token
	// failure is the answer to everyone who asked for a token before failedUntil.
	failure     error
	failedUntil time.Time
	// lookupDenied means that even a new token may not look itself up, as when its role omits the default policy.
	lookupDenied bool
	// nextLogin ends the loginWait that follows a login after a denial.
	nextLogin time.Time
	loginWait time.Duration
	closed    bool
}

func newSession(ctx context.Context, access access) (*session, error) {
	login, err := chooseLogin(ctx, access)
	if err != nil {
		return nil, err
	}
	connection, err := connect(ctx, access, login)
	if err != nil {
		return nil, err
	}
	return &session{connection: connection, login: login, store: access.store, lock: semaphore.NewWeighted(1)}, nil
}

// do sends a request, and once more after a new login if it is denied.
func (s *session) do(ctx context.Context, request request) ([]byte, error) {
	if s.login.isStatic() {
		body, err := s.send(ctx, s.login.token, request)
		return body, s.static.judge(request.path == lookupSelf.path, err)
	}
	asked := time.Now()
	for isRepeat := false; ; isRepeat = true {
		token, err := s.acquire(ctx)
		if err != nil {
			return nil, err
		}
		body, err := s.send(ctx, token.id, request)
		token.noteLease(body)
		again := isDenied(err) && s.replaceDenied(ctx, token, err, asked, isRepeat)
		s.release(ctx, token)
		if !again {
			return body, err
		}
	}
}

// acquire gives a token for one request, which must release it.
func (s *session) acquire(ctx context.Context) (*token, error) {
	asked := time.Now()
	if err := s.lock.Acquire(ctx, 1); err != nil {
		return nil, fmt.Errorf("waiting for the login to Vault: %w", err)
	}
	defer s.lock.Release(1)
	switch {
	case s.closed:
		// A shared read can outlive the call that started it.
		return nil, errClosed
	case s.current != nil && s.current.take():
		return s.current, nil
	case asked.Before(s.failedUntil):
		return nil, s.failure
	}

	token, err := s.logIn(ctx)
	if err != nil {
		// One caller's deadline says nothing about the next one's login.
		if ctx.Err() == nil {
			s.failure, s.failedUntil = err, time.Now()
			if isRejected(err) {
				s.failedUntil = s.failedUntil.Add(refusalPause)
			}
		}
		return nil, err
	}
	if s.current != nil {
		s.current.stopRenewal()
	}
	s.replaced, s.current = s.current, token
	token.take()
	return token, nil
}

// Check implements providers.Client.
func (s *session) Check(ctx context.Context) error {
	_, err := s.do(ctx, lookupSelf)
	switch _, isLoginFailure := errors.AsType[loginError](err); {
	case isLoginFailure || !isDenied(err):
		return err
	case s.login.isStatic():
		return fmt.Errorf("%s: the token has expired, is revoked or may not look itself up: %w", s.login.field, err)
	default:
		// The login worked, and its token needs no right to look itself up.
		return nil
	}
}

// Close implements providers.Client. It revokes only tokens that the session's own logins made.
func (s *session) Close(ctx context.Context) error {
	defer s.http.CloseIdleConnections()
	if err := s.lock.Acquire(ctx, 1); err != nil {
		return err
	}
	defer s.lock.Release(1)

	var failures []error
	for _, token := range []*token{s.current, s.replaced} {
		if token != nil {
			token.stopRenewal()
			failures = append(failures, s.revokeToken(ctx, token))
		}
	}
	s.current, s.replaced, s.closed = nil, nil, true
	return errors.Join(failures...)
}
