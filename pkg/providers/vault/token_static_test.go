package vault

import (
	"errors"
	"net/http"
	"testing"

	"github.com/hashicorp/vault/api"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/internal/remote/storehttp"
	"inlay.dev/inlay/pkg/providers"
)

func refusesCredential(err error) bool {
	_, is := errors.AsType[providers.CredentialError](err)
	return is
}

func TestARevokedTokenStopsItsStoreAndADeniedPathDoesNot(t *testing.T) {
	issued, err := server.Client.Auth().Token().Create(&api.TokenCreateRequest{Policies: []string{"default"}})
	require.NoError(t, err)
	store := newSetup(t)
	store.Auth = &v1.VaultAuth{TokenSecretRef: store.secret(issued.Auth.ClientToken)}
	client := store.open()
	require.NoError(t, client.Check(t.Context()))
	_, err = client.Get(t.Context(), forbidden)
	require.Error(t, err)
	assert.False(t, refusesCredential(err), err)

	require.NoError(t, server.Client.Auth().Token().RevokeTree(issued.Auth.ClientToken))
	require.Error(t, client.Check(t.Context()))
	_, err = client.Get(t.Context(), forbidden)
	assert.True(t, refusesCredential(err), err)
}

func TestATokenThatReadsButMayNotLookItselfUpIsNotDead(t *testing.T) {
	var token staticToken
	denied := &storehttp.StatusError{Code: http.StatusForbidden, Message: "permission denied"}
	require.Error(t, token.judge(true, denied))
	assert.True(t, refusesCredential(token.judge(false, denied)))
	require.NoError(t, token.judge(false, nil))
	assert.False(t, refusesCredential(token.judge(false, denied)))
	assert.True(t, refusesCredential(token.judge(false, &storehttp.StatusError{Code: http.StatusForbidden, Message: "permission denied; invalid token"})))
}
