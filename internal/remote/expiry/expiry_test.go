package expiry_test

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/ssh"

	"inlay.dev/inlay/internal/remote/expiry"
	"inlay.dev/inlay/pkg/providers"
)

var (
	now = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	key = ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))
)

type members map[string]string

func (m members) describe(made providers.Generated) (providers.Generated, error) {
	values := map[string][]byte{}
	for name, value := range m {
		values[name] = []byte(value)
	}
	err := expiry.Describe(&made, values, now)
	return made, err
}

func certificate(t *testing.T, left time.Duration, isCA bool) string {
	template := &x509.Certificate{NotAfter: now.Add(left), IsCA: isCA, BasicConstraintsValid: true}
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	require.NoError(t, err)
	return string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}))
}

func sshCertificate(t *testing.T, validBefore uint64) string {
	signer, err := ssh.NewSignerFromKey(key)
	require.NoError(t, err)
	made := &ssh.Certificate{Key: signer.PublicKey(), ValidPrincipals: []string{"app"}, ValidBefore: validBefore}
	require.NoError(t, made.SignCert(rand.Reader, signer))
	return string(ssh.MarshalAuthorizedKey(made))
}

func TestTheEndThatValuesState(t *testing.T) {
	end := now.Add(time.Hour)
	token, err := jwt.NewWithClaims(jwt.SigningMethodEdDSA, jwt.RegisteredClaims{ExpiresAt: jwt.NewNumericDate(end)}).SignedString(key)
	require.NoError(t, err)
	for reason, c := range map[string]struct {
		members     members
		lease, want time.Duration
	}{
		"Unix seconds":                 {members: members{"expiration": fmt.Sprint(end.Unix())}, want: time.Hour},
		"milliseconds":                 {members: members{"expires_at": fmt.Sprint(end.UnixMilli())}, want: time.Hour},
		"RFC 3339":                     {members: members{"expired_at": "2030-01-01T02:00:00.000+01:00"}, want: time.Hour},
		"seconds that are left":        {members: members{"ttl": "3600"}, want: time.Hour},
		"a certificate after its key":  {members: members{"bundle": "-----BEGIN EC PRIVATE KEY-----\nAA==\n-----END EC PRIVATE KEY-----\n" + certificate(t, time.Hour, false)}, want: time.Hour},
		"an SSH certificate":           {members: members{"signed_key": sshCertificate(t, uint64(end.Unix()))}, want: time.Hour},
		"a JWT":                        {members: members{"token": token}, want: time.Hour},
		"the earliest of several":      {members: members{"token": token, "ttl": "7200", "certificate": certificate(t, time.Minute, false)}, want: time.Minute},
		"an end before the lease's":    {members: members{"token": token}, lease: 2 * time.Hour, want: time.Hour},
		"an end after the lease's":     {members: members{"token": token}, lease: time.Minute, want: time.Minute},
		"a CA's end is not that of it": {members: members{"issuing_ca": certificate(t, -time.Hour, true)}},
		"the ways to say never": {members: members{
			"ttl": "0", "expiration": "0", "expired_at": "0001-01-01T00:00:00Z", "expire_time": "", "signed_key": sshCertificate(t, ssh.CertTimeInfinity),
		}},
		"what is no time": {members: members{"ttl": "1m", "expiration": "soon", "password": "a.b.c", "expires_in": "99999999999999"}},
	} {
		made, err := c.members.describe(providers.Generated{Lifetime: c.lease})
		require.NoError(t, err, reason)
		assert.Equal(t, c.want, made.Lifetime, reason)
	}

	_, err = members{"certificate": certificate(t, -time.Second, false)}.describe(providers.Generated{})
	require.ErrorIs(t, err, expiry.ErrEnded)
}

func TestOnlyACountdownIsLeftOutOfTheIdentity(t *testing.T) {
	describe := func(rotates bool, m members) providers.Generated {
		made, err := m.describe(providers.Generated{Rotates: rotates})
		require.NoError(t, err)
		return made
	}
	first, overdue := describe(true, members{"password": "a", "ttl": "60"}), describe(true, members{"password": "a", "ttl": "0"})
	assert.Equal(t, first.Identity, overdue.Identity)
	assert.Equal(t, time.Second, overdue.Lifetime)
	assert.NotEqual(t, first.Identity, describe(true, members{"password": "b", "ttl": "60"}).Identity)

	cached := describe(false, members{"token": "a", "token_ttl": "60", "expires_at_seconds": "2000000000"})
	assert.NotEmpty(t, cached.Identity)
	assert.Equal(t, cached.Identity, describe(false, members{"token": "a", "token_ttl": "59", "expires_at_seconds": "2000000000"}).Identity)
	assert.Nil(t, describe(false, members{"ttl": "60"}).Identity, "this may be a setting")
}
