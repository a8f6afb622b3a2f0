package vault

import (
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/hashicorp/vault/api"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/pkg/providers"
)

func TestADeniedPathCausesFewLoginsAndLeavesNoTokenBehind(t *testing.T) {
	store, client := openWithRole(t, object{})
	first, start := store.lastToken(), time.Now()
	for range 3 {
		atOnce(func() {
			_, err := client.Get(t.Context(), forbidden)
			assert.EqualError(t, err, "secret/data/forbidden: permission denied (403 Forbidden)")
		})
	}
	assert.InDelta(t, 2, store.logins(), float64(time.Since(start)/firstLoginWait))
	assert.False(t, isAlive(first))
	requireGreeting(t, client)

	var waits []time.Duration
	for range 6 {
		inspect(t, client, func(*token) { client.nextLogin = time.Now() })
		_, err := client.Get(t.Context(), forbidden)
		require.Error(t, err)
		waits = append(waits, client.loginWait)
	}
	assert.IsNonDecreasing(t, waits)
	assert.Equal(t, time.Minute, waits[5])
}

func TestAPolicyThatIsAddedToTheRoleTakesEffect(t *testing.T) {
	for _, role := range []object{{}, {"token_type": "batch"}, {"token_num_uses": 10}} {
		t.Run("", func(t *testing.T) {
			store, client := openWithRole(t, role)
			mount := unique()
			require.NoError(t, server.Client.Sys().Mount(mount, &api.MountInput{Type: "kv"}))
			write(t, mount+"/app", object{"a": "1"})
			require.NoError(t, server.Client.Sys().PutPolicy(mount, `path "`+mount+`/*" { capabilities = ["read"] }`))
			write(t, "auth/approle/role/"+store.Auth.AppRole.RoleID+"/policies", object{"token_policies": "reader," + mount})

			_, err := client.do(t.Context(), request{path: mount + "/app"})
			require.NoError(t, err)
			assert.Equal(t, 2, store.logins())
		})
	}
}

func TestADenialDoesNotCostAStoreItsOnlyToken(t *testing.T) {
	_, client := openWithRole(t, object{"secret_id_num_uses": 1})
	_, err := client.Get(t.Context(), forbidden)
	require.EqualError(t, err, "secret/data/forbidden: permission denied (403 Forbidden)")
	requireGreeting(t, client)
}

func TestALoginThatHoldsALeaseIsNotRevoked(t *testing.T) {
	broker := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusNoContent) }))
	defer broker.Close()
	mount := unique()
	require.NoError(t, server.Client.Sys().Mount(mount, &api.MountInput{Type: "rabbitmq"}))
	write(t, mount+"/config/connection", object{"connection_uri": broker.URL, "username": "admin", "password": "admin", "verify_connection": false})
	write(t, mount+"/roles/app", object{"tags": "management"})
	require.NoError(t, server.Client.Sys().PutPolicy(mount, `path "`+mount+`/creds/app" { capabilities = ["read"] }`))
	enableAuth(t, "userpass")
	write(t, "auth/userpass/users/app", object{"password": "right", "token_policies": mount})

	store := newSetup(t)
	store.Path, store.Version = mount, v1.VaultKVv1
	store.Auth = &v1.VaultAuth{UserPass: &v1.VaultPasswordAuth{Username: "app", SecretRef: *store.secret("right")}}
	client := store.open()
	// The denial replaces the first token, and Close meets the second.
	for i, key := range []string{"creds/app", "creds/other", "creds/app"} {
		_, err := client.Get(t.Context(), providers.Ref{Key: key, Property: "password"})
		require.Equal(t, i == 1, err != nil, err)
	}
	require.NoError(t, client.Close(t.Context()))

	require.Equal(t, 2, store.logins())
	for _, read := range store.requests("/creds/app") {
		assert.True(t, isAlive(read.Header.Get(api.AuthHeaderName)))
	}
	leases, err := server.Client.Logical().List("sys/leases/lookup/" + mount + "/creds/app")
	require.NoError(t, err)
	assert.Len(t, leases.Data["keys"], 2)
}
