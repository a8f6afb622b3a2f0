package webhook

import (
	"bytes"
	"crypto/hmac"
	"crypto/md5"
	"encoding/base64"
	"encoding/binary"
	"encoding/hex"
	"encoding/pem"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/pkg/providers"
	"inlay.dev/inlay/pkg/providers/providertest"
)

// ntlmServer echoes the body to Domain\User with the password "Password", on the connection that it challenged.
func ntlmServer(t *testing.T) http.HandlerFunc {
	// NTOWFv2 of those credentials, which are the example of MS-NLMP.
	key, err := hex.DecodeString("0c868a403bfd7a93a3001ef22ef02e3f")
	require.NoError(t, err)
	nonce := []byte("8 bytes.")
	// The signature and type, no target name, the flags for Unicode and NTLM, the nonce, and no target information.
	challenge := slices.Concat([]byte("NTLMSSP\x00\x02\x00\x00\x00"), make([]byte, 8), []byte{1, 2, 0, 0}, nonce, make([]byte, 16))
	var challenged sync.Map

	return func(w http.ResponseWriter, r *http.Request) {
		assert.Equal(t, 1, r.ProtoMajor)
		assert.NotContains(t, r.Header.Get("Authorization"), "Basic")
		message, _ := base64.StdEncoding.DecodeString(strings.TrimPrefix(r.Header.Get("Authorization"), "NTLM "))
		_, awaited := challenged.LoadAndDelete(r.RemoteAddr)
		w.Header().Set("WWW-Authenticate", "NTLM")
		switch {
		case bytes.HasPrefix(message, []byte("NTLMSSP\x00\x01")):
			challenged.Store(r.RemoteAddr, true)
			w.Header().Set("WWW-Authenticate", "NTLM "+base64.StdEncoding.EncodeToString(challenge))
		case awaited && bytes.HasPrefix(message, []byte("NTLMSSP\x00\x03")):
			response := message[binary.LittleEndian.Uint32(message[24:]):][:binary.LittleEndian.Uint16(message[20:])]
			proof := hmac.New(md5.New, key)
			proof.Write(slices.Concat(nonce, response[md5.Size:]))
			if hmac.Equal(proof.Sum(nil), response[:md5.Size]) {
				echoBody(w, r)
				return
			}
		}
		http.Error(w, "who are you?", http.StatusUnauthorized)
	}
}

func TestNTLMOverTLS(t *testing.T) {
	server := httptest.NewUnstartedServer(ntlmServer(t))
	server.EnableHTTP2 = true
	server.StartTLS()
	t.Cleanup(server.Close)
	trusted := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	open := func(password, body string, bundle []byte) providers.Client {
		return providertest.Open(t, onLoopback, storeConfig(v1.WebhookProvider{
			URL: server.URL, Body: body, CABundle: bundle,
			Auth: &v1.WebhookAuth{NTLM: &v1.WebhookNTLMAuth{
				UsernameSecret: v1.SecretKeySelector{Name: "auth", Key: "user"},
				PasswordSecret: v1.SecretKeySelector{Name: "auth", Key: "password"},
			}},
		}, texts{"user": `Domain\User`, "password": password}))
	}

	client := open("Password", "{{ .remoteRef.key }}", trusted)
	var reads sync.WaitGroup
	for _, key := range []string{"", "a", "b", "c", "d", "e"} {
		reads.Go(func() {
			value, err := client.Get(t.Context(), providers.Ref{Key: key})
			if assert.NoError(t, err) {
				assert.Equal(t, key, string(value))
			}
		})
	}
	reads.Wait()

	_, err := open("wrong", "", trusted).Get(t.Context(), providers.Ref{})
	require.ErrorContains(t, err, "401 Unauthorized")
	_, err = open("Password", "", nil).Get(t.Context(), providers.Ref{})
	require.ErrorContains(t, err, "certificate is not trusted")
}
