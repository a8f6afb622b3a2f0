package vault

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"github.com/tidwall/gjson"

	"inlay.dev/inlay/internal/remote/storehttp"
	"inlay.dev/inlay/pkg/providers"
)

// token is the result of a login. Its session's lock guards all but its id and its atomic fields.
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

	// requests counts those under way, and discarded means that no more will start.
	requests  atomic.Int32
	discarded atomic.Bool
	// leasesEnd is when the last lease ends that was issued to the token, in Unix seconds. Vault ends them all with the token.
	leasesEnd atomic.Int64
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
	t.requests.Add(1)
	return true
}

// noteLease looks at an answer, which has a lease if a store of KV v1 reads an engine of dynamic secrets.
func (t *token) noteLease(answer []byte) {
	if gjson.GetBytes(answer, "lease_id").Str == "" {
		return
	}
	end := time.Now().Unix() + gjson.GetBytes(answer, "lease_duration").Int() + 1
	for known := t.leasesEnd.Load(); known < end && !t.leasesEnd.CompareAndSwap(known, end); {
		known = t.leasesEnd.Load()
	}
}

func (t *token) holdsLease() bool { return time.Now().Unix() <= t.leasesEnd.Load() }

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
	granted, err := s.sendLogin(ctx, proof)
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

func (s *session) sendLogin(ctx context.Context, proof proof) (granted grant, err error) {
	login := request{path: "auth/" + s.login.path, body: proof.fields, private: proof.private}
	if proof.user == "" {
		return s.requestGrant(ctx, "", login)
	}
	user := digestOf(strings.TrimRight(s.auth.Address(), "/"), s.auth.Namespace(), strings.ToLower(login.path), strings.ToLower(proof.user))
	err = lockouts.logIn(ctx, guardedLogin{user: user, credential: digestOf(user, proof.fields), session: s}, func() (err error) {
		// Vault would count each repeat.
		granted, err = s.requestGrant(storehttp.AsWrite(ctx), "", login)
		return err
	})
	return granted, err
}

// revokeToken spares a token whose leases are in use.
func (s *session) revokeToken(ctx context.Context, token *token) error {
	if !token.revocable || token.holdsLease() {
		return nil
	}
	_, err := s.send(storehttp.AsWrite(ctx), token.id, request{method: http.MethodPost, path: "auth/token/revoke-self", inAuthNamespace: true})
	// A denial is the answer to a token that is already dead.
	if err != nil && !isDenied(err) {
		return fmt.Errorf("revoking the token: %w", err)
	}
	return nil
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
	if token.discarded.Load() && !token.holdsLease() {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), storehttp.RequestTimeout)
	defer cancel()
	started := time.Now()
	granted, err := s.requestGrant(ctx, token.id, request{path: "auth/token/renew-self"})
	if err != nil || s.lock.Acquire(ctx, 1) != nil {
		return
	}
	defer s.lock.Release(1)
	if token == s.current || token.holdsLease() && !s.closed {
		s.extend(token, granted, started)
	}
}
