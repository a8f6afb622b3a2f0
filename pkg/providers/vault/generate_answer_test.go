package vault

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/hashicorp/vault/api"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/api/generators/v1alpha1"
	"inlay.dev/inlay/pkg/providers"
	"inlay.dev/inlay/pkg/providers/providertest"
)

func (s *setup) post(path string, parameters object) providers.Generated {
	s.t.Helper()
	body, err := json.Marshal(parameters)
	require.NoError(s.t, err)
	made, err := s.generate(v1alpha1.VaultDynamicSecretSpec{Path: path, Method: "POST", Parameters: &apiextensionsv1.JSON{Raw: body}})
	require.NoError(s.t, err, path)
	return made
}

func TestValuesWithNoLeaseEndWhenTheySay(t *testing.T) {
	s, issue := newSetup(t), server.CertificateRole(t, "1h")
	ssh := server.Mount(t, "ssh")
	write(t, ssh+"/config/ca", object{"generate_signing_key": true, "key_type": "ssh-ed25519"})
	write(t, ssh+"/roles/app", object{"key_type": "ca", "allow_user_certificates": true, "allowed_users": "*", "default_user": "app", "ttl": "1h"})
	enableAuth(t, "approle")
	write(t, "auth/approle/role/app", object{"secret_id_ttl": "1h"})
	write(t, "auth/approle/role/lasting", object{"token_policies": "reader"})

	for reason, made := range map[string]providers.Generated{
		"a certificate":      s.post(issue, nil),
		"one in DER":         s.post(issue, object{"format": "der"}),
		"an SSH certificate": s.post(ssh+"/issue/app", object{"key_type": "ed25519"}),
		"a secret ID":        s.post("auth/approle/role/app/secret-id", nil),
	} {
		assert.InDelta(t, time.Hour, made.Lifetime, float64(time.Minute), reason)
		assert.False(t, made.Rotates, reason)
		assert.Nil(t, made.Revoke, reason)
	}
	assert.Zero(t, s.post("auth/approle/role/lasting/secret-id", nil).Lifetime, "a ttl of zero is for ever")

	raw, err := s.generate(v1alpha1.VaultDynamicSecretSpec{Path: issue, Method: "POST", ResultType: v1alpha1.VaultResultRaw})
	require.NoError(t, err)
	assert.InDelta(t, time.Hour, raw.Lifetime, float64(time.Minute), "whichever part of the answer is used")
}

func TestAStaticRoleIsTheSameUntilItRotates(t *testing.T) {
	s, path := newSetup(t), server.StaticRole(t, "1h")
	read := func() providers.Generated {
		made, err := s.generate(v1alpha1.VaultDynamicSecretSpec{Path: path})
		require.NoError(t, err)
		return made
	}
	first := read()
	assert.True(t, first.Rotates)
	assert.InDelta(t, time.Hour, first.Lifetime, float64(time.Minute))
	require.NotEmpty(t, first.Identity)

	write(t, strings.Replace(path, "static-cred", "rotate-role", 1), nil)
	assert.NotEqual(t, first.Identity, read().Identity)
}

func TestTheMembersOfAKVSecretStateNoEnd(t *testing.T) {
	name := "legacy/" + unique()
	_, err := server.Client.Logical().WriteBytesWithContext(t.Context(), name,
		[]byte(`{"ttl": 30, "expiration": 1500000000, "id": 1234567890123456789, "price": 1.50, "nested": {"z": 1234567890123456789, "a": "<"}}`))
	require.NoError(t, err)
	made, err := newSetup(t).generate(v1alpha1.VaultDynamicSecretSpec{Path: name})
	require.NoError(t, err)
	assert.Zero(t, made.Lifetime)
	assert.Nil(t, made.Identity)
	assert.Equal(t, map[string]string{
		"ttl": "30", "expiration": "1500000000", "id": "1234567890123456789", "price": "1.50", "nested": `{"a":"\u003c","z":1234567890123456789}`,
	}, providertest.Strings(made.Data), "and its numbers are as written")

	raw, err := newSetup(t).generate(v1alpha1.VaultDynamicSecretSpec{Path: name, ResultType: v1alpha1.VaultResultRaw})
	require.NoError(t, err)
	assert.Contains(t, string(raw.Data["data"]), `"id":1234567890123456789`)
}

func TestATokenMayLastACentury(t *testing.T) {
	const century = 876000 * time.Hour
	mount := unique()
	require.NoError(t, server.Client.Sys().EnableAuthWithOptions(mount, &api.EnableAuthOptions{Type: "userpass", Config: api.AuthConfigInput{MaxLeaseTTL: "876000h"}}))
	write(t, "auth/"+mount+"/users/app", object{"password": "right", "token_policies": "reader", "token_ttl": "876000h"})
	s := newSetup(t)
	logIn := v1alpha1.VaultDynamicSecretSpec{
		Path: "auth/" + mount + "/login/app", Method: "POST", Parameters: &apiextensionsv1.JSON{Raw: []byte(`{"password": "right"}`)}, ResultType: v1alpha1.VaultResultAuth,
	}
	made, err := s.generate(logIn)
	require.NoError(t, err)
	assert.Equal(t, century, made.Lifetime)
	assert.Contains(t, made.Data, "identity_policies")

	s.Auth = &v1.VaultAuth{UserPass: &v1.VaultPasswordAuth{Path: mount, Username: "app", SecretRef: *s.secret("right")}}
	client := s.open()
	before := len(s.requests("/login/"))
	requireGreeting(t, client)
	requireGreeting(t, client)
	assert.Len(t, s.requests("/login/"), before+1)
}
