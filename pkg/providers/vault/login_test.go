package vault

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"net"
	"strings"
	"testing"
	"time"

	"beryju.io/ldap"
	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/internal/testenv/vaulttest"
	"inlay.dev/inlay/pkg/providers/providertest"
)

func TestATokenAsPeopleSaveIt(t *testing.T) {
	store := newSetup(t)
	utf16 := "\xff\xfe" + strings.Join(strings.Split(vaulttest.RootToken, ""), "\x00") + "\x00"
	for _, saved := range []string{vaulttest.RootToken + "\n", "\ufeff" + vaulttest.RootToken + " \r\n", utf16} {
		store.Auth.TokenSecretRef = store.secret(saved)
		requireGreeting(t, store.open())
	}
	for saved, want := range map[string]string{"\n": "is empty", providertest.Planted + "\nmore": "one line", "r\x00o\x00": "UTF-8"} {
		store.Auth.TokenSecretRef = store.secret(saved)
		assert.Regexp(t, "^spec.provider.vault.auth.tokenSecretRef: .*"+want, store.failure())
	}
}

func TestAppRoleLogin(t *testing.T) {
	enableAuth(t, "approle")
	store := newSetup(t)
	store.useAppRole(object{})
	role := store.Auth.AppRole
	role.RoleRef = store.secret("another")
	requireGreeting(t, store.open())

	role.RoleID, role.RoleRef = "", store.secret(role.RoleID+"\n")
	requireGreeting(t, store.open())

	store.Auth.TokenSecretRef = store.secret(providertest.Planted)
	assert.Contains(t, store.failure(), "permission denied", "the first method is used, with no fallback")

	store.Auth.TokenSecretRef, role.SecretRef = nil, *store.secret(providertest.Planted)
	assert.Equal(t, "spec.provider.vault.auth.appRole: login at auth/approle/login: invalid role or secret ID (400 Bad Request)", store.failure())
	role.SecretRef.Name = "absent"
	assert.Equal(t, "spec.provider.vault.auth.appRole.secretRef: Secret team/absent does not exist", store.failure())
}

func TestUserPassLogin(t *testing.T) {
	mount := "people/" + unique()
	write(t, "sys/auth/"+mount, object{"type": "userpass"})
	password := providertest.Planted + ` "é" `
	write(t, "auth/"+mount+"/users/app", object{"password": password, "token_policies": "reader"})
	store := newSetup(t)
	store.Auth = &v1.VaultAuth{UserPass: &v1.VaultPasswordAuth{Path: mount, Username: "app", SecretRef: *store.secret(password)}}
	requireGreeting(t, store.open())

	store.Auth.UserPass.SecretRef = *store.secret(password + "\n")
	assert.Regexp(t, "invalid username or password .*ends with a line break$", store.failure())
}

// directory has one user, and no groups.
type directory struct{}

func (directory) Bind(request ldap.BindRequest, _ net.Conn) (ldap.LDAPResultCode, error) {
	if request.BindDN == "cn=app,dc=example" && request.Password == providertest.Planted {
		return ldap.LDAPResultSuccess, nil
	}
	return ldap.LDAPResultInvalidCredentials, nil
}

func (directory) Search(string, ldap.SearchRequest, net.Conn) (ldap.ServerSearchResult, error) {
	user := &ldap.Entry{DN: "cn=app,dc=example", Attributes: []*ldap.EntryAttribute{{Name: "cn", Values: []string{"app"}}}}
	return ldap.ServerSearchResult{Entries: []*ldap.Entry{user}}, nil
}

func TestLDAPLogin(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	ldapServer := ldap.NewServer()
	ldapServer.BindFunc("", directory{})
	ldapServer.SearchFunc("", directory{})
	go func() { assert.NoError(t, ldapServer.Serve(listener)) }()
	defer close(ldapServer.Quit)

	enableAuth(t, "ldap")
	write(t, "auth/ldap/config", object{"url": "ldap://" + listener.Addr().String(), "userdn": "dc=example", "token_policies": "reader"})
	store := newSetup(t)
	store.Auth = &v1.VaultAuth{LDAP: &v1.VaultPasswordAuth{Username: "app", SecretRef: *store.secret(providertest.Planted)}}
	requireGreeting(t, store.open())

	store.Auth.LDAP.SecretRef = *store.secret(providertest.Planted + "-old")
	assert.Regexp(t, "^spec.provider.vault.auth.ldap: login at auth/ldap/login/app: invalid credentials", store.failure())
}

func TestJWTLogin(t *testing.T) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	require.NoError(t, err)
	public, err := x509.MarshalPKIXPublicKey(key.Public())
	require.NoError(t, err)
	signer, err := jose.NewSigner(jose.SigningKey{Algorithm: jose.ES256, Key: key}, nil)
	require.NoError(t, err)
	sign := func(lifetime time.Duration, audiences ...string) string {
		claims := jwt.Claims{
			Subject: "app", Audience: audiences,
			IssuedAt: jwt.NewNumericDate(time.Now().Add(-2 * time.Hour)), Expiry: jwt.NewNumericDate(time.Now().Add(lifetime)),
		}
		token, err := jwt.Signed(signer).Claims(claims).Serialize()
		require.NoError(t, err)
		return token
	}
	enableAuth(t, "jwt")
	write(t, "auth/jwt/config", object{
		"jwt_validation_pubkeys": string(pem.EncodeToMemory(&pem.Block{Type: "PUBLIC KEY", Bytes: public})), "jwt_supported_algs": "ES256", "default_role": "app",
	})
	write(t, "auth/jwt/role/app", object{"role_type": "jwt", "user_claim": "sub", "bound_audiences": "vault", "token_policies": "reader"})

	store := newSetup(t)
	account := &v1.VaultServiceAccountToken{ServiceAccountRef: v1.ServiceAccountSelector{Name: "app", Audiences: []string{"own"}}}
	login := &v1.VaultJWTAuth{SecretRef: store.secret(sign(time.Hour, "vault") + "\n"), KubernetesServiceAccountToken: account}
	store.Auth = &v1.VaultAuth{JWT: login}
	requireGreeting(t, store.open())
	login.SecretRef = store.secret(sign(-time.Hour, "vault"))
	assert.Regexp(t, "^spec.provider.vault.auth.jwt: .*expired", store.failure())

	var askedLifetime time.Duration
	var askedAudiences []string
	store.credentials.IssueToken = func(_ v1.ObjectReference, lifetime time.Duration, audiences []string) (string, error) {
		askedLifetime, askedAudiences = lifetime, audiences
		return sign(lifetime, audiences...), nil
	}
	login.SecretRef, login.Role = nil, "app"
	requireGreeting(t, store.open())
	assert.Equal(t, 10*time.Minute, askedLifetime)
	assert.Equal(t, []string{"own", "vault"}, askedAudiences)

	account.Audiences, account.ExpirationSeconds = &[]string{"other"}, new(int64(900))
	assert.Contains(t, store.failure(), "audience")
	assert.Equal(t, 15*time.Minute, askedLifetime)
	assert.Equal(t, []string{"own", "other"}, askedAudiences)
}
