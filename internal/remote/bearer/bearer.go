// Package bearer keeps the token of a store that logs in again for each new one, and sends requests with it.
package bearer

import (
	"context"
	"errors"
	"time"

	"golang.org/x/sync/semaphore"

	"inlay.dev/inlay/internal/remote/storehttp"
)

// Login gives a token and its lifetime, or zero if it has no known end. It reports a failure with storehttp.LoginFailure.
type Login func(ctx context.Context) (token string, lifetime time.Duration, _ error)

// Session is safe for concurrent use.
type Session struct {
	login Login
	// turn makes syncs share a login, and lets a waiter give up.
	turn    *semaphore.Weighted
	token   string
	renewAt time.Time
}

// New logs in at the first request.
func New(login Login) *Session { return &Session{login: login, turn: semaphore.NewWeighted(1)} }

// Static uses one token as it is.
func Static(token string) *Session { return &Session{token: token, turn: semaphore.NewWeighted(1)} }

// Do sends a request. If that gives a CredentialError for the token of an earlier login, it logs in and sends it once more.
func (s *Session) Do(ctx context.Context, send func(token string) ([]byte, error)) ([]byte, error) {
	token, isNew, err := s.current(ctx, "")
	if err != nil {
		return nil, err
	}
	answer, err := send(token)
	if _, refused := errors.AsType[storehttp.CredentialError](err); !refused || isNew || s.login == nil {
		return answer, err
	}
	if token, _, err = s.current(ctx, token); err != nil {
		return nil, err
	}
	return send(token)
}

func (s *Session) current(ctx context.Context, refused string) (token string, isNew bool, err error) {
	if err := s.turn.Acquire(ctx, 1); err != nil {
		return "", false, err
	}
	defer s.turn.Release(1)
	if s.login == nil || s.token != "" && s.token != refused && (s.renewAt.IsZero() || time.Now().Before(s.renewAt)) {
		return s.token, false, nil
	}
	s.token, s.renewAt = "", time.Time{}
	started := time.Now()
	token, lifetime, err := s.login(ctx)
	if err != nil {
		return "", false, err
	}
	if s.token = token; lifetime > 0 {
		s.renewAt = started.Add(lifetime - lifetime/5)
	}
	return token, true, nil
}

// Close revokes the token, if the session's own login made it.
func (s *Session) Close(ctx context.Context, revoke func(token string) error) error {
	if err := s.turn.Acquire(ctx, 1); err != nil {
		return err
	}
	defer s.turn.Release(1)
	if s.login == nil || s.token == "" {
		return nil
	}
	return revoke(s.token)
}
