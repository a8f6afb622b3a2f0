package vault

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/hashicorp/vault/api"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/api/generators/v1alpha1"
	"inlay.dev/inlay/internal/testenv"
	"inlay.dev/inlay/pkg/providers"
)

// issuer is a PKI engine whose certificates have leases of an hour, and a user whose logins last a minute.
type issuer struct {
	*setup
	mount string
}

func newIssuer(t *testing.T, maxLoginLifetime string) issuer {
	i := issuer{newSetup(t), unique()}
	require.NoError(t, server.Client.Sys().Mount(i.mount, &api.MountInput{Type: "pki"}))
	write(t, i.mount+"/root/generate/internal", object{"common_name": "root", "key_type": "ec"})
	write(t, i.mount+"/roles/web", object{"allow_any_name": true, "key_type": "ec", "generate_lease": true, "ttl": "1h"})
	require.NoError(t, server.Client.Sys().PutPolicy(i.mount, `path "`+i.mount+`/*" { capabilities = ["update"] }`))
	enableAuth(t, "userpass")
	write(t, "auth/userpass/users/app", object{"password": "right", "token_policies": i.mount + ",reader", "token_ttl": "1m", "token_max_ttl": maxLoginLifetime})
	i.Auth = &v1.VaultAuth{UserPass: &v1.VaultPasswordAuth{Username: "app", SecretRef: *i.secret("right")}}
	return i
}

func (s *setup) generate(spec v1alpha1.VaultDynamicSecretSpec) (providers.Generated, error) {
	spec.Provider = s.VaultProvider
	return Generate(s.t.Context(), s.credentials, &spec, true)
}

func (i issuer) issue() providers.Generated {
	i.t.Helper()
	made, err := i.generate(v1alpha1.VaultDynamicSecretSpec{
		Path: "/" + i.mount + "/issue/web", Method: "POST", Parameters: &apiextensionsv1.JSON{Raw: []byte(`{"common_name": "shop"}`)},
	})
	require.NoError(i.t, err)
	require.Contains(i.t, string(made.Data["certificate"]), "BEGIN CERTIFICATE")
	require.Len(i.t, i.requests("/issue/"), 1)
	return made
}

func (i issuer) hasLease() bool {
	leases, err := server.Client.Logical().List("sys/leases/lookup/" + i.mount + "/issue/web")
	return err != nil || leases != nil
}

func TestALoginLastsAsLongAsItsLease(t *testing.T) {
	i := newIssuer(t, "2h")
	made := i.issue()
	assert.InDelta(t, time.Hour, made.Lifetime, float64(time.Minute))

	login, err := server.Client.Auth().Token().Lookup(i.requests("/issue/")[0].Header.Get(api.AuthHeaderName))
	require.NoError(t, err)
	left, err := login.TokenTTL()
	require.NoError(t, err)
	assert.InDelta(t, time.Hour, left, float64(5*time.Minute))
}

func TestALeaseEndsWithALoginThatCannotLast(t *testing.T) {
	assert.InDelta(t, 10*time.Minute, newIssuer(t, "10m").issue().Lifetime, float64(time.Minute))
}

func TestRevokeEndsTheLease(t *testing.T) {
	for name, static := range map[string]bool{"after a login": false, "with a static token, which stays": true} {
		t.Run(name, func(t *testing.T) {
			i := newIssuer(t, "2h")
			if static {
				i.Auth = &v1.VaultAuth{TokenSecretRef: i.secret(server.Client.Token())}
			}
			made := i.issue()
			require.True(t, i.hasLease())
			require.NoError(t, made.Revoke(t.Context()))
			assert.Eventually(t, func() bool { return !i.hasLease() }, testenv.Patience, testenv.Poll)
			assert.Equal(t, static, len(i.requests("revoke-self")) == 0)
		})
	}
}

func TestALoginWithNoLeaseIsGivenUpAtOnce(t *testing.T) {
	i := newIssuer(t, "2h")
	made, err := i.generate(v1alpha1.VaultDynamicSecretSpec{Path: "secret/data/greeting", GetParameters: map[string][]string{"version": {"1"}}})
	require.NoError(t, err)
	assert.JSONEq(t, `{"text": "hello"}`, string(made.Data["data"]))
	assert.Equal(t, "version=1", i.requests("greeting")[0].URL.RawQuery)
	assert.Zero(t, made.Lifetime)
	assert.Len(t, i.requests("revoke-self"), 1)
}

func TestResultTypes(t *testing.T) {
	s := newSetup(t)
	newToken := v1alpha1.VaultDynamicSecretSpec{Path: "auth/token/create", Method: "POST", Parameters: &apiextensionsv1.JSON{Raw: []byte(`{"ttl": "90s"}`)}}
	_, err := s.generate(newToken)
	require.ErrorContains(t, err, "spec.resultType: the answer has no Data")
	assert.Len(t, s.requests("revoke-self"), 1, "the token reached no one")

	newToken.ResultType = v1alpha1.VaultResultAuth
	made, err := s.generate(newToken)
	require.NoError(t, err)
	assert.Equal(t, 90*time.Second, made.Lifetime)
	_, err = server.Client.Auth().Token().Lookup(string(made.Data["client_token"]))
	require.NoError(t, err)

	made, err = s.generate(v1alpha1.VaultDynamicSecretSpec{Path: "secret/metadata", Method: "LIST", ResultType: v1alpha1.VaultResultRaw})
	require.NoError(t, err)
	var listed struct{ Keys []string }
	require.NoError(t, json.Unmarshal(made.Data["data"], &listed))
	assert.Contains(t, listed.Keys, "greeting")
}

func TestAnEmptyAnswer(t *testing.T) {
	s := newSetup(t)
	_, err := s.generate(v1alpha1.VaultDynamicSecretSpec{Path: "legacy/nothing"})
	require.ErrorContains(t, err, "allowEmptyResponse")

	made, err := s.generate(v1alpha1.VaultDynamicSecretSpec{Path: "legacy/nothing", AllowEmptyResponse: true})
	require.NoError(t, err)
	assert.Empty(t, made.Data)

	_, err = s.generate(v1alpha1.VaultDynamicSecretSpec{Path: "unmounted/creds", AllowEmptyResponse: true})
	assert.ErrorContains(t, err, "nothing is mounted")
}
