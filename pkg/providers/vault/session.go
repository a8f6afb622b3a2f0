package vault

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"golang.org/x/sync/semaphore"

	"inlay.dev/inlay/internal/remote/storehttp"
)

const (
	// refusalPause is how long a refused login stands for all that would follow it.
	refusalPause = 2 * time.Second
	// Where a denial cannot be told from a dead token, a token is replaced only at one of these ages:
	// the first if Vault calls it invalid, which older servers never do.
	invalidTokenAge = 5 * time.Second
	deniedTokenAge  = 5 * time.Minute
)

var (
	errClosed  = errors.New("the store is closed")
	lookupSelf = request{path: "auth/token/lookup-self", inAuthNamespace: true}
)

// session sends requests with a token. It logs in when it has none that works, once for all who wait.
type session struct {
	*connection
	login  loginMethod
	static staticToken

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
	closed       bool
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
	return &session{connection: connection, login: login, lock: semaphore.NewWeighted(1)}, nil
}

// do sends a request, and once more after a new login if the token turns out to be dead.
func (s *session) do(ctx context.Context, request request) ([]byte, error) {
	if s.login.isStatic() {
		body, err := s.send(ctx, s.login.token, request)
		return body, s.static.judge(request.path == lookupSelf.path, err)
	}
	for isRepeat := false; ; isRepeat = true {
		token, err := s.acquire(ctx)
		if err != nil {
			return nil, err
		}
		body, err := s.send(ctx, token.id, request)
		if !isDenied(err) || !s.dropIfDead(ctx, token, err, isRepeat) {
			return body, err
		}
	}
}

// acquire gives a token for one request.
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

// dropIfDead reports whether a denied request deserves a repeat with another token.
// Vault answers 403 both to a dead token and to a path that the policy lacks, and only the first is worth a login.
func (s *session) dropIfDead(ctx context.Context, token *token, denial error, isRepeat bool) bool {
	denied := time.Now()
	if s.lock.Acquire(ctx, 1) != nil {
		return false
	}
	defer s.lock.Release(1)

	switch age := time.Since(token.issued); {
	case token != s.current:
		return !isRepeat
	case token.limited || token.aliveAt.After(denied):
		// Asking would spend one of the token's uses, or another request has just asked.
		return false
	case s.lookupDenied:
		if isRepeat || age < invalidTokenAge || age < deniedTokenAge && !callsTokenInvalid(denial) {
			return false
		}
	default:
		asked := time.Now()
		if _, err := s.send(ctx, token.id, lookupSelf); !isDenied(err) {
			token.aliveAt = asked
			return false
		}
		if isRepeat {
			s.lookupDenied = true
			return false
		}
	}
	token.stopRenewal()
	s.current = nil
	return true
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
		if token == nil {
			continue
		}
		token.stopRenewal()
		if !token.revocable {
			continue
		}
		_, err := s.send(storehttp.AsWrite(ctx), token.id, request{method: http.MethodPost, path: "auth/token/revoke-self", inAuthNamespace: true})
		// A denial is the answer to a token that is already dead.
		if err != nil && !isDenied(err) {
			failures = append(failures, fmt.Errorf("revoking the token: %w", err))
		}
	}
	s.current, s.replaced, s.closed = nil, nil, true
	return errors.Join(failures...)
}
