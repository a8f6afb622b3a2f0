package vault

import (
	"net/http"
	"sync"
	"testing"
	"time"

	"github.com/hashicorp/vault/api"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/internal/testenv"
	"inlay.dev/inlay/pkg/providers"
	"inlay.dev/inlay/pkg/providers/providertest"
)

var forbidden = providers.Ref{Key: "forbidden"}

func openWithRole(t *testing.T, role object) (*setup, *store) {
	enableAuth(t, "approle")
	setup := newSetup(t)
	setup.useAppRole(role)
	client := setup.open()
	requireGreeting(t, client)
	return setup, client.(*store)
}

func (s *setup) logins() int { return len(s.requests("/login")) }

func (s *setup) lastToken() string {
	reads := s.requests("/data/")
	return reads[len(reads)-1].Header.Get(api.AuthHeaderName)
}

func isAlive(token string) bool {
	_, err := server.Client.Auth().Token().Lookup(token)
	return err == nil
}

func atOnce(action func()) {
	var syncs sync.WaitGroup
	for range 20 {
		syncs.Go(action)
	}
	syncs.Wait()
}

func greetAtOnce(t *testing.T, client providers.Client) {
	atOnce(func() {
		_, err := client.Get(t.Context(), greeting)
		assert.NoError(t, err)
	})
}

// inspect runs under the session's lock.
func inspect(t *testing.T, client *store, action func(*token)) {
	require.NoError(t, client.lock.Acquire(t.Context(), 1))
	defer client.lock.Release(1)
	action(client.current)
}

func TestSyncsShareALoginAndItsReplacement(t *testing.T) {
	enableAuth(t, "approle")
	store := newSetup(t)
	store.useAppRole(object{})
	client := store.open()
	greetAtOnce(t, client)
	require.NoError(t, client.Check(t.Context()))
	assert.Equal(t, 1, store.logins())

	require.NoError(t, server.Client.Auth().Token().RevokeTree(store.lastToken()))
	greetAtOnce(t, client)
	assert.Equal(t, 2, store.logins())
}

func TestATokenThatMayNotLookItselfUp(t *testing.T) {
	store, client := openWithRole(t, object{"token_no_default_policy": true})
	start := time.Now()
	for range 10 {
		_, err := client.Get(t.Context(), forbidden)
		require.ErrorContains(t, err, "permission denied")
		require.NoError(t, client.Check(t.Context()))
	}
	logins := store.logins()
	assert.InDelta(t, 3, logins, float64(time.Since(start)/firstLoginWait), "one more login shows that the token was not dead, and one that its policies were not old")

	require.NoError(t, server.Client.Auth().Token().RevokeTree(store.lastToken()))
	inspect(t, client, func(token *token) { token.issued = token.issued.Add(-invalidTokenAge) })
	requireGreeting(t, client)
	assert.Equal(t, logins+1, store.logins())
}

func TestRenewalExtendsTheToken(t *testing.T) {
	store, client := openWithRole(t, object{"token_ttl": "1h"})
	var first time.Time
	inspect(t, client, func(token *token) {
		first = token.staleAt
		token.renewal.Reset(0)
	})
	require.Eventually(t, func() (extended bool) {
		inspect(t, client, func(token *token) { extended = token.staleAt.After(first) })
		return extended
	}, testenv.Patience, testenv.Poll)

	inspect(t, client, func(token *token) { assert.True(t, token.renewal.Stop(), "the next renewal is planned") })
	details, err := server.Client.Auth().Token().Lookup(store.lastToken())
	require.NoError(t, err)
	assert.Contains(t, details.Data, "last_renewal")
	requireGreeting(t, client)
	assert.Equal(t, 1, store.logins())
}

func TestATokenIsRenewedUntilItsMaximumAndThenReplaced(t *testing.T) {
	store, client := openWithRole(t, object{"token_ttl": "2s", "token_max_ttl": "2s"})
	first, logins := store.lastToken(), store.logins()
	require.Eventually(t, func() bool { return len(store.requests("renew-self")) > 0 && !isAlive(first) }, testenv.Patience, testenv.Poll)
	requireGreeting(t, client)
	assert.Equal(t, logins+1, store.logins())
	assert.NotEqual(t, first, store.lastToken())
}

func TestATokenWithFewUses(t *testing.T) {
	store, client := openWithRole(t, object{"token_num_uses": 2})
	for range 5 {
		requireGreeting(t, client)
	}
	assert.Equal(t, 3, store.logins())
	assert.Len(t, store.requests("/data/"), 6, "no read was sent with a spent token")
}

func TestCloseRevokesOnlyWhatItMade(t *testing.T) {
	store, client := openWithRole(t, object{"token_ttl": "1h"})
	first := store.lastToken()
	inspect(t, client, func(token *token) { token.staleAt = time.Now().Add(-time.Second) })
	requireGreeting(t, client)
	second := store.lastToken()
	require.True(t, isAlive(first) && isAlive(second) && first != second)
	require.NoError(t, client.Close(t.Context()))
	assert.False(t, isAlive(first))
	assert.False(t, isAlive(second))
	_, err := client.Get(t.Context(), greeting)
	require.ErrorIs(t, err, errClosed, "a late shared read would leave a token behind")

	store.useAppRole(object{"token_type": "batch"})
	batch := store.open()
	requireGreeting(t, batch)
	require.NoError(t, batch.Close(t.Context()), "a batch token cannot be revoked")

	token := write(t, "auth/token/create", object{"policies": []string{"reader"}}).Auth.ClientToken
	store.Auth = &v1.VaultAuth{TokenSecretRef: store.secret(token)}
	static := store.open()
	require.NoError(t, static.Check(t.Context()))
	require.NoError(t, static.Close(t.Context()))
	assert.True(t, isAlive(token))

	require.NoError(t, server.Client.Auth().Token().RevokeTree(token))
	assert.ErrorContains(t, store.open().Check(t.Context()), "spec.provider.vault.auth.tokenSecretRef: the token has expired, is revoked")
}

func TestARefusedLoginIsNotRepeatedByEverySync(t *testing.T) {
	enableAuth(t, "approle")
	store := newSetup(t)
	store.useAppRole(object{})
	store.faults.Set(providertest.Denied)
	client := store.open()
	started := time.Now()
	atOnce(func() {
		_, err := client.Get(t.Context(), forbidden)
		assert.True(t, refusesCredential(err), err)
		assert.ErrorContains(t, client.Check(t.Context()), "spec.provider.vault.auth.appRole: login at auth/approle/login")
	})
	assert.LessOrEqual(t, store.logins(), 1+int(time.Since(started)/refusalPause))

	store.faults.Set(providertest.Healthy)
	require.Eventually(t, func() bool { return client.Check(t.Context()) == nil }, testenv.Patience, testenv.Poll)
}

func TestOddAnswersToALogin(t *testing.T) {
	for _, test := range []struct {
		reason     string
		status     int
		body, want string
	}{
		{"its 404 is no missing secret", http.StatusNotFound, `{"errors":[]}`, "404 Not Found"},
		{"it repeats the password", http.StatusBadRequest, `{"errors":["bad password ` + providertest.Planted + `"]}`, "bad password ***"},
		{"it wants a second factor", http.StatusOK, `{"auth":{"client_token":"","mfa_requirement":{}}}`, "it may require MFA"},
	} {
		store := newSetup(t)
		store.Auth = &v1.VaultAuth{UserPass: &v1.VaultPasswordAuth{Username: "app", SecretRef: *store.secret(providertest.Planted)}}
		store.answer(test.status, test.body)
		assert.Contains(t, store.failure(), test.want, test.reason)
	}
}
