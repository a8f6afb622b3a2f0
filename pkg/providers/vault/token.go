package vault

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"time"

	"inlay.dev/inlay/internal/remote/storehttp"
	"inlay.dev/inlay/pkg/providers"
)

// token is the result of a login. Its session's lock guards all but its id.
type token struct {
	id        string
	issued    time.Time
	revocable bool
	// lifetime is that of the login. A shorter renewal shows that the token is near its maximum.
	lifetime time.Duration
	// staleAt is shortly before the token expires, and zero if it never does.
	staleAt time.Time
	// aliveAt is when a lookup last failed to show the token dead.
	aliveAt time.Time
	// limited tokens serve only usesLeft more requests.
	limited  bool
	usesLeft int
	renewal  *time.Timer
}

// grant is what Vault says of a token at a login or a renewal.
type grant struct {
	ClientToken   string `json:"client_token"`
	TokenType     string `json:"token_type"`
	LeaseDuration int64  `json:"lease_duration"`
	NumUses       int    `json:"num_uses"`
	Renewable     bool   `json:"renewable"`
}

func (g grant) lifetime() time.Duration { return time.Duration(g.LeaseDuration) * time.Second }

// loginError is a failure to get a token, as opposed to that of the request which needed it.
type loginError struct{ error }

func (e loginError) Unwrap() error { return e.error }

// take reports whether the token can serve one more request, and counts it.
func (t *token) take() bool {
	if t.limited && t.usesLeft == 0 || !t.staleAt.IsZero() && time.Now().After(t.staleAt) {
		return false
	}
	t.usesLeft--
	return true
}

func (t *token) stopRenewal() {
	if t.renewal != nil {
		t.renewal.Stop()
	}
}

func (s *session) logIn(ctx context.Context) (*token, error) {
	proof, err := s.login.prove(ctx)
	if err != nil {
		return nil, loginError{fmt.Errorf("%s.%w", s.login.field, err)}
	}
	started := time.Now()
	granted, err := s.requestGrant(ctx, "", request{path: "auth/" + s.login.path, body: proof.fields, private: proof.private})
	if storehttp.StatusOf(err).Code != 0 {
		err = fmt.Errorf("%s: login at auth/%s: %w%s", s.login.field, s.login.path, err, proof.hint)
		if isRejected(err) {
			err = providers.CredentialError{Cause: err}
		}
	}
	if err != nil {
		return nil, loginError{err}
	}
	token := &token{
		id: granted.ClientToken, issued: started, lifetime: granted.lifetime(), revocable: granted.TokenType != "batch",
		limited: granted.NumUses > 0, usesLeft: granted.NumUses,
	}
	s.extend(token, granted, started)
	return token, nil
}

func (s *session) requestGrant(ctx context.Context, token string, request request) (grant, error) {
	request.method, request.inAuthNamespace = http.MethodPost, true
	body, err := s.send(ctx, token, request)
	if err != nil {
		return grant{}, err
	}
	var answer struct{ Auth grant }
	if json.Unmarshal(body, &answer) != nil {
		return grant{}, errUnreadable
	}
	if answer.Auth.ClientToken == "" {
		return grant{}, fmt.Errorf("%s: the login gave no token; it may require MFA", s.login.field)
	}
	return answer.Auth, nil
}

// extend notes a token's new lifetime, and has it renewed after two thirds of that.
func (s *session) extend(token *token, granted grant, since time.Time) {
	if token.lifetime <= 0 {
		return
	}
	token.staleAt = since.Add(granted.lifetime() / 10 * 9)
	if granted.Renewable && !token.limited && granted.lifetime() >= token.lifetime {
		token.renewal = time.AfterFunc(time.Until(since.Add(granted.lifetime()/3*2)), func() { s.renew(token) })
	}
}

// renew has no one to report to. A token that it cannot renew goes stale, and the next request logs in.
func (s *session) renew(token *token) {
	ctx, cancel := context.WithTimeout(context.Background(), storehttp.RequestTimeout)
	defer cancel()
	started := time.Now()
	granted, err := s.requestGrant(ctx, token.id, request{path: "auth/token/renew-self"})
	if err != nil || s.lock.Acquire(ctx, 1) != nil {
		return
	}
	defer s.lock.Release(1)
	if token == s.current {
		s.extend(token, granted, started)
	}
}
