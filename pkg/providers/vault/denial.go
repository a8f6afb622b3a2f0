package vault

import (
	"context"
	"time"
)

const (
	// A token that works is replaced after a denial at once, and then after waits that double between these two.
	firstLoginWait, longestLoginWait = 5 * time.Second, time.Minute
	// invalidTokenAge is the age from which Vault's word that a token is invalid stands in for a lookup.
	invalidTokenAge = 5 * time.Second
)

// replaceDenied reports whether a request that began at asked, and was denied, deserves a repeat with another token.
// Vault answers 403 to a dead token, to one from before its role got a policy, and for a path that the role may not read.
func (s *session) replaceDenied(ctx context.Context, token *token, denial error, asked time.Time, isRepeat bool) bool {
	denied := time.Now()
	if s.lock.Acquire(ctx, 1) != nil {
		return false
	}
	defer s.lock.Release(1)

	isDead := false
	switch {
	case token != s.current:
		return !isRepeat
	case token.limited || token.aliveAt.After(denied):
		// Asking would spend one of the token's uses, or another request has just asked.
	case s.lookupDenied:
		isDead = !isRepeat && callsTokenInvalid(denial) && time.Since(token.issued) >= invalidTokenAge
	default:
		lookedUp := time.Now()
		if _, err := s.send(ctx, token.id, lookupSelf); !isDenied(err) {
			token.aliveAt = lookedUp
		} else {
			isDead, s.lookupDenied = !isRepeat, isRepeat
		}
	}
	if isDead {
		token.stopRenewal()
		s.current = nil
		return true
	}
	return !isRepeat && token.issued.Before(asked) && s.logInAgain(ctx)
}

// logInAgain gets a token with the role's present policies. If the login fails, as with a spent secret ID, the old token stays.
func (s *session) logInAgain(ctx context.Context) bool {
	if time.Now().Before(s.nextLogin) {
		return false
	}
	if time.Since(s.nextLogin) > longestLoginWait {
		s.loginWait = 0
	}
	s.loginWait = min(max(2*s.loginWait, firstLoginWait), longestLoginWait)
	s.nextLogin = time.Now().Add(s.loginWait)
	token, err := s.logIn(ctx)
	if err != nil {
		return false
	}
	s.current.discarded.Store(true)
	s.current = token
	return true
}

// release ends a request's use of a token. The last one revokes a token that was replaced after a denial, or those would pile up.
func (s *session) release(ctx context.Context, token *token) {
	if token.requests.Add(-1) == 0 && token.discarded.Load() {
		// A token that cannot be revoked expires by itself.
		_ = s.revokeToken(ctx, token)
	}
}
