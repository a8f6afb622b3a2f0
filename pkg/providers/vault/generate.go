package vault

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"inlay.dev/inlay/api/generators/v1alpha1"
	"inlay.dev/inlay/internal/remote/storehttp"
	"inlay.dev/inlay/pkg/providers"
)

// lease is one dynamic secret and the login that it hangs on. Vault ends a lease with the token that asked for it,
// so each has a login of its own, which is made to last as long and is otherwise left to expire.
type lease struct {
	*session
	// token asked for the secret. made is set if it is from a login of ours.
	token string
	made  *token

	answer dynamicAnswer
	// issued is the token that the secret holds, if it is one.
	issued grant
}

// Generate asks for a dynamic secret, once. namespaced says that a tenant wrote the spec.
func Generate(ctx context.Context, credentials providers.Credentials, spec *v1alpha1.VaultDynamicSecretSpec, namespaced bool) (providers.Generated, error) {
	session, err := newSession(ctx, access{settings: &spec.Provider, field: "spec.provider", http: storehttp.Options{Retry: spec.RetrySettings, Namespaced: namespaced}, credentials: credentials})
	if err != nil {
		return providers.Generated{}, err
	}
	defer session.http.CloseIdleConnections()
	held := &lease{session: session, token: session.login.token}
	if !session.login.isStatic() {
		if held.made, err = session.logIn(ctx); err != nil {
			return providers.Generated{}, err
		}
		held.made.stopRenewal()
		held.token = held.made.id
	}

	var made providers.Generated
	if made.Data, err = held.ask(ctx, spec); err == nil && (held.answer.LeaseID != "" || held.issued.ClientToken != "") {
		made.Lifetime, made.Revoke = held.lifetime(ctx), held.revoke
	}
	if err == nil {
		err = held.answer.describe(&made, spec.Path)
	}
	if err != nil || made.Revoke == nil {
		// What cannot be revoked expires by itself.
		_ = held.revoke(context.WithoutCancel(ctx))
	}
	if err != nil {
		return providers.Generated{}, err
	}
	return made, nil
}

func (l *lease) ask(ctx context.Context, spec *v1alpha1.VaultDynamicSecretSpec) (map[string][]byte, error) {
	asked := request{method: strings.ToUpper(cmp.Or(spec.Method, http.MethodGet)), path: strings.TrimPrefix(spec.Path, "/")}
	switch asked.method {
	case http.MethodGet:
		asked.query = spec.GetParameters
	case "LIST":
		asked.method, asked.query = http.MethodGet, url.Values{"list": {"true"}}
	case http.MethodDelete:
	default:
		if asked.method = http.MethodPut; spec.Parameters != nil {
			asked.body = json.RawMessage(spec.Parameters.Raw)
		}
	}
	// Even a GET issues a credential here, and one whose answer is lost could never be revoked.
	body, err := l.send(storehttp.AsWrite(ctx), l.token, asked)
	if isAbsent(err) || err == nil && len(body) == 0 {
		if spec.AllowEmptyResponse {
			return nil, nil
		}
		return nil, errors.New("spec.path: the answer is empty, and allowEmptyResponse is not set")
	} else if err != nil {
		return nil, fmt.Errorf("spec.path: %w", err)
	}
	if json.Unmarshal(body, &l.answer) != nil || l.answer.Auth != nil && json.Unmarshal(l.answer.Auth, &l.issued) != nil {
		return nil, errUnreadable
	}

	resultType := cmp.Or(spec.ResultType, v1alpha1.VaultResultData)
	data, err := l.answer.result(resultType, body)
	if err != nil && !spec.AllowEmptyResponse {
		return nil, fmt.Errorf("spec.resultType: the answer has no %s", resultType)
	}
	return data, nil
}

// lifetime is that of the lease, or of its token where that cannot be made to last as long. It is zero for what never expires.
func (l *lease) lifetime(ctx context.Context) time.Duration {
	wanted := max(l.issued.lifetime(), time.Duration(l.answer.LeaseDuration)*time.Second)
	if left := l.tokenLifetime(ctx, wanted); left > 0 && (wanted == 0 || left < wanted) {
		return left
	}
	return wanted
}

// tokenLifetime asks for a login's token to last the wanted time, and says how long it will. Zero is for ever, or unknown.
func (l *lease) tokenLifetime(ctx context.Context, wanted time.Duration) time.Duration {
	if l.made == nil {
		var answer struct{ Data struct{ TTL int64 } }
		if body, err := l.send(ctx, l.token, lookupSelf); err != nil || json.Unmarshal(body, &answer) != nil {
			return 0
		}
		return time.Duration(answer.Data.TTL) * time.Second
	}
	// The token is the older of the two, so with equal lifetimes it ends first. A renewal would spend a limited token's last use.
	if l.made.lifetime > 0 && l.made.lifetime <= wanted && !l.made.limited {
		increment := map[string]int{"increment": int(wanted.Seconds())}
		if granted, err := l.requestGrant(ctx, l.token, request{path: "auth/token/renew-self", body: increment}); err == nil {
			return granted.lifetime()
		}
	}
	return l.made.lifetime
}

func (l *lease) revoke(ctx context.Context) error {
	defer l.http.CloseIdleConnections()
	var failures []error
	send := func(token string, revocation request) {
		revocation.method = http.MethodPost
		_, err := l.send(ctx, token, revocation)
		failures = append(failures, err)
	}
	if l.issued.ClientToken != "" {
		send(l.issued.ClientToken, request{path: "auth/token/revoke-self"})
	}
	if l.made != nil && l.made.revocable {
		// This takes the lease with it, and needs no right beyond the default policy.
		send(l.token, request{path: "auth/token/revoke-self", inAuthNamespace: true})
	} else if l.answer.LeaseID != "" {
		send(l.token, request{path: "sys/leases/revoke", body: map[string]string{"lease_id": l.answer.LeaseID}})
	}
	return errors.Join(failures...)
}
