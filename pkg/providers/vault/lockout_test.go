package vault

import (
	"fmt"
	"net/http"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/api/generators/v1alpha1"
	"inlay.dev/inlay/internal/remote/storehttp"
	"inlay.dev/inlay/pkg/providers/providertest"
)

func TestRefusedLoginsDoNotLockTheUserOut(t *testing.T) {
	enableAuth(t, "approle")
	store := newSetup(t)
	store.useAppRole(object{})
	right := store.Auth.AppRole.SecretRef
	store.Auth.AppRole.SecretRef = *store.secret("wrong")

	// Many stores and generators share the credential, and then one store is edited again and again.
	for i := range 10 {
		config := store.config()
		config.Store.Name = fmt.Sprint("store-", i)
		client := providertest.Open(t, Provider, config)
		atOnce(func() {
			require.ErrorContains(t, client.Check(t.Context()), "invalid role or secret ID")
			_, err := store.generate(v1alpha1.VaultDynamicSecretSpec{Path: "secret/data/greeting"})
			assert.True(t, refusesCredential(err), err)
		})
	}
	require.LessOrEqual(t, store.logins(), automaticTries)
	for range 10 {
		store.failure()
	}
	assert.Contains(t, store.failure(), "to stay under Vault's user lockout")
	assert.Equal(t, lockoutThreshold-1, store.logins())

	wrong := store.Auth.AppRole.SecretRef
	store.Auth.AppRole.SecretRef = right
	requireGreeting(t, store.open())

	// This server does lock a user out.
	for range lockoutThreshold {
		_, err := server.Client.Logical().Write("auth/approle/login", object{"role_id": store.Auth.AppRole.RoleID, "secret_id": wrong.Name})
		require.Error(t, err)
	}
	assert.Contains(t, store.failure(), "permission denied")
}

func TestARefusedCredentialIsTriedAtOnceWhenItsStoreChanges(t *testing.T) {
	enableAuth(t, "userpass")
	write(t, "auth/userpass/users/app", object{"password": "old", "token_policies": "reader"})
	store := newSetup(t)
	store.Auth = &v1.VaultAuth{UserPass: &v1.VaultPasswordAuth{Username: "app", SecretRef: *store.secret("new")}}
	require.Contains(t, store.failure(), "invalid username or password")
	write(t, "auth/userpass/users/app/password", object{"password": "new"})
	requireGreeting(t, store.open())
}

func TestADayOfRefusalsAndARestartStayUnderTheLockout(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		guard, login := &lockoutGuard{}, guardedLogin{session: &session{store: "store"}}
		var counted, sent int
		var last time.Time
		for i := range 24 * 60 * 60 / 4 {
			if i == 100 {
				guard = &lockoutGuard{}
			}
			require.Error(t, guard.logIn(t.Context(), login, func() error {
				if time.Since(last) > 15*time.Minute {
					counted = 0
				}
				counted, sent, last = counted+1, sent+1, time.Now()
				return &storehttp.StatusError{Code: http.StatusBadRequest}
			}))
			require.Less(t, counted, 5)
			require.Less(t, time.Since(last), 16*time.Minute)
			time.Sleep(4 * time.Second)
		}
		assert.Less(t, sent, 200)
	})
}
