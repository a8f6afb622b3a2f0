package azurekv

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"software.sslmate.com/src/go-pkcs12"

	"inlay.dev/inlay/internal/secrets/push"
	"inlay.dev/inlay/internal/testenv/cloudtest"
	"inlay.dev/inlay/pkg/providers"
	"inlay.dev/inlay/pkg/providers/providertest"
)

func isWrite(request providertest.Request) bool {
	return request.Method != http.MethodGet && cloudtest.Bearer(&http.Request{Header: request.Header}) != ""
}

func (v *writable) behind(t *testing.T, faults *providertest.Faults) *setup {
	s := newSetupBehind(t, faults, nil)
	s.azure.vault = v
	return s
}

func TestWriteContract(t *testing.T) {
	server := &writable{vault: vault{}}
	providertest.WriteContract{
		Provider: Provider, IsWrite: isWrite, Lacks: providertest.WriteLacks{CheckAndSet: true, Property: true},
		Config: func(t *testing.T, faults *providertest.Faults) providers.Config {
			return server.behind(t, faults).config()
		},
		Put: func(_ *testing.T, entry providertest.Entry) {
			value := string(providers.CompactJSON(entry.Fields))
			server.addVersion("secrets/"+entry.Name, fields{"value": value, "tags": server.vault["secrets/"+entry.Name]["tags"]})
		},
		Read: func(t *testing.T, name string) map[string]string {
			if value, found := server.vault["secrets/"+name]["value"].(string); found {
				return providertest.Fields(t, []byte(value))
			}
			return nil
		},
	}.Run(t)
}

type pushing struct {
	*providertest.Pusher
	*writable
	*setup
}

func newPushing(t *testing.T, useAzureSDK bool) pushing {
	server := &writable{vault: vault{}}
	s := server.behind(t, providertest.NewFaults(t))
	s.UseAzureSDK = useAzureSDK
	return pushing{providertest.NewPusher(t, s.open()), server, s}
}

// push gives the methods of the requests that wrote.
func (p pushing) push(key, value, spec string) (string, error) {
	before := len(p.faults.Requests())
	err := p.Push(p.Item(providers.Destination{Key: key, SourceKey: "key", Metadata: providertest.Metadata(spec)}, map[string]string{"key": value}))
	var methods []string
	for _, request := range p.faults.Requests()[before:] {
		if isWrite(request) {
			methods = append(methods, request.Method)
		}
	}
	return strings.Join(methods, " "), err
}

func (p pushing) wrote(want, key, value, spec string) {
	p.t.Helper()
	methods, err := p.push(key, value, spec)
	require.NoError(p.t, err)
	require.Equal(p.t, want, methods)
}

func TestSecretSettings(t *testing.T) {
	const spec = `{"tags": {"team": "a"}, "expirationDate": "2030-01-01T01:00:00.5+01:00"}`
	p := newPushing(t, false)
	p.addVersion("secrets/app", fields{"value": "old", "contentType": "text/plain", "tags": providers.WithMark(map[string]string{"foreign": "stays"})})
	p.wrote("", "app", "old", `{}`)
	p.wrote("PATCH", "app", "old", spec)
	p.wrote("", "secret/app", "old", spec)
	p.wrote("PUT", "app", "new", spec)
	stored := p.vault["secrets/app"]
	assert.Equal(t, fields{"foreign": "stays", "team": "a", "managed-by": "external-secrets"}, stored["tags"])
	assert.Equal(t, "text/plain", stored["contentType"])
	assert.EqualValues(t, 1893456000, stored["attributes"].(fields)["exp"])

	_, err := p.push("app", strings.Repeat("x", maxSecretSize+1), `{}`)
	require.ErrorContains(t, err, "limit")
	_, err = p.push("app", "refuse "+providertest.Planted, `{}`)
	require.ErrorContains(t, err, "BadParameter")
	assert.NotContains(t, err.Error(), providertest.Planted)

	p = newPushing(t, true)
	p.addVersion("secrets/app", fields{"value": "old", "tags": providers.WithMark(map[string]string{"team": "a"})})
	p.wrote("", "app", "old", spec)
}

func TestRecovery(t *testing.T) {
	p := newPushing(t, false)
	p.recovering = 1
	p.wrote("PUT", "app", "old", `{}`)
	require.NoError(t, p.Delete(p.Entries...))
	p.wrote("POST PUT PUT", "app", "new", `{}`)
	assert.Equal(t, "new", p.vault["secrets/app"]["value"])

	p.vault["deletedsecrets/theirs"] = fields{}
	methods, err := p.push("theirs", "new", `{}`)
	require.ErrorIs(t, err, push.ErrNotOurs)
	assert.Empty(t, methods)
}

func asPEM(kind string, der []byte) string {
	return string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}))
}

func newCertificate(t *testing.T) (certificate, key, archive string) {
	private, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	require.NoError(t, err)
	der, err := x509.CreateCertificate(rand.Reader, &x509.Certificate{}, &x509.Certificate{}, private.Public(), private)
	require.NoError(t, err)
	leaf, err := x509.ParseCertificate(der)
	require.NoError(t, err)
	packed, err := pkcs12.Modern.Encode(private, leaf, nil, "")
	require.NoError(t, err)
	pkcs8, err := x509.MarshalPKCS8PrivateKey(private)
	require.NoError(t, err)
	return asPEM("CERTIFICATE", der), asPEM("PRIVATE KEY", pkcs8), string(packed)
}

func TestCertificatesAndKeys(t *testing.T) {
	certificate, key, archive := newCertificate(t)
	nextCertificate, nextKey, _ := newCertificate(t)
	private, err := rsa.GenerateKey(rand.Reader, 2048)
	require.NoError(t, err)
	rsaKey := asPEM("RSA PRIVATE KEY", x509.MarshalPKCS1PrivateKey(private))
	for _, c := range []struct{ key, method, first, same, next, bad, refusal string }{
		{"cert/site", "POST", archive, certificate + key, nextCertificate + nextKey, certificate + nextKey, "private key"},
		{"cert/pem", "POST", certificate + key, archive, nextCertificate + nextKey, "junk", "not a certificate"},
		{"key/ec", "PUT", key, key, nextKey, certificate, "neither"},
		{"key/rsa", "PUT", rsaKey, rsaKey, key, "", "neither"},
		{"key/aes", "PUT", strings.Repeat("a", 32), strings.Repeat("a", 32), strings.Repeat("b", 32), "short", "neither"},
	} {
		t.Run(c.key, func(t *testing.T) {
			p := newPushing(t, false)
			p.wrote(c.method, c.key, c.first, `{}`)
			p.wrote("", c.key, c.same, `{}`)
			p.wrote("PATCH", c.key, c.same, `{"tags": {"team": "a"}}`)
			p.wrote(c.method, c.key, c.next, `{}`)
			p.wrote("", c.key, c.next, `{"tags": {"team": "a"}}`)
			_, err := p.push(c.key, c.bad, `{}`)
			require.ErrorContains(t, err, c.refusal)
			require.NoError(t, p.Delete(p.Entries...))
			p.wrote("POST "+c.method, c.key, c.first, `{}`)
		})
	}
}

func TestAFailedPushDoesNotClaimAnothersKey(t *testing.T) {
	_, key, _ := newCertificate(t)
	p := newPushing(t, false)
	p.BeforeCommit = func() { p.faults.Plan(providertest.Denied, 0, 1) }
	_, err := p.push("key/signing", key, `{}`)
	require.Error(t, err)
	p.BeforeCommit = nil
	p.addVersion("keys/signing", fields{"key": fields{"kty": "RSA", "d": "AQAB"}})
	_, err = p.push("key/signing", key, `{}`)
	require.ErrorIs(t, err, push.ErrNotOurs)
}
